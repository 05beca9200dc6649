/* propose_fix: a coding agent's own diff gets the rehearsal that ours get, and waits for the same approval. */
#include "agents/dw-incidents/fix/submitted.h"
#include "agents/dw-incidents/proposals.h"
#include "agents/dw-incidents/tools.h"
#include "libdw/base/digest.h"

enum { MOST_PROPOSALS = 50 };

/* Our own repair of a model says what its rows should be. A revert says only what they were. */
static void add_references(inquiry *q, const json_t *incident, repair *repairs)
{
    bool is_certain = !dw_json_get(finding_facts(incident), "noDiff") && cause_of(incident) != &code_change;
    const repair *ours = is_certain ? finding_repairs(q, incident, &(dw_error){ 0 }) : NULL;
    for (repair *r = repairs; ours && r->model; r++) {
        const repair *own = repair_of(ours, dw_json_str(r->model, "id"));
        r->reference = own && own->wrapper ? own->repaired : NULL;
        r->key = r->key || !own ? r->key : own->key;
    }
}

/* A rehearsal says nothing of a symptom that the diff does not reach. */
static bool check_reach(inquiry *q, const json_t *incident, const json_t *changed, json_t *rehearsal, dw_error *err)
{
    const json_t *downstream = inquiry_downstream(q, changed, err);
    json_t *checks = dw_json_get(rehearsal, "checks");
    bool reaches_some = false;
    dw_json_each(symptom, dw_json_get(incident, "symptoms"))
        reaches_some |= dw_json_find(downstream, "id", dw_json_str(symptom, "asset")) != NULL;
    dw_json_each(damaged, finding_damaged(incident))
        reaches_some |= dw_json_find(downstream, "id", dw_json_str(damaged, "asset")) != NULL;
    if (!reaches_some)
        add_check(checks, "it reaches the fault", json_array_get(downstream, 0), false,
                  "it changes no model that is wrong, or that feeds one");
    json_object_set_new(rehearsal, "passed", json_boolean(all_passed(checks)));
    return downstream;
}

static json_t *changed_by(inquiry *q, const repair *repairs)
{
    json_t *changed = keep(q, json_array());
    for (const repair *r = repairs; r->model; r++)
        json_array_append_new(changed, json_pack("{s:O, s:O*}", "asset", dw_json_get(r->model, "id"), "key", r->key));
    return changed;
}

static json_t *rehearse_submitted(inquiry *q, const json_t *incident, repair *repairs, dw_error *err)
{
    add_references(q, incident, repairs);
    json_t *rehearsal = rehearse(q, repairs, incident, err);
    if (!rehearsal || !check_reach(q, incident, changed_by(q, repairs), rehearsal, err))
        return NULL;
    if (!dw_json_bool(rehearsal, "passed"))
        return dw_fail(err, DW_E_REFUSED, "the diff failed its rehearsal, and was not filed: %s",
                       failures_of(q, dw_json_get(rehearsal, "checks")));
    return rehearsal;
}

static bool add_plan(inquiry *q, const json_t *incident, const repair *repairs, json_t *drafts, dw_error *err)
{
    const json_t *changed = changed_by(q, repairs);
    json_t *plan = run_plan_draft(q, incident, changed, "dbt_diff", err);
    dw_autofree char *target = dw_json_join(keep(q, dw_json_pluck(changed, "asset")), " ");
    dw_json_set_str(plan, "target", target);
    return json_array_append_new(drafts, plan) == 0;
}

json_t *propose_fix(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(inquiry) q = inquiry_begin(call, args);
    const char *diff = dw_json_str(args, "diff");
    /* Filing nothing tells whether the incident takes proposals at all, before any scan is spent on it. */
    const json_t *incident =
        dw_call_conductor(call, "file_proposals", json_pack("{s:O}", "id", dw_json_get(args, "incidentId")), err);
    if (json_array_size(dw_json_get(incident, "proposals")) >= MOST_PROPOSALS)
        return dw_fail(err, DW_E_LIMIT, "the incident has had %d proposals already", MOST_PROPOSALS);
    repair *repairs = incident ? submitted_repairs(&q, diff, err) : NULL;
    json_t *rehearsal = repairs ? rehearse_submitted(&q, incident, repairs, err) : NULL;
    if (!rehearsal && (!incident || err->code != DW_E_UNSUPPORTED))
        return NULL;

    const char *title = rehearsal ? "Apply a submitted diff" : "Apply a submitted diff that was NOT rehearsed";
    const char *lead =
        dw_arena_format(q.arena, "Its author says: %s %s", dw_json_str(args, "reason"),
                        rehearsal ? "" : "Read it closely: dbt runs its Jinja, which can write to the warehouse. ");
    json_t *outcome =
        rehearsal ? rehearsal
                  : keep(&q, json_pack("{s:b, s:o}", "passed", false, "notRehearsed", dw_json_text(err->message)));
    json_t *drafts = keep(&q, json_array()), *draft = diff_proposal(title, lead, diff, outcome, err);
    dw_hex digest = dw_sha256(diff);
    json_object_update_new(draft, DW_JSON({ "target", dw_json_text(digest.text) }, { "submitted", json_true() }));
    if (json_array_append_new(drafts, draft) != 0 || (rehearsal && !add_plan(&q, incident, repairs, drafts, err)))
        return NULL;
    const json_t *after = dw_call_conductor(
        call, "file_proposals", json_pack("{s:O, s:O}", "id", dw_json_get(incident, "id"), "proposals", drafts), err);
    json_t *filed = NULL;
    dw_json_each(proposal, dw_json_get(after, "proposals"))
        filed = dw_json_is(proposal, "target", digest.text) ? proposal : filed;
    return json_incref(filed);
}
