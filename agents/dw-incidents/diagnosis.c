#include "agents/dw-incidents/diagnosis.h"

#include "agents/dw-incidents/proposals.h"

#define LEAST_SHARE_MENDED 0.5

typedef struct diagnosis {
    inquiry *q;
    const json_t *unresolved; /* the incidents that are open already */
    json_t *findings;
} diagnosis;

/* A rebuild in the middle of a fix restates history. That is no incident of its own: the open one does not resolve
 * until the history is right. */
static bool is_part_of_a_fix(const diagnosis *d, const json_t *symptom)
{
    dw_json_each(incident, d->unresolved)
        if (cause_of(incident) &&
            (dw_json_is(symptom, "kind", "restated") || dw_json_is(symptom, "kind", "repeated")) &&
            dw_json_find(dw_json_get(incident, "blastRadius"), "asset", dw_json_str(symptom, "asset")))
            return true;
    return false;
}

static void add_symptom(diagnosis *d, json_t *finding, json_t *symptom)
{
    if (!json_array_size(dw_json_get(finding, "symptoms")))
        json_array_append(d->findings, finding);
    json_array_append(dw_json_get(finding, "symptoms"), symptom);
}

static json_t *unknown_cause(inquiry *q, const json_t *symptom, json_t *ruled_out)
{
    json_t *finding = finding_new(q, "unknown", dw_json_str(symptom, "asset"));
    json_t *explanation = dw_json_get(finding, "cause");
    json_auto_t *tried = json_array();
    for (const cause *const *c = causes; *c; c++)
        dw_json_add(tried, (*c)->kind);
    dw_autofree char *kinds = dw_json_join(tried, ", ");
    json_object_set_new(explanation, "summary",
                        dw_json_format("No known cause fits (tried: %s). Look at the table's inputs; if the "
                                       "change is real, dismiss the incident.",
                                       kinds));
    json_object_set(explanation, "evidence", ruled_out);
    json_object_set(finding, "title", dw_json_get(symptom, "summary"));
    dw_json_set_str(finding, "severity", "medium");
    return finding;
}

/* A wrong cause is worse than none. */
static void leave_unexplained(diagnosis *d, json_t *symptom, json_t *ruled_out)
{
    const char *asset = dw_json_str(symptom, "asset");
    if (is_part_of_a_fix(d, symptom))
        return;
    if (!recall(d->q, "unknown", asset))
        remember(d->q, "unknown", asset, unknown_cause(d->q, symptom, ruled_out));
    add_symptom(d, recall(d->q, "unknown", asset), symptom);
}

/* A pushed point names its asset as its sender likes, and may name one that nobody knows. */
static json_t *with_asset_id(inquiry *q, json_t *symptom, dw_error *err)
{
    const json_t *asset = inquiry_asset(q, dw_json_str(symptom, "asset"), err);
    json_t *copy = asset || !dw_is_transient(err) ? keep(q, json_copy(symptom)) : NULL;
    json_object_set(copy, "asset", dw_json_get(asset, "id"));
    return copy;
}

static bool assign(diagnosis *d, json_t *written, dw_error *err)
{
    json_t *symptom = with_asset_id(d->q, written, err);
    if (!symptom)
        return false;
    json_t *ruled_out = keep(d->q, json_array()), *finding = json_null();
    for (const cause *const *c = causes; *c && !json_is_object(finding); c++) {
        finding = (*c)->examine(d->q, symptom, ruled_out, err);
        if (!finding && dw_is_transient(err))
            return false;
        if (!finding)
            add_evidence(ruled_out, NULL, json_null(), "%s could not be tested: %s", (*c)->kind, err->message);
    }
    if (json_is_object(finding))
        add_symptom(d, finding, symptom);
    else
        leave_unexplained(d, symptom, ruled_out);
    return true;
}

static bool persists(const json_t *symptom, const json_t *checks)
{
    dw_json_each(check, checks)
        if (dw_json_int(check, "series") == dw_json_int(symptom, "series") &&
            dw_json_int(check, "from") == dw_json_int(symptom, "from") &&
            dw_json_is(check, "kind", dw_json_str(symptom, "kind")))
            return dw_json_num(check, "mended") < LEAST_SHARE_MENDED;
    return false;
}

/* A fault upstream is a symptom's cause only if taking the fault away takes the symptom away. Where the SQL cannot be
 * run so, the cause's own evidence stands. */
static bool confirm(diagnosis *d, json_t *finding, dw_error *err)
{
    json_t *symptoms = dw_json_get(finding, "symptoms");
    if (!json_array_size(finding_damaged(finding)))
        return true;
    const repair *repairs = finding_repairs(d->q, finding, err);
    json_t *queries = repairs ? stage_repairs(d->q, repairs, finding, err) : NULL;
    const json_t *checks = queries ? stage_recheck(d->q, queries, symptoms, err) : NULL;
    if (!checks)
        return !dw_is_transient(err) || err->code == DW_E_TIMEOUT;
    for (size_t i = json_array_size(symptoms); i-- > 0;) {
        if (!persists(json_array_get(symptoms, i), checks))
            continue;
        json_t *ruled_out = keep(d->q, json_array());
        finding_rule_out(finding, ruled_out);
        leave_unexplained(d, json_array_get(symptoms, i), ruled_out);
        json_array_remove(symptoms, i);
    }
    return true;
}

/* A model that was damaged stays so until the incident is verified, even if it looks right by now: what was built
 * from it may not be. */
static void keep_known_damage(const diagnosis *d, json_t *finding)
{
    const json_t *explanation = dw_json_get(finding, "cause");
    dw_json_each(incident, d->unresolved) {
        const json_t *known = dw_json_get(incident, "cause");
        if (!dw_json_is(known, "kind", dw_json_str(explanation, "kind")) ||
            !dw_json_is(known, "asset", dw_json_str(explanation, "asset")))
            continue;
        json_t *damaged = json_copy(finding_damaged(incident));
        dw_json_each(entry, finding_damaged(finding))
            if (!dw_json_find(damaged, "asset", dw_json_str(entry, "asset")))
                json_array_append(damaged, entry);
        if (!json_array_size(finding_damaged(finding)) && json_array_size(damaged))
            dw_json_copy_keys(finding, incident, DW_LIST("title", "severity", "cause"));
        json_object_set_new(dw_json_get(finding, "facts"), "damaged", damaged);
        return;
    }
}

/* The incident opens first, since the rehearsal can take a while, and a domain below L2 needs none. */
static json_t *report(const diagnosis *d, json_t *finding, dw_error *err)
{
    inquiry *q = d->q;
    keep_known_damage(d, finding);
    json_t *incident =
        size_finding(q, finding, err) ? dw_call_conductor(q->call, "report_finding", json_incref(finding), err) : NULL;
    if (!dw_json_bool(incident, "takesProposals"))
        return incident;
    dw_json_copy_keys(finding, incident, DW_LIST("symptoms"));
    json_t *drafts = proposals_draft(q, finding, dw_json_get(incident, "proposals"), err);
    if (!drafts)
        return NULL;
    json_object_set(finding, "proposals", drafts);
    return dw_call_conductor(q->call, "report_finding", json_incref(finding), err);
}

json_t *diagnose(inquiry *q, const json_t *symptoms, dw_error *err)
{
    const json_t *listed = dw_call_conductor(q->call, "incidents", json_pack("{s:b}", "unresolved", true), err);
    diagnosis d = { q, dw_json_get(listed, "incidents"), keep(q, json_array()) };
    if (!listed)
        return NULL;
    dw_json_each(symptom, symptoms)
        if (!assign(&d, symptom, err))
            return NULL;
    json_t *incidents = keep(q, json_array());
    dw_json_each(finding, d.findings)
        if (!confirm(&d, finding, err))
            return NULL;
    dw_json_each(finding, d.findings)
        if (json_array_size(dw_json_get(finding, "symptoms")) &&
            json_array_append(incidents, report(&d, finding, err)) != 0)
            return NULL;
    return incidents;
}
