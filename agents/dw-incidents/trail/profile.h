/* A table's last weeks, an hour or less at a time, from one scan: how many rows came, how many of them filled each
 * column, and how large its numbers were. Most causes are ruled out by this alone. */
#pragma once

#include "agents/dw-incidents/inquiry.h"
#include "agents/dw-incidents/trail/symptom.h"

enum { PROFILE_MOST_COLUMNS = 500, PROFILE_MOST_QUANTITIES = 100 };

typedef struct profile {
    inquiry *q;
    const json_t *table, *clock;
    int64_t origin, slot;
    size_t slots;
    double *rows;
    double **filled, **size; /* by the table's columns; NULL for one that was not measured so */
    struct profile *next;
} profile;

/* Covers `when`, and the weeks before it. */
const profile *profile_of(inquiry *q, const json_t *table, const json_t *clock, window when, int64_t bucket,
                          dw_error *err);
const double *profile_filled(const profile *p, const json_t *column);
/* The sum of its absolute values. */
const double *profile_size(const profile *p, const json_t *column);

/* The whole slots that `when` touches. */
window profile_align(const profile *p, window when);
window profile_before(const profile *p, window when);
double profile_sum(const profile *p, const double *series, window when);
/* How far back the same stretch is found: a week, a day, or its own length, as the history allows; else 0. */
int64_t profile_period(const profile *p, window when);
/* The median of the same stretch in earlier periods; NAN with none. */
double profile_usual(const profile *p, const double *series, window when);

/* One series for each of another, before a stretch of time and during it. */
typedef struct shift {
    window when;
    double before, during;
    double weight; /* the other's sum during it */
} shift;

shift profile_compare(const profile *p, const double *part, const double *whole, window when);
/* The same, for the stretch around `when` in which the two are most clearly apart, so from its true onset. */
shift profile_locate(const profile *p, const double *part, const double *whole, window when);

/* SQL for the rows of a stretch. */
const char *during_sql(inquiry *q, const json_t *clock, window when, dw_error *err);
const char *profile_during(const profile *p, window when);
/* States a column's count, or the rows' if it is NULL, as evidence that anyone can run again. */
void profile_testify(const profile *p, json_t *evidence, const json_t *column, window when, const char *label);
/* "from ... to ..." */
const char *window_text(inquiry *q, window when);
