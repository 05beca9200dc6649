#include "conductor/records/proposals.h"

#include "conductor/records/lifecycle.h"
#include "libdw/base/clock.h"
#include "libdw/base/digest.h"

static const transition transitions[] = {
    { "", "filed", "pending" },
    { "pending", "approved", "approved" },
    { "pending", "rejected", "rejected" },
    { "pending", "expired", "expired" },
    { "approved", "rejected", "rejected" }, /* until it runs, an approval can be taken back */
    { "approved", "expired", "expired" },
    { "approved", "reported done", "done" },
    { "approved", "dispatched", "running" },
    { "running", "followed", "running" },
    { "running", "succeeded", "done" },
    { "running", "failed", "failed" },
    { "running", "lost", "unconfirmed" },
    { "unconfirmed", "reported done", "done" },
    { "unconfirmed", "rejected", "rejected" },
    { 0 },
};

static const lifecycle cycle = { "proposal", transitions };

/* What happens to a proposal, as against what it proposes. */
static const char *const history_keys[] = { "state",     "hash",   "updatedAt", "approval",
                                            "decidedBy", "reason", "run",       "dispatchedAt" };

static dw_hex content_hash(const json_t *proposal)
{
    json_auto_t *content = json_copy((json_t *)proposal);
    for (size_t i = 0; i < DW_COUNT(history_keys); i++)
        json_object_del(content, history_keys[i]);
    dw_autofree char *text = dw_json_dump(content, JSON_SORT_KEYS);
    return dw_sha256(text);
}

bool proposal_is_as_approved(const json_t *proposal)
{
    return dw_json_is(dw_json_get(proposal, "approval"), "hash", content_hash(proposal).text);
}

bool proposal_step(authority *a, json_t *proposal, const char *event, const char *by, dw_error *err)
{
    return lifecycle_step(a->ledger, &cycle, proposal, event, by, err);
}

json_t *proposal_file(authority *a, const json_t *draft, const char *domain, dw_error *err)
{
    json_auto_t *proposal = json_object();
    if (!ledger_assign_id(a->ledger, cycle.kind, "prop", proposal, err))
        return NULL;
    json_object_update_missing(proposal, (json_t *)draft);
    for (size_t i = 0; i < DW_COUNT(history_keys); i++)
        json_object_del(proposal, history_keys[i]);
    int64_t now = dw_now();
    dw_json_set_str(proposal, "domain", domain);
    dw_json_set_int(proposal, "createdAt", now);
    dw_json_set_int(proposal, "expiresAt", now + dw_json_int(authority_domain(a, domain), "approval_expires"));
    dw_json_set_str(proposal, "hash", content_hash(proposal).text);
    return proposal_step(a, proposal, "filed", NULL, err) ? dw_take(proposal) : NULL;
}

static bool expire(authority *a, json_t *proposal, const char *why, dw_error *err)
{
    dw_json_set_str(proposal, "reason", why);
    return proposal_step(a, proposal, "expired", NULL, err);
}

bool proposals_expire(authority *a, dw_error *err)
{
    json_auto_t *pending = ledger_in_states(a->ledger, cycle.kind, "pending", NULL, err);
    dw_json_each(proposal, pending)
        if (dw_now() >= dw_json_int(proposal, "expiresAt") && !expire(a, proposal, "nobody decided in time", err))
            return false;
    return pending;
}

static bool may_yet_start(const json_t *proposal)
{
    return dw_json_is(proposal, "state", "pending") ||
           (dw_json_is(proposal, "state", "approved") && dw_json_get(proposal, "call"));
}

bool proposals_lapse(authority *a, const char *incident, const char *why, dw_error *err)
{
    json_auto_t *proposals = ledger_of_incident(a->ledger, cycle.kind, incident, err);
    dw_json_each(proposal, proposals)
        if (may_yet_start(proposal) && !expire(a, proposal, why, err))
            return false;
    return proposals;
}

bool proposals_supersede(authority *a, const json_t *successor, const json_t *earlier, dw_error *err)
{
    dw_autofree char *why = dw_format("%s takes its place", dw_json_str(successor, "id"));
    dw_json_each(proposal, earlier)
        if (dw_json_is(proposal, "kind", dw_json_str(successor, "kind")) && may_yet_start(proposal) &&
            !expire(a, proposal, why, err))
            return false;
    return true;
}

json_t *proposals_show(authority *a, const json_t *request, dw_error *err)
{
    if (dw_json_str(request, "id"))
        return ledger_get(a->ledger, cycle.kind, dw_json_str(request, "id"), err);
    json_t *proposals = ledger_recent(a->ledger, cycle.kind, err);
    return proposals ? json_pack("{s:o}", "proposals", proposals) : NULL;
}

/* Adds what a decision needs to the proposal, or refuses it. */
typedef bool preparation(const authority *a, json_t *proposal, const char *by, dw_error *err);

static json_t *decide(authority *a, const json_t *request, const char *event, preparation *prepare, dw_error *err)
{
    /* The clock is not left to the next tick: an approval must not slip in after its deadline. */
    if (!proposals_expire(a, err))
        return NULL;
    json_auto_t *proposal = ledger_get(a->ledger, cycle.kind, dw_json_str(request, "id"), err);
    const char *by = proposal ? authority_identify_decider(a, request, dw_json_str(proposal, "domain"), err) : NULL;
    if (!by || (prepare && !prepare(a, proposal, by, err)))
        return NULL;
    dw_json_set_str(proposal, "decidedBy", by);
    dw_json_copy_keys(proposal, request, DW_LIST("reason"));
    return proposal_step(a, proposal, event, by, err) ? dw_take(proposal) : NULL;
}

static bool prepare_approval(const authority *a, json_t *proposal, const char *by, dw_error *err)
{
    const char *domain = dw_json_str(proposal, "domain");
    if (authority_level(a, domain) < LEVEL_PROPOSE)
        return dw_fail(err, DW_E_REFUSED, "the domain %s is now below L2, where nothing can be approved", domain);
    json_object_set_new(
        proposal, "approval",
        json_pack("{s:s, s:I, s:s}", "by", by, "at", (json_int_t)dw_now(), "hash", content_hash(proposal).text));
    return true;
}

static bool prepare_done(DW_UNUSED const authority *a, json_t *proposal, DW_UNUSED const char *by, dw_error *err)
{
    const char *id = dw_json_str(proposal, "id");
    if (dw_json_is(proposal, "state", "pending"))
        return dw_fail(err, DW_E_REFUSED, "%s is not approved yet; run `conductor approve %s` first", id, id);
    if (dw_json_is(proposal, "state", "approved") && dw_json_get(proposal, "call"))
        return dw_fail(err, DW_E_REFUSED, "the conductor runs %s itself; to run it by hand instead, reject it", id);
    return true;
}

json_t *proposal_approve(authority *a, const json_t *request, dw_error *err)
{
    return decide(a, request, "approved", prepare_approval, err);
}

json_t *proposal_reject(authority *a, const json_t *request, dw_error *err)
{
    return decide(a, request, "rejected", NULL, err);
}

json_t *proposal_done(authority *a, const json_t *request, dw_error *err)
{
    return decide(a, request, "reported done", prepare_done, err);
}
