/* A fix that works on any model: repair its input, and leave its logic alone. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

typedef struct repair {
    /* What a cause asks for. */
    const json_t *model, *input;
    const char *wrapper; /* a subquery in lower case, in which {} stands for the input */
    const char *why;     /* one line, for the comment */
    const json_t *key;   /* the model's, which must come out unique; NULL if it has none */

    /* What repair_draft() makes of it. */
    const char *original, *repaired; /* full-refresh SQL */
    bool adds_unique_key;
} repair;

/* Adds the change of the model's file to `diff`. Shared macros and installed packages are never patched. */
bool repair_draft(inquiry *q, repair *r, dw_buf *diff, dw_error *err);

/* rehearsal.c. Runs the repaired SQL down to the tables with symptoms, and returns {passed, models, checks}. */
json_t *rehearse(inquiry *q, const repair *repairs, size_t count, const json_t *finding, dw_error *err);
