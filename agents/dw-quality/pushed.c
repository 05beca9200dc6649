/* Points that callers push. Each is judged against earlier points only, by the same detector as the tables. */
#include <math.h>

#include "agents/dw-quality/tools.h"

#define REMEMBERED (7 * DW_WEEK)

static const nature any_metric = { 0 };

static int by_time(const void *a, const void *b)
{
    const json_t *first = *(const json_t *const *)a, *second = *(const json_t *const *)b;
    int64_t gap = dw_json_int(first, "timestamp") - dw_json_int(second, "timestamp");
    gap = gap ? gap : dw_json_int(first, "place") - dw_json_int(second, "place");
    return (gap > 0) - (gap < 0);
}

/* [[point]]: a list for each series. Points without a time keep their order, a millisecond apart, ending now. */
static json_t *group_by_series(const json_t *points)
{
    json_t *groups = json_object();
    int64_t place = 0, now = dw_now(), count = (int64_t)json_array_size(points);
    dw_json_each(pushed, points) {
        dw_json_set_int(pushed, "place", ++place);
        if (!dw_json_get(pushed, "timestamp"))
            dw_json_set_int(pushed, "timestamp", now - count + place);
        const char *source = dw_json_str(pushed, "source");
        dw_autofree char *key = dw_format("%zu %s %s", strlen(source), source, dw_json_str(pushed, "metric"));
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_array_append(json_object_get(groups, key), pushed);
    }
    return groups;
}

static json_t *detection_of(const json_t *pushed, const point *p)
{
    json_t *detection = DW_JSON({ "isAnomaly", json_true() }, { "timestamp", json_integer(p->at) },
                                { "expected", dw_json_number(p->band.expected) },
                                { "low", dw_json_number(p->band.low) }, { "high", dw_json_number(p->band.high) });
    dw_json_copy_keys(detection, pushed, DW_LIST("metric", "source", "value"));
    return detection;
}

static bool judge_series(history *h, const json_t *group, json_t *result, dw_error *err)
{
    size_t count = json_array_size(group);
    dw_autofree const json_t **sorted = dw_alloc(count, sizeof(const json_t *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(group, i);
    qsort((void *)sorted, count, sizeof(const json_t *), by_time);

    const char *source = dw_json_str(sorted[0], "source"), *metric = dw_json_str(sorted[0], "metric");
    dw_auto(series) s = { .kind = &any_metric };
    if (!series_load(h, &s, source, metric, "pushed", NULL, dw_json_int(sorted[0], "timestamp") - REMEMBERED,
                     dw_json_int(sorted[count - 1], "timestamp"), err))
        return false;
    bool learning = true;
    for (size_t i = 0; i < count; i++) {
        const point *p = series_observe(&s, dw_json_int(sorted[i], "timestamp"), dw_json_num(sorted[i], "value"), 0);
        learning = p->verdict == LEARNED;
        if (is_anomaly(p))
            json_array_append_new(dw_json_get(result, "detections"), detection_of(sorted[i], p));
    }
    json_array_append_new(dw_json_get(result, "monitoredMetrics"),
                          json_pack("{s:s, s:s, s:b}", "metric", metric, "source", source, "learning", learning));
    return series_save(h, &s, err);
}

static bool judge_all(const dw_config *config, json_t *groups, json_t *result, dw_error *err)
{
    dw_auto(history) *h = history_open(config, err);
    if (!h || !dw_store_begin(h, err))
        return false;
    bool ok = true;
    for (void *group = json_object_iter(groups); ok && group; group = json_object_iter_next(groups, group))
        ok = judge_series(h, json_object_iter_value(group), result, err);
    return dw_store_end(h, ok, err);
}

json_t *judge_points(dw_call *call, const json_t *args, dw_error *err)
{
    const json_t *points = dw_json_get(args, "dataPoints");
    json_auto_t *groups = group_by_series(points);
    json_auto_t *result = DW_JSON({ "recorded", json_integer((json_int_t)json_array_size(points)) },
                                  { "anomaliesDetected", json_integer(0) }, { "detections", json_array() },
                                  { "monitoredMetrics", json_array() });
    if (!judge_all(call->config, groups, result, err))
        return NULL;
    size_t anomalies = json_array_size(dw_json_get(result, "detections"));
    dw_json_set_int(result, "anomaliesDetected", (int64_t)anomalies);
    /* Only a nudge: if it is lost, the symptoms wait in the history for the next pass. */
    if (anomalies)
        dw_call_conductor(call, "symptoms_waiting", NULL, &(dw_error){ 0 });
    return dw_take(result);
}
