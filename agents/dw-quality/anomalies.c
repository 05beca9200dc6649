/* get_anomalies: the history's symptoms, as a person or a coding agent asks for them. */
#include <math.h>

#include "agents/dw-quality/series.h"

const dw_arg get_anomalies_args[] = {
    { "datasetId", DW_STRING, "A dbt name, a unique_id, schema.table, or the source of pushed points; all by default.",
      .min = 1 },
    { "severity", DW_STRING, "Only those of this severity.", .choices = DW_LIST("critical", "warning", "info") },
    { "fromTimestamp", DW_NUMBER, "Only points from this time on, in epoch milliseconds.", .max = 1e15, .dflt = "0" },
    { "limit", DW_INTEGER, "How many to list, newest first.", .min = 1, .max = 1000, .dflt = "50" },
    { "deduplicatedOnly", DW_BOOLEAN, "One entry for each episode; if false, one for each point.", .dflt = "true" },
    { 0 },
};

/* A limit has the severity that it was given. Otherwise a value that has vanished or doubled is critical. */
static const char *severity_of(const json_t *symptom)
{
    double expected = dw_json_num(symptom, "expected"), miss = fabs(dw_json_num(symptom, "value") - expected);
    if (dw_json_is(symptom, "standing", "accepted"))
        return "info";
    return dw_json_str_or(dw_json_get(symptom, "limit"), "severity", miss >= fabs(expected) ? "critical" : "warning");
}

static json_t *anomaly_of(const json_t *symptom)
{
    json_t *anomaly = DW_JSON({ "datasetId", json_incref(dw_json_get(symptom, "asset")) },
                              { "severity", json_string(severity_of(symptom)) },
                              { "timestamp", json_incref(dw_json_get(symptom, "from")) });
    dw_json_copy_keys(anomaly, symptom,
                      DW_LIST("metric", "segment", "input", "kind", "from", "to", "buckets", "value", "expected",
                              "limit", "standing", "summary"));
    return anomaly;
}

json_t *get_anomalies(dw_call *call, const json_t *args, dw_error *err)
{
    const char *asset = dw_json_str(args, "datasetId"), *severity = dw_json_str(args, "severity");
    if (asset && !(asset = dataset_named(call, asset, err)))
        return NULL;
    dw_auto(history) *h = history_open(call->config, err);
    int64_t since = (int64_t)dw_json_num(args, "fromTimestamp"), total = 0, actionable = 0;
    json_auto_t *symptoms = h ? symptoms_since(h, asset, since, dw_json_bool(args, "deduplicatedOnly"), err) : NULL;
    if (!symptoms)
        return NULL;
    json_t *listed = json_array();
    dw_json_each(symptom, symptoms) {
        if (severity && !dw_equal(severity, severity_of(symptom)))
            continue;
        actionable += !dw_equal(severity_of(symptom), "info");
        if (++total <= dw_json_int(args, "limit"))
            json_array_append_new(listed, anomaly_of(symptom));
    }
    return DW_JSON({ "totalAnomalies", json_integer(total) }, { "actionableAnomalies", json_integer(actionable) },
                   { "anomalies", listed });
}
