/* The aggregates by which two versions of a table are compared. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

/* {"rows": n, "sum of COLUMN": n, ...} of the table itself, or of a query in its place. */
json_t *figures_of(inquiry *q, const json_t *table, const char *instead, dw_error *err);
const char *figures_sql(inquiry *q, const json_t *table, const char *instead);
/* Whether each stored figure falls short of the fresh one, if at all, by no more than rows still to come explain. */
bool figures_lag(json_t *stored, const json_t *fresh, double least_share);
/* The name of the first figure on which the two differ by more than `share`; NULL if none does. */
const char *figures_differ(json_t *a, const json_t *b, double share);

/* The query that counts {row_count, key_count, null_keys, repeats} likewise. */
const char *key_count_sql(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err);
json_t *key_count(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err);
