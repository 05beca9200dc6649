/* A fix that works on any model: repair its input, and leave its logic alone.
 * A list of repairs ends with one that has no model. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

typedef struct repair {
    /* What a cause asks for. */
    const json_t *model, *input;
    const char *wrapper; /* a subquery in lower case, in which {} stands for the input */
    const char *why;     /* one line, for the comment */
    const json_t *key;   /* the model's, none of which may be lost; NULL if it has none */
    bool may_merge;      /* on that key, if the model is incremental */

    const char *original, *repaired; /* the full-refresh SQL; repair_rewrite() sets them */
    bool adds_unique_key;            /* repair_draft() sets it */
} repair;

bool repair_rewrite(inquiry *q, repair *r, dw_error *err);
/* Adds the change of the model's file to `diff`. Shared macros and installed packages are never patched. */
bool repair_draft(inquiry *q, repair *r, dw_buf *diff, dw_error *err);

/* stage.c */
const repair *repair_of(const repair *repairs, const char *id);
/* {id: query} for each repaired model and each table with a symptom, as a rebuild after the repairs would make it. */
json_t *stage_repairs(inquiry *q, const repair *repairs, const json_t *finding, dw_error *err);
/* What the monitors would say of the symptoms, were those queries the tables. Returns checks. */
json_t *stage_recheck(inquiry *q, json_t *queries, const json_t *symptoms, dw_error *err);

/* rehearsal.c. Returns {passed, models, checks}. */
json_t *rehearse(inquiry *q, const repair *repairs, const json_t *finding, dw_error *err);
