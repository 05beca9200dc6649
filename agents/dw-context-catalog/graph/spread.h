/* Blast radius follows columns and their roles. A wrong value reaches what is computed from it. A wrong join, filter
 * or grouping key, or wrong rows, reach every column downstream. A model that reads neither is left out. */
#pragma once

#include "agents/dw-context-catalog/graph/graph.h"

typedef struct harm {
    bool rows;           /* the rows are wrong, and so is every column */
    dw_names columns;    /* those computed from the wrong ones, whether the rows are wrong or not */
    const char *because; /* NULL where it began */
    size_t depth;
    bool pending; /* its readers have yet to hear of this */
} harm;

/* The graph must not grow while there is a spread over it. */
typedef struct spread {
    graph *graph;
    dw_arena arena;
    harm *harms; /* by node index */
} spread;

spread spread_begin(graph *g);
/* With no `column`, all of the asset is wrong. */
void spread_from(spread *s, asset *origin, const char *column);
void spread_run(spread *s);
void spread_cleanup(spread *s);

/* NULL if the asset is unharmed. */
const harm *spread_harm(const spread *s, const asset *a);
/* Each way in which an asset reads something that is wrong, even to no effect. */
edge_list spread_edges(spread *s, asset *a);

const char *role_name(role r);
/* "customer_id is the inner-join key of orders". The subject stands for the column that is read. */
DW_ALLOCATES char *edge_sentence(const edge *e, const char *subject, const asset *reader);
