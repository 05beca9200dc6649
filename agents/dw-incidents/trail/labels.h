/* How a table's rows divide among a column's values, in a stretch of time and in the like stretches before it. */
#pragma once

#include "agents/dw-incidents/trail/profile.h"

/* The values of a column with more than this never leave the warehouse. */
enum { MOST_LABELS = 100 };

typedef struct label {
    const char *text; /* NULL for null */
    double rows, usual;
} label;

typedef struct labels {
    DW_VECTOR(label) all; /* none, for a column of too many values */
    double rows, usual;
    const char *sql;
} labels;

bool labels_of(const profile *p, const json_t *column, window when, labels *out, dw_error *err);
const label *label_named(const labels *l, const char *text);
/* The value that has lost the most rows, if it has lost much of them while the rest have not. */
const label *label_fallen(const labels *l);
/* A value that was all but absent before, and has about the rows that `fallen` lost. */
const label *label_successor(const labels *l, const label *fallen);
/* A label's figures, as a result to show. Its text is left out unless it may be `shown`. */
json_t *label_result(inquiry *q, const label *one, bool shown);
