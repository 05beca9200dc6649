/* One pass of one monitor: measure its tables, and judge what is new or has changed. */
#include <math.h>

#include "agents/dw-quality/measure.h"
#include "agents/dw-quality/tools.h"
#include "libdw/dbt/asset.h"

/* At first sight only the newest buckets are judged: nobody is paged for last month. */
enum { JUDGED_AT_FIRST_SIGHT = 3, LATE_BUCKETS = 3 };
/* A bucket with this share of repeated keys would teach the wrong baseline. */
#define TAINTED_SHARE 0.05

static const struct {
    const char *prefix;
    nature kind;
} natures[] = {
    { ROW_COUNT, { .least_change = 10, .busy_from = 20, .needs_week = true } },
    { DUPLICATE_KEYS, { .must_be_zero = true } },
    { NULL_RATE, { .least_change = 0.25, .only_rises_harm = true, .needs_week = true } },
    { "", { .needs_week = true } },
};

typedef struct pass {
    dw_call *call;
    const json_t *monitor, *asset, *buckets;
    int64_t at, bucket;
    int64_t from, settled; /* the buckets in [from, settled) are judged */
    bool learning, anomalous;
} pass;

const nature *nature_of(const json_t *monitor, const char *metric)
{
    size_t i = dw_json_get(dw_json_get(monitor, "metrics"), metric) ? DW_COUNT(natures) - 1 : 0;
    while (!dw_starts_with(metric, natures[i].prefix))
        i++;
    return &natures[i].kind;
}

/* Everything that a metric's values depend on. */
static char *definition_of(const pass *p, const char *metric)
{
    const json_t *own = dw_equal(metric, DUPLICATE_KEYS) ? dw_json_get(p->monitor, "key")
                                                         : dw_json_get(dw_json_get(p->monitor, "metrics"), metric);
    json_auto_t *parts = json_pack("[O?, I, O, O?]", dw_json_get(p->monitor, "time_column"), (json_int_t)p->bucket,
                                   dw_config_get(p->call->config, "timezone"), own);
    return dw_json_dump(parts, 0);
}

int64_t final_before(const json_t *monitor, int64_t at)
{
    return at - DW_MAX(LATE_BUCKETS * dw_json_int(monitor, "bucket"), DW_DAY);
}

int64_t window_start(const json_t *monitor, int64_t at)
{
    int64_t bucket = dw_json_int(monitor, "bucket");
    return dw_bucket_start(at - dw_json_int(monitor, "settle") - (bucket < DW_DAY ? 5 : 13) * DW_WEEK, bucket);
}

static void observe(pass *p, series *s, int64_t at, double value)
{
    p->anomalous |= is_anomaly(series_observe(s, at, value, final_before(p->monitor, p->at)));
}

/* Repeats need neither a history nor a settled bucket. */
static void judge_repeats(pass *p, series *s)
{
    for (size_t i = 0; i < s->count; i++)
        if (!values_at(p->buckets, s->points[i].at))
            observe(p, s, s->points[i].at, 0);
    dw_json_each(bucket, p->buckets)
        observe(p, s, dw_json_int(bucket, "at"), dw_json_num(dw_json_get(bucket, "values"), DUPLICATE_KEYS));
}

static void judge_bucket(pass *p, series *s, const char *metric, int64_t at, const json_t *values)
{
    bool tainted = dw_json_num(values, DUPLICATE_KEYS) > TAINTED_SHARE * dw_json_num(values, ROW_COUNT);
    /* An empty bucket has zero rows, but no sum and no rate. */
    if ((dw_json_get(values, metric) || dw_equal(metric, ROW_COUNT)) && (!tainted || series_has(s, at)))
        observe(p, s, at, dw_json_num(values, metric));
}

/* The table's oldest bucket is left out: it is partial, and may be shrinking under a retention rule. */
static int64_t first_whole_bucket(const pass *p)
{
    const json_t *oldest = json_array_get(p->buckets, 0);
    return !oldest                     ? p->settled
           : dw_json_int(oldest, "at") ? dw_bucket_next(dw_json_int(oldest, "at"), p->bucket)
                                       : p->from;
}

static void judge_buckets(pass *p, series *s, const char *metric)
{
    int64_t at = first_whole_bucket(p);
    if (s->judged_through)
        at = DW_MAX(p->from,
                    DW_MIN(at, dw_bucket_next(s->judged_through, p->bucket))); /* even of a table that was emptied */
    else
        s->judged_through = p->settled - JUDGED_AT_FIRST_SIGHT * p->bucket - p->bucket / 2;
    for (; at < p->settled; at = dw_bucket_next(at, p->bucket))
        judge_bucket(p, s, metric, at, values_at(p->buckets, at));
    s->judged_through = s->count ? DW_MAX(s->judged_through, s->points[s->count - 1].at) : 0;
}

static bool judge_metric(pass *p, history *h, const char *metric, dw_error *err)
{
    dw_auto(series) s = { .kind = nature_of(p->monitor, metric) };
    dw_autofree char *definition = definition_of(p, metric);
    if (!series_load(h, &s, dw_json_str(p->asset, "id"), metric, definition, p->monitor,
                     s.kind->must_be_zero ? 0 : p->from, p->at, err))
        return false;
    if (s.kind->must_be_zero)
        judge_repeats(p, &s);
    else if (dw_json_get(p->monitor, "time_column"))
        judge_buckets(p, &s, metric);
    else
        judge_bucket(p, &s, metric, dw_bucket_start(p->at, p->bucket), values_at(p->buckets, 0));
    if (dw_equal(metric, ROW_COUNT))
        p->learning =
            !s.count || isnan(detector_expect(s.points, s.count - 1, s.points[s.count - 1].wall, s.kind).expected);
    return series_save(h, &s, err);
}

static bool judge_metrics(pass *p, dw_error *err)
{
    json_auto_t *metrics = json_pack("{s:n}", ROW_COUNT);
    dw_json_each(bucket, p->buckets)
        json_object_update(metrics, dw_json_get(bucket, "values"));
    dw_auto(history) *h = history_open(p->call->config, err);
    if (!h || !dw_store_begin(h, err))
        return false;
    bool ok = true;
    for (void *metric = json_object_iter(metrics); ok && metric; metric = json_object_iter_next(metrics, metric))
        ok = judge_metric(p, h, json_object_iter_key(metric), err);
    return dw_store_end(h, ok, err);
}

static json_t *check_asset(dw_call *call, dw_warehouse *warehouse, const json_t *asset, const json_t *args,
                           dw_error *err)
{
    pass p = { call, dw_json_get(args, "monitor"), asset, .at = dw_json_int(args, "at") };
    p.bucket = dw_json_int(p.monitor, "bucket");
    p.settled = dw_bucket_start(p.at - dw_json_int(p.monitor, "settle"), p.bucket);
    p.from = window_start(p.monitor, p.at);

    dw_auto(dw_arena) scratch = { 0 };
    const json_t *table = table_of(call, warehouse, asset, err);
    p.buckets = table ? measure(&(scan){ warehouse, table, p.monitor, NULL, p.from, p.at }, &scratch, err) : NULL;
    if (!p.buckets || !judge_metrics(&p, err))
        return NULL;
    bool stale = dw_json_get(p.monitor, "time_column") && json_array_size(p.buckets) == 1 && values_at(p.buckets, 0);
    const char *status = p.anomalous                            ? "anomalous"
                         : stale || !json_array_size(p.buckets) ? "no_data"
                         : p.learning                           ? "learning"
                                                                : "ok";
    return json_pack("{s:s, s:s, s:s}", "asset", dw_json_str(asset, "id"), "name", dw_json_str(asset, "name"), "status",
                     status);
}

json_t *check_monitor(dw_call *call, const json_t *args, dw_error *err)
{
    const json_t *selected =
        dw_call_agent(call, "dw-context-catalog", "select_assets",
                      json_pack("{s:O?}", "selector", dw_json_get(dw_json_get(args, "monitor"), "table")), err);
    dw_auto(dw_warehouse) *warehouse = selected ? dw_warehouse_open(call->config, NULL, &call->watch, err) : NULL;
    if (!warehouse)
        return NULL;
    const json_t *assets = dw_json_get(selected, "assets");
    json_t *checked = json_array(), *unchecked = json_array();
    dw_json_each(asset, assets) {
        if (json_array_size(assets) > 1 && dw_asset_is_ephemeral(asset))
            continue;
        if (json_array_append_new(checked, check_asset(call, warehouse, asset, args, err)) != 0)
            json_array_append_new(unchecked, json_pack("{s:s, s:o}", "subject", dw_json_str(asset, "name"), "reason",
                                                       dw_json_text(err->message)));
    }
    return json_pack("{s:o, s:o}", "checked", checked, "unchecked", unchecked);
}
