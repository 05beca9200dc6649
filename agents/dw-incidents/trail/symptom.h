/* What a symptom says. dw-quality gives {series, asset, metric, kind, from, to, buckets, value, expected, monitor?,
 * segment?, input?, summary}; one that a caller reports has only some of that. */
#pragma once

#include "libdw/base/clock.h"

/* From `from` up to but not including `to`. Both are 0 where it is not known. */
typedef struct window {
    int64_t from, to;
} window;

/* One that is not known overlaps any. */
bool windows_overlap(window a, window b);

typedef enum {
    OF_AMOUNT,  /* a count or a sum, which moves with the number of rows */
    OF_RATIO,   /* a model's rows for each of its input's */
    OF_REPEATS, /* repeated keys */
    OF_NULLS,
    OF_AGE,
    OF_OTHER, /* an average, say, or a metric that was pushed */
} measure_kind;

measure_kind symptom_measure(const json_t *symptom);
/* Whether it counts rows, and so cannot move through a value alone. */
bool symptom_counts_rows(const json_t *symptom);
/* 1 if more rows would give it, -1 if fewer would, and 0 if it does not say. */
int symptom_lean(const json_t *symptom);
/* The value as a multiple of what was expected; NAN if that says nothing. */
double symptom_ratio(const json_t *symptom);
/* The expression of one of the team's own metrics; NULL for any other. */
const char *symptom_expression(const json_t *symptom);
/* The column of a null rate; NULL for any other metric. */
const char *symptom_null_column(const json_t *symptom);
int64_t symptom_bucket(const json_t *symptom);
/* The times of the rows that it is about, up to `at`. */
window symptom_window(const json_t *symptom, int64_t at);
/* The one that tells most: of the whole table rather than a segment, and the furthest off. */
const json_t *symptoms_worst(const json_t *symptoms);
