/* From symptoms to incidents. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

/* Finds the symptoms' causes, reports each finding to the conductor with its proposals, and returns the incidents. */
json_t *diagnose(inquiry *q, const json_t *symptoms, dw_error *err);

/* blast_radius.c. Sets the finding's blastRadius, and from it the severity, unless its cause has set that. */
bool size_finding(inquiry *q, json_t *finding, dw_error *err);

/* verification.c. Returns {checks, tolerated, unverified}. */
json_t *verify(inquiry *q, const json_t *incident, dw_error *err);
/* Has the conductor act on a verification, and returns the incident as it then stands. */
json_t *report_verification(inquiry *q, const json_t *incident, json_t *verification, bool escalate, dw_error *err);
