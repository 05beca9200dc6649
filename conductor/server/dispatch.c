/* A send proves nothing. So a proposal is written down as running before its call is made, the call carries a key
 * that never changes, and it is made again until the run's end is known. After a crash, whatever the ledger shows as
 * running is simply taken up again; the key keeps the orchestrator from running it twice. */
#include "conductor/records/incidents.h"
#include "conductor/records/proposals.h"
#include "conductor/server/conductor.h"
#include "libdw/base/log.h"

#define IN_FLIGHT INT64_MAX
#define SLOWEST_POLL (30 * DW_SECOND)
/* How long an orchestrator may be out of reach before a run that it never confirmed goes to a person. */
#define CONFIRM_LIMIT DW_HOUR

/* A run plan waits for the diff of its incident. */
static bool is_unblocked(conductor *c, const json_t *proposal, dw_error *err)
{
    const char *kind = dw_json_str(proposal, "after");
    if (!kind)
        return true;
    json_auto_t *siblings = ledger_of_incident(c->authority.ledger, "proposal", dw_json_str(proposal, "incident"), err);
    dw_json_each(sibling, siblings)
        if (dw_json_is(sibling, "kind", kind) && dw_json_is(sibling, "state", "done"))
            return true;
    return false;
}

static bool is_overdue(const json_t *proposal)
{
    return dw_json_is(proposal, "state", "running") && !dw_json_get(proposal, "run") &&
           dw_now() - dw_json_int(proposal, "dispatchedAt") > CONFIRM_LIMIT;
}

/* What an attempt means for its proposal; NULL if nothing yet. */
static const char *event_for(const json_t *proposal, const json_t *run, bool first_attempt, const dw_error *failure)
{
    if (dw_json_bool(run, "finished"))
        return dw_json_bool(run, "succeeded") ? "succeeded" : "failed";
    if (run)
        return json_equal(run, dw_json_get(proposal, "run")) ? NULL : "followed";
    if (dw_is_transient(failure))
        return is_overdue(proposal) ? "lost" : NULL;
    /* An earlier attempt may have got through, unless the connector refuses: it looks the run up before that. */
    return first_attempt || failure->code == DW_E_REFUSED ? "failed" : "lost";
}

static bool record_event(conductor *c, json_t *proposal, const char *event, dw_error *err)
{
    const char *incident = dw_json_str(proposal, "incident");
    if (!proposal_step(&c->authority, proposal, event, NULL, err))
        return false;
    if (!incident || dw_json_is(proposal, "state", "running"))
        return true;
    if (dw_json_is(proposal, "state", "done")) {
        passes_follow_up(c);
        return true;
    }
    dw_autofree char *reason = dw_format("the rebuild %s is %s: %s", dw_json_str(proposal, "id"),
                                         dw_json_str(proposal, "state"), dw_json_str(proposal, "reason"));
    return incident_escalate(&c->authority, incident, reason, err);
}

static void on_attempt_end(job *j, json_t *result, const dw_error *failure)
{
    conductor *c = j->agent->conductor;
    json_auto_t *run = result;
    const json_t *grant = dw_json_get(j->call, "grant");
    const char *id = dw_json_str(grant, "proposal");
    dw_error err = { 0 };
    json_auto_t *proposal = ledger_get(c->authority.ledger, "proposal", id, &err);
    const char *event = proposal ? event_for(proposal, run, dw_json_bool(grant, "first"), failure) : NULL;
    if (run)
        json_object_set(proposal, "run", run);
    else
        dw_log("%s: %s", id, failure->message);
    if (dw_equal(event, "failed") || dw_equal(event, "lost"))
        dw_json_set_str(proposal, "reason", run ? "the run failed; see its log in the orchestrator" : failure->message);
    if (!proposal || (event && !record_event(c, proposal, event, &err)))
        dw_log("%s: %s", id, err.message);

    /* Every second at first, and less often as the run gets older. */
    int64_t age = dw_now() - dw_json_int(proposal, "dispatchedAt");
    if (dw_json_is(proposal, "state", "running"))
        dw_json_set_int(c->attempts, id, dw_monotonic() + DW_MIN(DW_MAX(age / 10, DW_SECOND / 2), SLOWEST_POLL));
    else
        json_object_del(c->attempts, id);
}

static bool attempt(conductor *c, json_t *proposal, dw_error *err)
{
    const json_t *call = dw_json_get(proposal, "call");
    const char *id = dw_json_str(proposal, "id");
    agent *callee = agent_named(c, dw_json_str(call, "agent"), err);
    bool first = dw_json_is(proposal, "state", "approved");
    if (first)
        dw_json_set_int(proposal, "dispatchedAt", dw_now());
    if (!callee || (first && !proposal_step(&c->authority, proposal, "dispatched", NULL, err)))
        return false;

    json_t *grant =
        json_pack("{s:o, s:s, s:b}", "key", dw_json_format("dataworkers-%s-%.12s", id, dw_json_str(proposal, "hash")),
                  "proposal", id, "first", first);
    dw_json_copy_keys(grant, proposal, DW_LIST("domain", "approval", "run"));
    json_t *order = json_pack("{s:o}", "grant", grant);
    dw_json_copy_keys(order, call, DW_LIST("tool", "args"));
    dw_json_set_int(c->attempts, id, IN_FLIGHT);
    router_submit(&(job){ callee, order, .on_end = on_attempt_end });
    return true;
}

static bool take_up(conductor *c, json_t *proposal, dw_error *err)
{
    const char *id = dw_json_str(proposal, "id");
    if (!dw_json_get(proposal, "call") || dw_monotonic() < dw_json_int(c->attempts, id))
        return true;
    if (dw_json_get(proposal, "run"))
        return attempt(c, proposal, err);
    if (authority_may_dispatch(&c->authority, dw_json_str(proposal, "domain"), err))
        return !proposal_is_as_approved(proposal) || !is_unblocked(c, proposal, err) || attempt(c, proposal, err);
    if (!is_overdue(proposal))
        return true;
    /* Stopped in mid-dispatch. Left as running, nobody could ever close it. */
    json_object_del(c->attempts, id);
    json_object_set_new(proposal, "reason", dw_json_format("the run was never confirmed, and %s", err->message));
    return record_event(c, proposal, "lost", err);
}

void dispatch_due(conductor *c)
{
    dw_error err;
    json_auto_t *proposals = ledger_in_states(c->authority.ledger, "proposal", "approved", "running", &err);
    if (!proposals)
        dw_log("cannot dispatch: %s", err.message);
    dw_json_each(proposal, proposals)
        if (!take_up(c, proposal, &err))
            dw_log("cannot dispatch %s: %s", dw_json_str(proposal, "id"), err.message);
}
