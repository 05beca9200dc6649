/* What the parts of the tracer share.
 *
 * Each query of the text is traced at most once, into a shape: its columns, each with a value. Values form a graph
 * whose leaves are the columns of tables. A CTE that is read twice shares its values, and a recursive one makes a
 * cycle. Only when the graph is whole is it searched for the leaves behind each output and each use. */
#pragma once

#include "libdw/sql/tree.h"

typedef struct sql_table sql_table;

typedef struct sql_value {
    bool copies; /* it is always one of its inputs, unchanged */
    SQL_LIST(struct sql_value *) inputs;
    sql_table *table;   /* of a leaf */
    const char *column; /* of a leaf; NULL stands for all of them, where they are not known */

    /* A search keeps its state in the values, so it needs no memory and no recursion. */
    struct sql_visit {
        size_t search; /* the last that came this way */
        struct sql_visit *came_from;
        struct sql_value *value;
        size_t next_input;
    } as_copy, as_ingredient;
    struct sql_value *next_leaf;
} sql_value;

/* A column without a name is an unexpanded star: it stands for any number of columns that nobody has listed. */
typedef struct sql_column {
    const char *name;
    sql_value *value;
    const char *nickname; /* a second name, as `count` is for an unnamed count(*); of a star, its table */
    size_t source;        /* in a scope: the position of the source that it comes from */
} sql_column;

typedef SQL_LIST(sql_column) sql_shape;

/* A table that the caller knows. */
struct sql_table {
    const char *id;
    sql_shape shape;
    sql_shape picked; /* where its columns are not known: those that the query has named */
};

/* An item of a FROM, as a qualified name finds it. */
typedef struct sql_source {
    const char *name, *schema;
    sql_shape shape;
    bool is_product; /* it follows a comma or CROSS JOIN, so it is left to WHERE to join it */
} sql_source;

/* The names that one SELECT can see. */
typedef struct sql_scope {
    struct sql_scope *outer;
    SQL_LIST(sql_source) sources;
    sql_shape columns;   /* what a star or an unqualified name finds: those of the sources, after USING */
    size_t first_column; /* an ON sees only the columns of its own join */
    sql_shape outputs;   /* the select list, as far as it is traced */
    bool sees_aliases;   /* the dialect lets the clause being traced name the outputs */
    sql_shape windows;
    size_t lowest_read, highest_read; /* the range of sources that a condition has read so far */
} sql_scope;

typedef struct sql_cte_trace {
    enum { CTE_UNREAD, CTE_STARTED, CTE_READABLE } state;
    sql_scope *outer; /* of the query that defines it */
    sql_shape shape;
} sql_cte_trace;

/* A use of a value. Its table and column are filled in later, once for each leaf. */
typedef struct sql_pending_use {
    sql_value *value;
    dw_sql_use use;
} sql_pending_use;

typedef struct sql_tracer {
    dw_sql *sql;
    dw_arena *scratch; /* ends with the trace; results go to the arena of `sql` */
    dw_sql_lookup_fn *lookup;
    void *ctx;
    SQL_LIST(sql_table *) tables;
    sql_cte_trace *ctes; /* by number */
    SQL_LIST(sql_pending_use) uses;
    unsigned depth;
    size_t effort; /* roughly the steps taken plus the bytes allocated */
    size_t searches;
    dw_error *err;
} sql_tracer;

/* trace.c: limits */

/* Work only adds to the effort. Every loop that can multiply it must ask here. */
bool sql_within_budget(sql_tracer *t);
/* Every cycle of calls in the tracer passes through here, and takes one from `depth` on its way back. */
bool sql_trace_deeper(sql_tracer *t);

/* values.c: the graph */

sql_value *sql_new_computed(sql_tracer *t);
sql_value *sql_new_copy(sql_tracer *t);
/* False if `input` is NULL, so that it can take the result of a trace. */
bool sql_add_input(sql_tracer *t, sql_value *value, sql_value *input);
void sql_add_column(sql_tracer *t, sql_shape *shape, sql_column column);
/* A value that is computed from every column. */
sql_value *sql_whole_row(sql_tracer *t, sql_shape shape);
sql_shape sql_table_shape(sql_tracer *t, const dw_sql_table *known, const char *written_name);
/* The column `name` out of an unexpanded star. */
sql_value *sql_pick(sql_tracer *t, sql_value *star, const char *name);

/* The leaves behind a value, each once, linked by `next_leaf`. That and sql_is_copied() hold until the next search. */
sql_value *sql_search(sql_tracer *t, sql_value *value);
bool sql_is_copied(const sql_tracer *t, const sql_value *leaf);

/* scope.c: names */

/* The first column called `name`, or NULL. */
sql_column *sql_find_named(sql_tracer *t, sql_shape shape, const char *name);
/* The column `name` of a shape, named or out of a star. Errors point at `offset`. */
sql_value *sql_resolve_in(sql_tracer *t, sql_shape shape, const char *name, size_t offset);
sql_value *sql_resolve_column(sql_tracer *t, sql_scope *scope, const sql_expr *column);
const sql_shape *sql_resolve_star(sql_tracer *t, sql_scope *scope, const sql_expr *star);

/* trace_expr.c */

sql_value *sql_trace_expr(sql_tracer *t, sql_scope *scope, const sql_expr *expr);
void sql_note_use(sql_tracer *t, sql_value *value, dw_sql_use use);
void sql_note_join_key(sql_tracer *t, sql_value *value, sql_join_kind kind);
/* Notes the uses of a condition, which may be NULL. `join` is the one whose ON it is, or else NULL. */
bool sql_trace_condition(sql_tracer *t, sql_scope *scope, const sql_expr *condition, const sql_join *join);

/* trace_from.c */

bool sql_trace_from(sql_tracer *t, sql_scope *scope, sql_joins joins);

/* trace_query.c */

bool sql_trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_shape *shape);
bool sql_trace_cte(sql_tracer *t, const sql_cte *cte, sql_shape *shape);
