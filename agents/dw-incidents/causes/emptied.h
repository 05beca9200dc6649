/* What the causes share that begin with a column going null: finding such columns, and what filled in their place. */
#pragma once

#include "agents/dw-incidents/causes/causes.h"

typedef struct emptied {
    const profile *profile;
    const json_t *column;
    const char *name;
    shift fill; /* the share of rows that have a value */
} emptied;

/* Calls `examine` for each column that the symptom depends on, that has gone null, and that has no cause yet. */
bool for_each_emptied(const suspect *s, bool (*examine)(const suspect *, const emptied *, dw_error *), dw_error *err);
/* Whether the column has gone null around the symptom's time. */
bool has_emptied(const suspect *s, const profile *p, const json_t *column, emptied *out);
/* The columns that were all but empty before, and have filled since by about what was lost. */
json_t *columns_new_with(const suspect *s, const emptied *e);

/* Probes whether `other` has the values that are missing, and nothing else. JSON's null if it does not; else the
 * evidence. */
json_t *stands_in(const suspect *s, const emptied *e, const json_t *other, dw_error *err);

/* A finding with the evidence that the column went null. */
json_t *emptied_finding(const suspect *s, const cause *c, const emptied *e);
/* "Since ..., amount is null in 40% of the rows of payments, against 0% before." */
const char *emptied_sentence(const suspect *s, const emptied *e);
/* What that does to the models: a sentence, or "". */
const char *emptied_effect(const suspect *s, const emptied *e);
