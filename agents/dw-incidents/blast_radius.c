#include "agents/dw-incidents/causes/causes.h"
#include "agents/dw-incidents/diagnosis.h"

/* An orchestrator that is down does not hold up an incident. */
static void add_next_run(inquiry *q, json_t *finding, json_t *entry)
{
    const json_t *job = dw_json_get(entry, "job");
    dw_error err;
    json_t *dag = dw_call_agent(
        q->call, "dw-connectors", "describe_dag",
        json_pack("{s:s, s:s}", "connection", dw_json_str(job, "connection"), "dagId", dw_json_str(job, "id")), &err);
    if (dag)
        json_object_update(entry, dag);
    else
        finding_remark(finding, "The next run of %s is not known: %s.", dw_json_str(job, "id"), err.message);
}

static bool add_reach(inquiry *q, json_t *finding, const char *origin, dw_error *err)
{
    const json_t *asset = inquiry_asset(q, origin, err);
    const json_t *reach = asset ? dw_call_agent(q->call, "dw-context-catalog", "blast_radius_analysis",
                                                json_pack("{s:s}", "assetId", origin), err)
                                : NULL;
    if (!reach)
        return false;
    json_t *radius = dw_json_get(finding, "blastRadius"),
           *entries = keep(q, json_pack("[{s:O, s:O, s:O, s:i}]", "asset", dw_json_get(asset, "id"), "name",
                                        dw_json_get(asset, "name"), "type", dw_json_get(asset, "type"), "depth", 0));
    json_array_extend(entries, dw_json_get(reach, "affected"));
    dw_json_each(entry, entries) {
        if (dw_json_find(radius, "asset", dw_json_str(entry, "asset")))
            continue;
        if (dw_json_get(entry, "job"))
            add_next_run(q, finding, entry);
        json_array_append(radius, entry);
    }
    dw_json_each(warning, dw_json_get(reach, "warnings"))
        finding_remark(finding, "A job may be missing from the blast radius: %s", json_string_value(warning));
    if (dw_json_is(reach, "severity", "critical") && !dw_json_get(finding, "severity"))
        dw_json_set_str(finding, "severity", "critical");
    return true;
}

bool size_finding(inquiry *q, json_t *finding, dw_error *err)
{
    json_object_set_new(finding, "blastRadius", json_array());
    /* With no known cause, the table that alarmed is the first that is known to be wrong. */
    const json_t *origins =
        cause_of(finding) ? finding_damaged(finding) : keep(q, json_pack("[O]", dw_json_get(finding, "cause")));
    dw_json_each(origin, origins) {
        if (add_reach(q, finding, dw_json_str(origin, "asset"), err))
            continue;
        if (dw_is_transient(err))
            return false;
        finding_remark(finding, "Its blast radius is unknown: %s", err->message);
    }
    if (!dw_json_get(finding, "severity"))
        dw_json_set_str(finding, "severity", "high");
    return true;
}
