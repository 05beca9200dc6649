/* A cause is one entry in a table: its probes, its explanation, its fix and the proof that the fix held.
 *
 * A finding is {title, severity?, cause: {kind, asset, column, summary, evidence}, symptoms, remarks, facts}.
 * `facts` is what the cause needs later on. Its `damaged`, [{asset, ...}], lists the first models that are wrong,
 * and its `inflation` is the most by which the damage can have multiplied a figure. */
#pragma once

#include "agents/dw-incidents/fix/repair.h"

typedef struct cause {
    const char *kind;
    const char *type; /* the broader class that diagnose_incident reports */
    /* The finding that explains the symptom, the same one for every symptom that it explains. Otherwise JSON's null,
     * with the probes that ruled the cause out added to `ruled_out`. */
    json_t *(*examine)(inquiry *q, json_t *symptom, json_t *ruled_out, dw_error *err);
    /* Optional. Says how to repair one of the damaged models. */
    bool (*repair)(inquiry *q, const json_t *damaged, repair *r, dw_error *err);
    /* What the diff does, what the rebuild should wait for, and what the source's owner should hear. */
    const char *fix, *before_rebuild, *advice;
    bool (*verify)(inquiry *q, const json_t *facts, json_t *checks, dw_error *err);
} cause;

extern const cause snapshot_reread;
/* In the order in which they are tried; ends with NULL. */
extern const cause *const causes[];

/* NULL for `unknown`. */
const cause *cause_of(const json_t *finding);
/* Its cause's repair of each damaged model, with the SQL rewritten. */
repair *finding_repairs(inquiry *q, const json_t *finding, dw_error *err);
/* Says, as evidence, that the finding is real but does not account for a symptom. */
void finding_rule_out(const json_t *finding, json_t *ruled_out);
json_t *finding_new(inquiry *q, const char *kind, const char *asset);
json_t *finding_damaged(const json_t *finding);
void finding_remark(json_t *finding, const char *format, ...) DW_PRINTF(2, 3);
