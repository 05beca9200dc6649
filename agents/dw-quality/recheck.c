/* Whether symptoms are gone: in their table as it is now, or in a query that stands in for it during a rehearsal.
 * Nothing is stored. */
#include "agents/dw-quality/measure.h"
#include "agents/dw-quality/tools.h"

typedef struct recheck {
    dw_call *call;
    const json_t *args;
    dw_warehouse *warehouse;
    json_t *scans; /* by asset and monitor, since one scan serves all of their symptoms */
} recheck;

static json_t *outcome(const json_t *symptom, bool passed, json_t *detail)
{
    return json_pack("{s:o, s:O, s:b, s:o}", "check",
                     dw_json_format("%s is back in range", dw_json_str(symptom, "metric")), "asset",
                     dw_json_get(symptom, "asset"), "passed", passed, "detail", detail);
}

static json_t *stored_points(const recheck *r, const char *sql, const dw_value *values, dw_error *err)
{
    dw_auto(history) *h = history_open(r->call->config, err);
    return h ? dw_arena_json(&r->call->arena, dw_store_rows(h, sql, values, err)) : NULL;
}

/* A past value that was pushed, or measured of a whole table, cannot be measured again; the newest must be normal. */
static json_t *recheck_newest(const recheck *r, const json_t *symptom, dw_error *err)
{
    const json_t *points = stored_points(r, "select * from points where series = ? order by at desc limit 1",
                                         DW_VALUES(DW_INT(dw_json_int(symptom, "series"))), err);
    if (!points)
        return NULL;
    const json_t *newest = json_array_get(points, 0);
    bool normal = dw_json_is(newest, "verdict", verdict_name(NORMAL));
    return outcome(symptom, normal,
                   dw_json_format("the newest %s of %s is %s, %s", dw_json_str(symptom, "metric"),
                                  dw_json_str(symptom, "asset"), dw_figure(dw_json_num(newest, "value")).text,
                                  normal ? "which is normal" : "which is not normal"));
}

static int64_t earliest_bucket(const recheck *r, const json_t *symptom)
{
    int64_t earliest = dw_json_int(r->args, "at");
    dw_json_each(other, dw_json_get(r->args, "symptoms"))
        if (json_equal(dw_json_get(other, "monitor"), dw_json_get(symptom, "monitor")) &&
            !dw_json_is(other, "kind", verdict_name(REPEATED)))
            earliest = DW_MIN(earliest, dw_json_int(other, "from"));
    return earliest;
}

/* Returns {name, buckets}. */
static const json_t *scan_for(recheck *r, const json_t *symptom, dw_error *err)
{
    const char *id = dw_json_str(symptom, "asset");
    dw_autofree char *settings = dw_json_dump(dw_json_get(symptom, "monitor"), JSON_SORT_KEYS);
    dw_autofree char *key = dw_format("%s %s", id, settings);
    if (json_object_get(r->scans, key))
        return json_object_get(r->scans, key);
    if (!r->warehouse && !(r->warehouse = dw_warehouse_open(r->call->config, NULL, &r->call->watch, err)))
        return NULL;
    const json_t *asset =
        dw_call_agent(r->call, "dw-context-catalog", "describe_asset", json_pack("{s:s}", "assetId", id), err);
    const json_t *table = asset ? table_of(r->call, r->warehouse, asset, err) : NULL;
    const scan s = { r->warehouse,
                     table,
                     dw_json_get(symptom, "monitor"),
                     dw_json_str(dw_json_get(r->args, "instead"), id),
                     earliest_bucket(r, symptom),
                     dw_json_int(r->args, "at") };
    json_t *buckets = table ? measure(&s, &r->call->arena, err) : NULL;
    if (buckets)
        json_object_set_new(r->scans, key,
                            json_pack("{s:s, s:O}", "name", dw_json_str(asset, "name"), "buckets", buckets));
    return json_object_get(r->scans, key);
}

static json_t *recheck_repeats(const json_t *symptom, const json_t *scanned)
{
    double rows = 0, repeats = 0;
    dw_json_each(bucket, dw_json_get(scanned, "buckets")) {
        rows += dw_json_num(dw_json_get(bucket, "values"), ROW_COUNT);
        repeats += dw_json_num(dw_json_get(bucket, "values"), DUPLICATE_KEYS);
    }
    return outcome(symptom, rows > 0 && repeats == 0,
                   dw_json_format("the monitor of %s finds %s repeated keys in %s rows", dw_json_str(scanned, "name"),
                                  dw_figure(repeats).text, dw_figure(rows).text));
}

static json_t *recheck_buckets(const recheck *r, const json_t *symptom, const json_t *scanned, dw_error *err)
{
    const char *metric = dw_json_str(symptom, "metric");
    const json_t *points =
        stored_points(r, "select * from points where series = ? and at between ? and ?",
                      DW_VALUES(DW_INT(dw_json_int(symptom, "series")), DW_INT(dw_json_int(symptom, "from")),
                                DW_INT(dw_json_int(symptom, "to"))),
                      err);
    if (!points)
        return NULL;
    size_t right = 0, count = json_array_size(points);
    dw_json_each(stored, points) {
        const json_t *values = values_at(dw_json_get(scanned, "buckets"), dw_json_int(stored, "at"));
        band b = { 0, dw_json_num(stored, "low"), dw_json_num(stored, "high") };
        /* A bucket that was never judged has no band; it need only not have lost its rows. */
        right += dw_json_get(stored, "expected") ? band_holds(b, dw_json_num(values, metric))
                                                 : values || dw_json_num(stored, "value") == 0;
    }
    bool has_rows = json_array_size(dw_json_get(scanned, "buckets"));
    return outcome(symptom, has_rows && right == count,
                   dw_json_format("%s of %s is in its expected range in %zu of %zu affected buckets%s", metric,
                                  dw_json_str(scanned, "name"), right, count,
                                  has_rows ? "" : ", and the table is empty"));
}

static json_t *recheck_one(recheck *r, const json_t *symptom, dw_error *err)
{
    bool repeated = dw_json_is(symptom, "kind", verdict_name(REPEATED));
    if (!repeated && !dw_json_get(dw_json_get(symptom, "monitor"), "time_column"))
        return dw_json_get(r->args, "instead") ? json_null() : recheck_newest(r, symptom, err);
    const json_t *scanned = scan_for(r, symptom, err);
    if (!scanned)
        return NULL;
    return repeated ? recheck_repeats(symptom, scanned) : recheck_buckets(r, symptom, scanned, err);
}

json_t *recheck_symptoms(dw_call *call, const json_t *args, dw_error *err)
{
    recheck r = { call, args, .scans = dw_arena_json(&call->arena, json_object()) };
    json_auto_t *checks = json_array();
    bool ok = true;
    dw_json_each(symptom, dw_json_get(args, "symptoms")) {
        json_auto_t *check = recheck_one(&r, symptom, err);
        if (!(ok = check))
            break;
        if (json_is_object(check))
            json_array_append(checks, check);
    }
    dw_warehouse_cleanup(&r.warehouse);
    return ok ? json_pack("{s:O}", "checks", checks) : NULL;
}
