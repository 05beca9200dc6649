/* What to do about a finding: holds, a rehearsed diff, a run plan and a note, each with its undo. */
#pragma once

#include "agents/dw-incidents/causes/causes.h"

/* Drafts what the incident does not have yet. Where a fix cannot be drafted, the finding gets a remark that says why.
 */
json_t *proposals_draft(inquiry *q, json_t *finding, const json_t *filed, dw_error *err);

/* run_plan.c */
json_t *run_plan_draft(inquiry *q, const json_t *finding, dw_error *err);
