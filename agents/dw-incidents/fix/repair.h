/* A fix that works on any model: repair its input, and leave its logic alone.
 * A list of repairs ends with one that has no model. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

typedef struct repair {
    /* What a cause asks for: a wrapper around an input, or whole new code, or with neither a plain rebuild. */
    const json_t *model, *input;
    const char *wrapper;    /* a subquery in lower case, in which {} stands for the input */
    const char *why;        /* one line, for the comment */
    const json_t *other;    /* {tag, sql, declare?}: a second table that the wrapper reads */
    const json_t *replaced; /* the input's columns that get new values, as keys */
    const char *code;       /* the model's new file; `repaired` then comes with it */
    const json_t *key;      /* the model's, none of which may be lost; NULL if it has none */
    bool may_merge;         /* on that key, if the model is incremental */
    const char *reference;  /* SQL that is known to give the right rows, to hold someone else's against */

    const char *original, *repaired; /* the full-refresh SQL; repair_rewrite() sets them */
    bool adds_unique_key;            /* repair_draft() sets it */
    bool changes_incremental;        /* the branch that a rehearsal leaves out */
} repair;

bool repair_rewrite(inquiry *q, repair *r, dw_error *err);
/* Adds the change of the model's file to `diff`. Shared macros and installed packages are never patched. */
bool repair_draft(inquiry *q, repair *r, dw_buf *diff, dw_error *err);

/* stage.c */
const repair *repair_of(const repair *repairs, const char *id);
/* {id: query} for each repaired model and each table with a symptom, as a rebuild after the repairs would make it. */
json_t *stage_repairs(inquiry *q, const repair *repairs, const json_t *symptoms, dw_error *err);
/* What the monitors would say of the symptoms, were those queries the tables. Returns checks. */
json_t *stage_recheck(inquiry *q, json_t *queries, const json_t *symptoms, dw_error *err);
/* The one of those checks that is about the symptom; NULL if it could not be measured so. */
json_t *check_of(const json_t *symptom, const json_t *checks);

/* rehearsal.c. Returns {passed, models, checks}. */
json_t *rehearse(inquiry *q, const repair *repairs, const json_t *finding, dw_error *err);
