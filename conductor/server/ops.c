/* Everything that can be asked of the conductor, and by whom. What is not in the table is refused. */
#include "conductor/records/incidents.h"
#include "conductor/records/proposals.h"
#include "conductor/records/silences.h"
#include "conductor/server/conductor.h"

#define CLIENTS "a client"
#define WORKERS "any worker"

static void serve_knock(request *r)
{
    request_answer(r, json_object(), NULL);
}

/* Asked just before an act, since a stop may have come while its worker waited for the outside service. */
static json_t *confirm_grant(authority *a, const json_t *grant, dw_error *err)
{
    return authority_may_dispatch(a, dw_json_str(grant, "domain"), err) ? json_object() : NULL;
}

static void serve_status(request *r)
{
    dw_error err;
    request_answer(r, status_report(r->door->conductor, &err), &err);
}

static void serve_shutdown(request *r)
{
    conductor *c = r->door->conductor;
    request_answer(r, json_object(), NULL);
    conductor_stop(c);
}

static void serve_symptom_event(request *r)
{
    passes_follow_up(r->door->conductor);
    request_answer(r, json_object(), NULL);
}

static const struct op {
    const char *name;
    const char *who; /* CLIENTS, WORKERS or one agent */
    /* One of the two: an op on the records is answered at once, and any other answers for itself. */
    json_t *(*on_records)(authority *a, const json_t *args, dw_error *err);
    void (*serve)(request *r);
    bool may_free_dispatch;
} ops[] = {
    { "knock", CLIENTS, .serve = serve_knock },
    { "call", CLIENTS, .serve = gate_call },
    { "status", CLIENTS, .serve = serve_status },
    { "check", CLIENTS, .serve = passes_check },
    { "shutdown", CLIENTS, .serve = serve_shutdown },
    { "incidents", CLIENTS, incidents_show },
    { "dismiss", CLIENTS, incident_dismiss },
    { "mute", CLIENTS, mute_set },
    { "unmute", CLIENTS, mute_lift },
    { "receipt", CLIENTS, receipt_show },
    { "proposals", CLIENTS, proposals_show },
    { "approve", CLIENTS, proposal_approve, .may_free_dispatch = true },
    { "reject", CLIENTS, proposal_reject },
    { "done", CLIENTS, proposal_done, .may_free_dispatch = true },
    { "halt", CLIENTS, authority_halt },
    { "resume", CLIENTS, authority_resume, .may_free_dispatch = true },
    { "config accept", CLIENTS, authority_accept, .may_free_dispatch = true },

    { "hello", WORKERS, .serve = supervisor_hello },
    { "next", WORKERS, .serve = router_next },
    { "pulse", WORKERS, .serve = router_pulse },
    { "progress", WORKERS, .serve = router_progress },
    { "call", WORKERS, .serve = gate_call },
    { "budget", WORKERS, .serve = budget_ask },
    { "charge", WORKERS, .serve = budget_charge },
    { "confirm_grant", WORKERS, confirm_grant },
    { "symptoms_waiting", "dw-quality", .serve = serve_symptom_event },
    { "asset_summary", WORKERS, asset_summary },
    { "silences", "dw-incidents", silences_show },
    { "file_proposals", "dw-incidents", incident_file_proposals },
    { "incidents", "dw-incidents", incidents_show },
    { "report_finding", "dw-incidents", incident_report_finding },
    { "report_verification", "dw-incidents", incident_report_verification },
};

static const struct op *find_op(const request *r, const char *name, dw_error *err)
{
    const char *who = r->from ? r->from->name : CLIENTS;
    for (const struct op *op = ops; op < ops + DW_COUNT(ops); op++)
        if (dw_equal(op->name, name) && (dw_equal(op->who, who) || (r->from && dw_equal(op->who, WORKERS))))
            return op;
    return dw_fail(err, DW_E_REFUSED, "%s may not ask for \"%.100s\"", who, name);
}

static bool is_our_client(const conductor *c, const request *r, dw_error *err)
{
    const char *theirs = dw_json_str(request_args(r), "config");
    if (theirs && !dw_equal(theirs, c->config->path))
        return dw_fail(err, DW_E_CONFIG,
                       "the state folder %s is in use by the conductor of %s; give %s its own `state_dir`",
                       c->config->state_dir, c->config->path, theirs);
    return true;
}

void ops_serve(conductor *c, request *r, const json_t *message)
{
    dw_error err;
    bool from_client = r->door->kind == DW_DOOR_CLIENTS;
    if (from_client) {
        c->last_busy = dw_monotonic();
        conductor_follow_config(c);
    }
    if (c->stopping || (from_client && conductor_makes_way(c))) {
        request_turn_away(r);
        return;
    }
    bool known = from_client ? is_our_client(c, r, &err) : (r->from = supervisor_identify(c, message, &err)) != NULL;
    const struct op *op = known ? find_op(r, dw_json_str_or(message, "op", ""), &err) : NULL;
    if (op && op->serve)
        op->serve(r);
    else
        request_answer(r, op ? op->on_records(&c->authority, request_args(r), &err) : NULL, &err);
    if (op && op->may_free_dispatch)
        dispatch_due(c);
}
