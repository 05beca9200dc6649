/* The aggregates by which two versions of a table are compared. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

#define FIGURE_FILLED "rows with "

/* {"rows": n, "sum of COLUMN": n, "rows with COLUMN": n, ...} of the table itself, or of a query in its place. */
json_t *figures_of(inquiry *q, const json_t *table, const char *instead, dw_error *err);
const char *figures_sql(inquiry *q, const json_t *table, const char *instead);
/* States one of those that were measured, with a query for it alone. */
void add_figure_evidence(inquiry *q, json_t *evidence, const json_t *table, const char *instead, const char *figure,
                         const char *claim);
/* The table, with only those of its columns that the query has too. */
const json_t *columns_in_both(inquiry *q, const json_t *table, const char *query, dw_error *err);
/* {at_odds}: how many rows one query has and the other has not, in those columns. */
json_t *rows_at_odds(inquiry *q, const json_t *table, const json_t *names, const char *one, const char *other,
                     dw_error *err);
/* Whether each stored figure falls short of the fresh one, if at all, by no more than rows still to come explain. */
bool figures_lag(json_t *stored, const json_t *fresh, double least_share);
/* The name of the first figure on which the two differ by more than `share`; NULL if none does. */
const char *figures_differ(json_t *a, const json_t *b, double share);

/* The query that counts {row_count, key_count, null_keys, repeats} likewise. */
const char *key_count_sql(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err);
json_t *key_count(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err);
