/* Whether symptoms are gone: in their table as it is now, or in a query that stands in for it during a rehearsal.
 * Nothing is stored. */
#include <math.h>

#include "agents/dw-quality/measure.h"
#include "agents/dw-quality/tools.h"

typedef struct recheck {
    dw_call *call;
    const json_t *args;
    int64_t at;
    dw_warehouse *warehouse;
    json_t *scans; /* by asset and monitor, since one scan serves all of their symptoms */
    json_t *checks;
} recheck;

static void recheck_cleanup(recheck *r)
{
    dw_warehouse_cleanup(&r->warehouse);
}

/* `mended` is the share of the symptom that is gone. */
static bool add_outcome(recheck *r, const json_t *symptom, bool passed, double mended, json_t *detail)
{
    json_t *check = DW_JSON({ "check", dw_json_format("%s is back in range", dw_json_str(symptom, "metric")) },
                            { "passed", json_boolean(passed) }, { "mended", json_real(mended) }, { "detail", detail });
    dw_json_copy_keys(check, symptom, DW_LIST("asset", "series", "kind", "from"));
    return json_array_append_new(r->checks, check) == 0;
}

/* A `subject` is a symptom, or anything else with its series, asset, metric and monitor. */
static bool load(const recheck *r, const json_t *subject, int64_t from, int64_t to, series *s, dw_error *err)
{
    *s = (series){ dw_json_int(subject, "series"),
                   .kind = nature_of(dw_json_get(subject, "monitor"), dw_json_str_or(subject, "metric", "")) };
    dw_auto(history) *h = history_open(r->call->config, err);
    return h && series_load_points(h, s, from, to, err);
}

/* A past value that was pushed, or measured of a whole table, cannot be measured again; the newest must be normal. */
static bool recheck_newest(recheck *r, const json_t *symptom, dw_error *err)
{
    dw_auto(series) s = { 0 };
    if (!load(r, symptom, dw_json_int(symptom, "from"), INT64_MAX, &s, err))
        return false;
    bool normal = s.count && s.points[s.count - 1].verdict == NORMAL;
    return add_outcome(r, symptom, normal, normal,
                       dw_json_format("the newest %s of %s is %s, which is %snormal", dw_json_str(symptom, "metric"),
                                      dw_json_str(symptom, "asset"),
                                      dw_figure(s.count ? s.points[s.count - 1].value : NAN).text,
                                      normal ? "" : "not "));
}

/* A symptom may have outlived the window that its monitor watches. */
static int64_t earliest_bucket(const recheck *r, const json_t *monitor)
{
    int64_t earliest = window_start(monitor, r->at);
    dw_json_each(symptom, dw_json_get(r->args, "symptoms"))
        if (json_equal(dw_json_get(symptom, "monitor"), monitor) && dw_json_int(symptom, "from"))
            earliest = DW_MIN(earliest, dw_json_int(symptom, "from"));
    return earliest;
}

/* Returns {name, buckets}. */
static const json_t *scan_for(recheck *r, const json_t *subject, dw_error *err)
{
    const char *id = dw_json_str(subject, "asset");
    const json_t *monitor = dw_json_get(subject, "monitor");
    dw_autofree char *settings = dw_json_dump(monitor, JSON_SORT_KEYS);
    dw_autofree char *key = dw_format("%s %s", id, settings);
    if (json_object_get(r->scans, key))
        return json_object_get(r->scans, key);
    if (!r->warehouse && !(r->warehouse = dw_warehouse_open(r->call->config, NULL, &r->call->watch, err)))
        return NULL;
    const json_t *asset =
        dw_call_agent(r->call, "dw-context-catalog", "describe_asset", json_pack("{s:s}", "assetId", id), err);
    const json_t *table = asset ? table_of(r->call, r->warehouse, asset, err) : NULL;
    const scan s = {
        r->warehouse, table, monitor, dw_json_str(dw_json_get(r->args, "instead"), id), earliest_bucket(r, monitor),
        r->at
    };
    json_t *buckets = table ? measure(&s, &r->call->arena, err) : NULL;
    if (buckets)
        json_object_set_new(r->scans, key,
                            json_pack("{s:s, s:O}", "name", dw_json_str(asset, "name"), "buckets", buckets));
    return json_object_get(r->scans, key);
}

static double value_in(const json_t *scanned, const json_t *subject, const point *p)
{
    return dw_json_num(values_at(dw_json_get(scanned, "buckets"), p->at), dw_json_str(subject, "metric"));
}

static bool recheck_repeats(recheck *r, const json_t *symptom, const json_t *scanned)
{
    double rows = 0, repeats = 0, before = dw_json_num(symptom, "value");
    dw_json_each(bucket, dw_json_get(scanned, "buckets")) {
        rows += dw_json_num(dw_json_get(bucket, "values"), ROW_COUNT);
        repeats += dw_json_num(dw_json_get(bucket, "values"), DUPLICATE_KEYS);
    }
    /* `allowed` are the repeats that the cause of the incident has nothing to do with. */
    double left = fmax(repeats - dw_json_num(symptom, "allowed"), 0);
    return add_outcome(r, symptom, rows > 0 && left == 0, 1 - left / fmax(before, fmax(left, 1)),
                       dw_json_format("the monitor of %s finds %s repeated keys in %s rows",
                                      dw_json_str(scanned, "name"), dw_figure(repeats).text, dw_figure(rows).text));
}

static bool recheck_buckets(recheck *r, const json_t *symptom, const json_t *scanned, dw_error *err)
{
    dw_auto(series) s = { 0 };
    if (!load(r, symptom, dw_json_int(symptom, "from"), dw_json_int(symptom, "to"), &s, err))
        return false;
    size_t right = 0, anomalous = 0, mended = 0;
    for (const point *p = s.points; p < s.points + s.count; p++) {
        double value = value_in(scanned, symptom, p);
        /* A bucket that was never judged has no band; it need only not have been emptied. */
        bool holds = isnan(p->band.expected) ? value != 0 || p->value == 0 : band_holds(p->band, value);
        right += holds;
        anomalous += is_anomaly(p);
        mended += is_anomaly(p) && holds;
    }
    bool has_rows = json_array_size(dw_json_get(scanned, "buckets"));
    return add_outcome(r, symptom, has_rows && right == s.count, anomalous ? (double)mended / (double)anomalous : 1,
                       dw_json_format("%s of %s is in its expected range in %zu of %zu affected buckets%s",
                                      dw_json_str(symptom, "metric"), dw_json_str(scanned, "name"), right, s.count,
                                      has_rows ? "" : ", and the table is empty"));
}

static bool recheck_symptom(recheck *r, const json_t *symptom, dw_error *err)
{
    bool repeated = dw_json_is(symptom, "kind", verdict_name(REPEATED));
    if (!repeated && !dw_json_get(dw_json_get(symptom, "monitor"), "time_column"))
        return dw_json_get(r->args, "instead") || recheck_newest(r, symptom, err);
    const json_t *scanned = scan_for(r, symptom, err);
    return scanned && (repeated ? recheck_repeats(r, symptom, scanned) : recheck_buckets(r, symptom, scanned, err));
}

/* A fix must not spoil buckets that never alarmed. Some may have been learned while they were already inflated, so a
 * fall by that factor is allowed. What lies before the table's oldest row may have been shed on purpose. */
static bool check_history(recheck *r, const json_t *subject, dw_error *err)
{
    const json_t *monitor = dw_json_get(subject, "monitor"), *scanned = scan_for(r, subject, err);
    int64_t oldest = dw_json_int(json_array_get(dw_json_get(scanned, "buckets"), 0), "at");
    dw_auto(series) s = { 0 };
    if (!scanned ||
        !load(r, subject, DW_MAX(oldest + 1, earliest_bucket(r, monitor)), final_before(monitor, r->at) - 1, &s, err))
        return false;
    size_t spoiled = 0;
    for (const point *p = s.points; p < s.points + s.count; p++) {
        band was = series_band_when_final(&s, p);
        was.low = fmin(was.low, was.low / dw_json_num(r->args, "inflation"));
        was.high = fmax(was.high, was.high / dw_json_num(r->args, "inflation"));
        spoiled += p->verdict != OUTLIER && !band_holds(was, value_in(scanned, subject, p));
    }
    if (s.count)
        json_array_append_new(
            r->checks,
            DW_JSON({ "check", dw_json_text("history is intact") },
                    { "asset", json_incref(dw_json_get(subject, "asset")) }, { "passed", json_boolean(!spoiled) },
                    { "detail", dw_json_format("%s of %s is as it should be in %zu of %zu older buckets",
                                               dw_json_str(subject, "metric"), dw_json_str(scanned, "name"),
                                               s.count - spoiled, s.count) }));
    return true;
}

static json_t *series_of(const recheck *r, const char *asset, dw_error *err)
{
    dw_auto(history) *h = history_open(r->call->config, err);
    const char *sql = "select id as series, asset, metric, monitor from series where asset = ? and monitor is not null "
                      "and metric <> '" DUPLICATE_KEYS "' and metric not glob '" NULL_RATE "*'";
    return h ? dw_arena_json(&r->call->arena, dw_store_rows(h, sql, DW_VALUES(DW_TEXT(asset)), err)) : NULL;
}

static bool check_histories(recheck *r, const char *asset, dw_error *err)
{
    const json_t *subjects = series_of(r, asset, err);
    dw_json_each(subject, subjects) {
        json_auto_t *stored = json_loads(dw_json_str(subject, "monitor"), 0, NULL);
        /* The series of a monitor that has since been changed or removed are out of date. */
        dw_json_each(monitor, dw_config_get(r->call->config, "monitors")) {
            if (!json_equal(monitor, stored) || !dw_json_get(monitor, "time_column"))
                continue;
            json_object_set(subject, "monitor", stored);
            if (!check_history(r, subject, err))
                return false;
            break;
        }
    }
    return subjects;
}

json_t *recheck_symptoms(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(recheck) r = { call, args, dw_json_int(args, "at"), .scans = dw_arena_json(&call->arena, json_object()),
                           .checks = dw_arena_json(&call->arena, json_array()) };
    dw_json_each(symptom, dw_json_get(args, "symptoms"))
        if (!recheck_symptom(&r, symptom, err))
            return NULL;
    dw_json_each(asset, dw_json_get(args, "rebuilt"))
        if (!check_histories(&r, json_string_value(asset), err))
            return NULL;
    return json_pack("{s:O}", "checks", r.checks);
}
