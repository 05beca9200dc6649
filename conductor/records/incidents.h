/* Incidents live here alone. dw-incidents reports what it found and what it verified; the conductor decides what that
 * opens, proposes, escalates or resolves. */
#pragma once

#include "conductor/records/authority.h"

/* Those that are open or escalated, each with its proposals. */
json_t *incidents_unresolved(authority *a, dw_error *err);
/* One incident if the request has an `id`; else {incidents}: the unresolved if it says `unresolved`, or the newest,
 * in short if it says `summaries`. */
json_t *incidents_show(authority *a, const json_t *request, dw_error *err);

/* Takes {title, severity, cause, blastRadius, symptoms, facts, proposals}. One cause in one asset is one incident:
 * a finding that is already open is brought up to date. Returns the incident with `takesProposals`, or {id: null} in a
 * domain at L0. */
json_t *incident_report_finding(authority *a, const json_t *finding, dw_error *err);
/* Takes {id, proposals}, drafts for an incident that is not over. Returns the incident. */
json_t *incident_file_proposals(authority *a, const json_t *request, dw_error *err);
/* Takes {id, checks: [{check, passed, detail}], tolerated, escalate}. Returns the incident. */
json_t *incident_report_verification(authority *a, const json_t *verification, dw_error *err);
bool incident_escalate(authority *a, const char *id, const char *reason, dw_error *err);
json_t *incident_dismiss(authority *a, const json_t *request, dw_error *err);

/* receipts.c */
bool receipt_write(authority *a, const json_t *incident, const json_t *proposals, const json_t *verification,
                   dw_error *err);
json_t *receipt_show(authority *a, const json_t *request, dw_error *err);
