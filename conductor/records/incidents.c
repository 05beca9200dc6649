#include "conductor/records/incidents.h"

#include "conductor/records/lifecycle.h"
#include "conductor/records/proposals.h"
#include "libdw/base/clock.h"

static const transition transitions[] = {
    { "", "opened", "open" },
    { "open", "updated", "open" },
    { "open", "escalated", "escalated" }, /* a fix was tried, and the data is still wrong */
    { "open", "verified", "resolved" },
    { "open", "dismissed", "dismissed" },
    { "escalated", "updated", "escalated" },
    { "escalated", "escalated", "escalated" },
    { "escalated", "verified", "resolved" },
    { "escalated", "dismissed", "dismissed" },
    { 0 },
};

static const lifecycle cycle = { "incident", transitions };

static json_t *proposals_of(authority *a, const json_t *incident, dw_error *err)
{
    return ledger_of_incident(a->ledger, "proposal", dw_json_str(incident, "id"), err);
}

/* The form in which an incident is shown, and never stored. */
static bool add_proposals(authority *a, json_t *incident, dw_error *err)
{
    return json_object_set_new(incident, "proposals", proposals_of(a, incident, err)) == 0;
}

static json_t *with_proposals(authority *a, json_t *incidents, dw_error *err)
{
    json_auto_t *owned = incidents;
    dw_json_each(incident, incidents)
        if (!add_proposals(a, incident, err))
            return NULL;
    return dw_take(owned);
}

json_t *incidents_unresolved(authority *a, dw_error *err)
{
    return with_proposals(a, ledger_in_states(a->ledger, cycle.kind, "open", "escalated", err), err);
}

static json_t *summaries(authority *a, dw_error *err)
{
    json_auto_t *incidents = ledger_recent(a->ledger, cycle.kind, err);
    json_t *list = incidents ? json_array() : NULL;
    dw_json_each(incident, incidents) {
        json_t *summary = json_object();
        json_object_del(dw_json_get(incident, "cause"), "evidence");
        dw_json_copy_keys(summary, incident,
                          DW_LIST("id", "state", "severity", "domain", "title", "cause", "openedAt", "resolvedAt"));
        json_array_append_new(list, summary);
    }
    return list ? json_pack("{s:o}", "incidents", list) : NULL;
}

json_t *incidents_show(authority *a, const json_t *request, dw_error *err)
{
    if (dw_json_str(request, "id")) {
        json_auto_t *incident = ledger_get(a->ledger, cycle.kind, dw_json_str(request, "id"), err);
        return incident && add_proposals(a, incident, err) ? dw_take(incident) : NULL;
    }
    if (dw_json_bool(request, "summaries"))
        return summaries(a, err);
    json_t *incidents = dw_json_bool(request, "unresolved")
                            ? incidents_unresolved(a, err)
                            : with_proposals(a, ledger_recent(a->ledger, cycle.kind, err), err);
    return incidents ? json_pack("{s:o}", "incidents", incidents) : NULL;
}

static bool agree_on(const json_t *a, const json_t *b, const char *const *keys)
{
    for (; *keys; keys++)
        if (dw_json_get(a, *keys) != dw_json_get(b, *keys) && !json_equal(dw_json_get(a, *keys), dw_json_get(b, *keys)))
            return false;
    return true;
}

/* A symptom that is known already keeps its first figures, and grows to cover the new buckets. */
static void merge_symptom(json_t *symptoms, json_t *symptom)
{
    dw_json_each(known, symptoms) {
        if (!agree_on(known, symptom, DW_LIST("series", "asset", "metric", "kind")))
            continue;
        if (dw_json_get(known, "from")) {
            dw_json_set_int(known, "from", DW_MIN(dw_json_int(known, "from"), dw_json_int(symptom, "from")));
            dw_json_set_int(known, "to", DW_MAX(dw_json_int(known, "to"), dw_json_int(symptom, "to")));
        }
        return;
    }
    json_array_append(symptoms, symptom);
}

static json_t *find_or_start(authority *a, const json_t *cause, const char *domain, dw_error *err)
{
    json_auto_t *unresolved = ledger_in_states(a->ledger, cycle.kind, "open", "escalated", err);
    dw_json_each(incident, unresolved)
        if (agree_on(dw_json_get(incident, "cause"), cause, DW_LIST("kind", "asset", "column")))
            return json_incref(incident);
    json_auto_t *fresh =
        json_pack("{s:n, s:s?, s:I, s:[]}", "id", "domain", domain, "openedAt", (json_int_t)dw_now(), "symptoms");
    return unresolved && ledger_assign_id(a->ledger, cycle.kind, "inc", fresh, err) ? dw_take(fresh) : NULL;
}

/* A draft is filed once. Only one that lapsed, or whose run failed, may be asked again. */
static bool is_covered(const json_t *draft, const json_t *filed)
{
    dw_json_each(proposal, filed)
        if (agree_on(proposal, draft, DW_LIST("kind", "target")) && !dw_json_is(proposal, "state", "expired") &&
            !dw_json_is(proposal, "state", "failed"))
            return true;
    return false;
}

static bool file_proposals(authority *a, const json_t *incident, const json_t *drafts, dw_error *err)
{
    const char *domain = dw_json_str(incident, "domain");
    json_auto_t *filed = proposals_of(a, incident, err);
    dw_json_each(draft, filed ? drafts : NULL) {
        const char *deciding = authority_domain_of_job(a, dw_json_get(draft, "job"), domain);
        if (DW_MIN(authority_level(a, domain), authority_level(a, deciding)) < LEVEL_PROPOSE ||
            is_covered(draft, filed))
            continue;
        dw_json_set_str(draft, "incident", dw_json_str(incident, "id"));
        json_auto_t *proposal = proposal_file(a, draft, deciding, err);
        if (!proposal || (dw_json_bool(draft, "supersedes") && !proposals_supersede(a, proposal, filed, err)))
            return false;
    }
    return filed;
}

static bool record_finding(authority *a, json_t *incident, const json_t *finding, dw_error *err)
{
    json_auto_t *before = json_deep_copy(incident);
    dw_json_copy_keys(incident, finding,
                      DW_LIST("title", "severity", "brief", "cause", "blastRadius", "facts", "remarks"));
    dw_json_each(symptom, dw_json_get(finding, "symptoms"))
        merge_symptom(dw_json_get(incident, "symptoms"), symptom);
    const char *event = dw_json_str(incident, "state") ? "updated" : "opened";
    return (json_equal(before, incident) || lifecycle_step(a->ledger, &cycle, incident, event, NULL, err)) &&
           file_proposals(a, incident, dw_json_get(finding, "proposals"), err);
}

/* Runs a change of one incident and its proposals as one transaction, and returns the incident. */
static json_t *transact(authority *a, json_t *incident, const json_t *input,
                        bool (*change)(authority *, json_t *, const json_t *, dw_error *), dw_error *err)
{
    json_auto_t *owned = incident;
    bool ok =
        incident && dw_store_begin(a->ledger, err) && dw_store_end(a->ledger, change(a, incident, input, err), err);
    return ok && add_proposals(a, incident, err) ? dw_take(owned) : NULL;
}

json_t *incident_report_finding(authority *a, const json_t *finding, dw_error *err)
{
    const json_t *cause = dw_json_get(finding, "cause");
    const char *domain = authority_domain_of_asset(a, dw_json_str_or(cause, "asset", ""));
    if (authority_level(a, domain) < LEVEL_OBSERVE)
        return json_pack("{s:n}", "id");
    json_t *incident = transact(a, find_or_start(a, cause, domain, err), finding, record_finding, err);
    json_object_set_new(incident, "takesProposals", json_boolean(authority_level(a, domain) >= LEVEL_PROPOSE));
    return incident;
}

static bool record_proposals(authority *a, json_t *incident, const json_t *request, dw_error *err)
{
    const char *domain = dw_json_str(incident, "domain");
    if (!dw_json_is(incident, "state", "open") && !dw_json_is(incident, "state", "escalated"))
        return dw_fail(err, DW_E_REFUSED, "%s is %s, and takes no more proposals", dw_json_str(incident, "id"),
                       dw_json_str(incident, "state"));
    if (authority_level(a, domain) < LEVEL_PROPOSE)
        return dw_fail(err, DW_E_REFUSED,
                       "a proposal needs level L2, and the domain of %s is at L%d; its owner can raise `level`",
                       dw_json_str(incident, "id"), authority_level(a, domain));
    return file_proposals(a, incident, dw_json_get(request, "proposals"), err);
}

json_t *incident_file_proposals(authority *a, const json_t *request, dw_error *err)
{
    return transact(a, ledger_get(a->ledger, cycle.kind, dw_json_str(request, "id"), err), request, record_proposals,
                    err);
}

static bool escalate(authority *a, json_t *incident, const char *reason, dw_error *err)
{
    if (dw_json_is(dw_json_get(incident, "escalation"), "reason", reason))
        return true;
    const char *owner = dw_json_str(authority_domain(a, dw_json_str(incident, "domain")), "owner");
    json_object_set_new(
        incident, "escalation",
        json_pack("{s:s?, s:I, s:o}", "to", owner, "at", (json_int_t)dw_now(), "reason", dw_json_text(reason)));
    return lifecycle_step(a->ledger, &cycle, incident, "escalated", NULL, err);
}

bool incident_escalate(authority *a, const char *id, const char *reason, dw_error *err)
{
    json_auto_t *incident = ledger_get(a->ledger, cycle.kind, id, err);
    return incident && escalate(a, incident, reason, err);
}

static bool has_run_plan(const json_t *proposals, const char *state)
{
    dw_json_each(proposal, proposals)
        if (dw_json_is(proposal, "kind", "run_plan") && dw_json_is(proposal, "state", state))
            return true;
    return false;
}

static const json_t *first_failure(const json_t *checks)
{
    dw_json_each(check, checks)
        if (!dw_json_bool(check, "passed"))
            return check;
    return NULL;
}

static bool record_verification(authority *a, json_t *incident, const json_t *verification, dw_error *err)
{
    const json_t *checks = dw_json_get(verification, "checks"), *failure = first_failure(checks);
    json_auto_t *proposals = proposals_of(a, incident, err);
    /* A rebuild that is under way is followed to its end first, and no checks at all prove nothing. */
    if (!proposals || has_run_plan(proposals, "running") || !json_array_size(checks))
        return proposals;
    if (failure) {
        bool fix_claimed = dw_json_bool(verification, "escalate") ||
                           (has_run_plan(proposals, "done") && dw_json_is(incident, "state", "open"));
        dw_autofree char *reason = dw_format("the data is still wrong: %s", dw_json_str_or(failure, "detail", ""));
        return !fix_claimed || escalate(a, incident, reason, err);
    }
    dw_json_set_int(incident, "resolvedAt", dw_now());
    return lifecycle_step(a->ledger, &cycle, incident, "verified", NULL, err) &&
           receipt_write(a, incident, proposals, verification, err) &&
           proposals_lapse(a, dw_json_str(incident, "id"), "its incident was resolved", err);
}

json_t *incident_report_verification(authority *a, const json_t *verification, dw_error *err)
{
    return transact(a, ledger_get(a->ledger, cycle.kind, dw_json_str(verification, "id"), err), verification,
                    record_verification, err);
}

static bool record_dismissal(authority *a, json_t *incident, const json_t *request, dw_error *err)
{
    const char *by = authority_identify_decider(a, request, dw_json_str(incident, "domain"), err);
    dw_json_copy_keys(incident, request, DW_LIST("reason", "expected"));
    return by && lifecycle_step(a->ledger, &cycle, incident, "dismissed", by, err) &&
           proposals_lapse(a, dw_json_str(incident, "id"), "its incident was dismissed", err);
}

json_t *incident_dismiss(authority *a, const json_t *request, dw_error *err)
{
    return transact(a, ledger_get(a->ledger, cycle.kind, dw_json_str(request, "id"), err), request, record_dismissal,
                    err);
}
