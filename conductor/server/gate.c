/* The conductor decides, agents ask. A grant comes from dispatch.c alone: no caller can pass one in, so an act that
 * is asked for here can only ever become a proposal. */
#include "conductor/records/proposals.h"
#include "conductor/server/conductor.h"

/* Arguments get wrapped in jobs, ledger entries and lists, and all of those must still parse and fit on the bus. */
enum { MAX_ARGUMENT_DEPTH = 64, MAX_ACTION_KIB = 16 };

static const level needed[] = {
    [DW_READ] = LEVEL_MANUAL,
    [DW_RECORD] = LEVEL_OBSERVE,
    [DW_NOTIFY] = LEVEL_OBSERVE,
    [DW_ACT] = LEVEL_PROPOSE,
};

bool gate_admits(const job *j, const json_t *tool, dw_error *err)
{
    const authority *a = &j->agent->conductor->authority;
    const json_t *grant = dw_json_get(j->call, "grant");
    dw_effect effect = dw_tool_effect(tool, dw_json_get(j->call, "args"));
    if (dw_json_get(grant, "run"))
        return true; /* it only follows what has been queued */
    if (grant)
        return authority_may_dispatch(a, dw_json_str(grant, "domain"), err);
    if (authority_highest_level(a) < needed[effect])
        return dw_fail(err, DW_E_REFUSED, "%s needs level L%d, and no domain is above L%d; its owner can raise `level`",
                       dw_json_str(j->call, "tool"), needed[effect], authority_highest_level(a));
    return true;
}

/* The same request, asked again while it waits, is one proposal. */
static json_t *file_once(authority *a, const json_t *draft, const char *domain, dw_error *err)
{
    dw_autofree char *text = dw_json_dump(draft, 0);
    if (strlen(text) > (size_t)MAX_ACTION_KIB * 1024)
        return dw_fail(err, DW_E_LIMIT, "a request that a person is to approve holds at most %d KiB; pass less",
                       MAX_ACTION_KIB);
    json_auto_t *pending = ledger_in_states(a->ledger, "proposal", "pending", NULL, err);
    dw_json_each(proposal, pending)
        if (dw_json_is(proposal, "kind", "action") &&
            json_equal(dw_json_get(proposal, "call"), dw_json_get(draft, "call")))
            return json_incref(proposal);
    if (json_array_size(pending) >= LEDGER_LIST_LIMIT)
        return dw_fail(err, DW_E_LIMIT, "%d proposals wait already; decide some first", LEDGER_LIST_LIMIT);
    return pending ? proposal_file(a, draft, domain, err) : NULL;
}

static json_t *file_action(const job *j, const json_t *described, dw_error *err)
{
    authority *a = &j->agent->conductor->authority;
    const char *domain = authority_domain_of_job(a, dw_json_get(described, "job"), authority_strictest_domain(a));
    if (authority_level(a, domain) < LEVEL_PROPOSE)
        return dw_fail(err, DW_E_REFUSED,
                       "%s needs level L2, and falls to the domain %s at L%d; list the job under `jobs` with its "
                       "`domain`, or raise that `level`",
                       dw_json_str(j->call, "tool"), domain, authority_level(a, domain));
    json_auto_t *draft = json_pack("{s:s, s:{s:s, s:O, s:O?}}", "kind", "action", "call", "agent", j->agent->name,
                                   "tool", dw_json_get(j->call, "tool"), "args", dw_json_get(described, "args"));
    dw_json_copy_keys(draft, described, DW_LIST("title", "undo", "job"));
    json_auto_t *proposal = file_once(a, draft, domain, err);
    if (!proposal)
        return NULL;
    const char *id = dw_json_str(proposal, "id"), *owner = dw_json_str(authority_domain(a, domain), "owner");
    json_t *result =
        DW_JSON({ "status", dw_json_text("awaiting_approval") }, { "proposalId", dw_json_text(id) },
                { "next", dw_json_format("%s decides, with `conductor approve %s --as %s`", owner, id, owner) });
    json_object_update_missing(result, dw_json_get(described, "meanwhile"));
    return result;
}

static void answer_caller(job *j, json_t *result, const dw_error *err)
{
    if (!result || j->effect != DW_ACT) {
        request_answer(j->request, result, err);
        return;
    }
    json_auto_t *described = result;
    dw_error refusal;
    request_answer(j->request, file_action(j, described, &refusal), &refusal);
}

static void cancel_job(request *r)
{
    router_cancel(r->keeper);
}

static bool nests_within(json_t *value, int levels)
{
    if (levels == 0)
        return !json_is_object(value) && !json_is_array(value);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member)
        if (!nests_within(member, levels - 1))
            return false;
    dw_json_each(item, value)
        if (!nests_within(item, levels - 1))
            return false;
    return true;
}

void gate_call(request *r)
{
    dw_error err;
    agent *callee = agent_named(r->door->conductor, dw_json_str(request_args(r), "agent"), &err);
    if (callee && r->from && callee->rung >= r->from->rung)
        callee = dw_fail(&err, DW_E_REFUSED, "%s may not call %s: calls go downward only", r->from->name, callee->name);
    if (callee && !nests_within(dw_json_get(request_args(r), "args"), MAX_ARGUMENT_DEPTH))
        callee = dw_fail(&err, DW_E_LIMIT, "the arguments nest over %d levels deep; flatten them", MAX_ARGUMENT_DEPTH);
    if (!callee) {
        request_answer(r, NULL, &err);
        return;
    }
    json_t *call = json_object();
    dw_json_copy_keys(call, request_args(r), DW_LIST("tool", "args"));
    r->keeper = router_submit(&(job){ callee, call, r, answer_caller });
    r->on_abandon = cancel_job;
}
