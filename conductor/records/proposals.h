/* Proposals: what waits for a person's decision, and what became of it.
 * One with a `call` is run by the conductor once approved; any other is a step for its owner. */
#pragma once

#include "conductor/records/authority.h"

/* Files a draft, {kind, title, undo, ...}, as a pending proposal of that domain. */
json_t *proposal_file(authority *a, const json_t *draft, const char *domain, dw_error *err);
bool proposal_step(authority *a, json_t *proposal, const char *event, const char *by, dw_error *err);
/* Whether its approval covers exactly what it now says. */
bool proposal_is_as_approved(const json_t *proposal);
/* Silence never grants: what has waited too long expires. */
bool proposals_expire(authority *a, dw_error *err);
/* Ends whatever could still be approved or dispatched for an incident that is over. */
bool proposals_lapse(authority *a, const char *incident, const char *why, dw_error *err);

/* Ends those of `earlier`, of the same kind, that could still be approved or dispatched. */
bool proposals_supersede(authority *a, const json_t *successor, const json_t *earlier, dw_error *err);

/* The commands. The request has `id`, and for a decision `as`, `token` and perhaps `reason`. */
json_t *proposals_show(authority *a, const json_t *request, dw_error *err);
json_t *proposal_approve(authority *a, const json_t *request, dw_error *err);
json_t *proposal_reject(authority *a, const json_t *request, dw_error *err);
json_t *proposal_done(authority *a, const json_t *request, dw_error *err);
