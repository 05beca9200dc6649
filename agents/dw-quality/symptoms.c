/* Anomalies on their way to dw-incidents. */
#include "agents/dw-quality/measure.h"
#include "agents/dw-quality/tools.h"

/* A rise and a fall are two symptoms: they would cancel, and seldom share a cause. Rates are averaged, the rest summed.
 */
#define SELECT_SYMPTOMS(condition)                                                                                     \
    "select series, asset, metric, verdict as kind, monitor, min(at) as \"from\", max(at) as \"to\", count(*) as "     \
    "buckets, "                                                                                                        \
    "  iif(monitor is null or metric glob '" NULL_RATE "*', avg(value), sum(value)) as value, "                        \
    "  iif(monitor is null or metric glob '" NULL_RATE "*', avg(expected), sum(expected)) as expected "                \
    "from points join series on id = series where " condition " group by series, verdict, value > expected"

static const char *short_name(const char *asset)
{
    return strrchr(asset, '.') ? strrchr(asset, '.') + 1 : asset;
}

static json_t *summary_of(const json_t *symptom)
{
    const json_t *monitor = dw_json_get(symptom, "monitor");
    const char *asset = dw_json_str(symptom, "asset"), *metric = dw_json_str(symptom, "metric");
    const char *name = monitor ? short_name(asset) : asset;
    dw_short_text value = dw_figure(dw_json_num(symptom, "value")),
                  expected = dw_figure(dw_json_num(symptom, "expected"));
    if (dw_json_is(symptom, "kind", verdict_name(REPEATED))) {
        dw_autofree char *key = dw_json_join(dw_json_get(monitor, "key"), ", ");
        return dw_json_format("%s rows of %s repeat a %s", value.text, name, key);
    }
    int64_t buckets = dw_json_int(symptom, "buckets");
    dw_autofree char *when = dw_format("%lld %s%s from %s", (long long)buckets, monitor ? "bucket" : "point",
                                       buckets == 1 ? "" : "s", dw_time_text(dw_json_int(symptom, "from")).text);
    if (dw_json_is(symptom, "kind", verdict_name(RESTATED)))
        return dw_json_format("%s of %s changed from %s to %s in %s", metric, name, expected.text, value.text, when);
    return dw_json_format("%s of %s is %s where %s was expected, in %s", metric, name, value.text, expected.text, when);
}

static json_t *complete(json_t *symptoms)
{
    dw_json_each(symptom, symptoms) {
        json_t *monitor = json_loads(dw_json_str_or(symptom, "monitor", "null"), JSON_DECODE_ANY, NULL);
        json_object_set_new(symptom, "monitor", monitor);
        json_object_set_new(symptom, "summary", summary_of(symptom));
    }
    return symptoms;
}

json_t *symptoms_of(history *h, const char *asset, dw_error *err)
{
    return complete(dw_store_rows(h, SELECT_SYMPTOMS("asset = ? and verdict in ('outlier', 'restated', 'repeated')"),
                                  DW_VALUES(DW_TEXT(asset)), err));
}

json_t *list_symptoms(dw_call *call, DW_UNUSED const json_t *args, dw_error *err)
{
    dw_auto(history) *h = history_open(call->config, err);
    json_t *symptoms = h ? dw_store_rows(h, SELECT_SYMPTOMS("not reported") " limit 2000", NULL, err) : NULL;
    return symptoms ? json_pack("{s:o}", "symptoms", complete(symptoms)) : NULL;
}

static json_t *for_each(dw_call *call, const json_t *items, bool (*change)(history *, const json_t *, dw_error *),
                        dw_error *err)
{
    dw_auto(history) *h = history_open(call->config, err);
    if (!h || !dw_store_begin(h, err))
        return NULL;
    bool ok = true;
    dw_json_each(item, items)
        ok = ok && change(h, item, err);
    return dw_store_end(h, ok, err) ? json_object() : NULL;
}

static bool acknowledge(history *h, const json_t *symptom, dw_error *err)
{
    bool rose = dw_json_num(symptom, "value") > dw_json_num(symptom, "expected");
    return dw_store_run(h,
                        "update points set reported = true where series = ? and verdict = ? and at between ? and ? and "
                        "(value > expected) = ?",
                        DW_VALUES(DW_INT(dw_json_int(symptom, "series")), DW_TEXT(dw_json_str(symptom, "kind")),
                                  DW_INT(dw_json_int(symptom, "from")), DW_INT(dw_json_int(symptom, "to")),
                                  DW_INT(rose)),
                        err);
}

json_t *acknowledge_symptoms(dw_call *call, const json_t *args, dw_error *err)
{
    return for_each(call, dw_json_get(args, "symptoms"), acknowledge, err);
}

#define TIMED_SERIES_OF_ASSET                                                                                          \
    "(select id from series where asset = ? and json_extract(monitor, '$.time_column') is not null)"

/* Only what the next scan can read again is dropped, and that scan is a first sight. Outliers that were reported
 * stay, as another incident may rest on them. */
static bool forget(history *h, const json_t *asset, dw_error *err)
{
    const dw_value *id = DW_VALUES(DW_TEXT(json_string_value(asset)));
    const char *of_repeats =
        "delete from points where verdict = 'repeated' and series in (select id from series where asset = ?)";
    return dw_store_run(h, of_repeats, id, err) &&
           dw_store_run(
               h,
               "delete from points where not (verdict = 'outlier' and reported) and series in " TIMED_SERIES_OF_ASSET,
               id, err) &&
           dw_store_run(h, "update series set judged_through = 0 where id in " TIMED_SERIES_OF_ASSET, id, err);
}

json_t *relearn_history(dw_call *call, const json_t *args, dw_error *err)
{
    return for_each(call, dw_json_get(args, "assets"), forget, err);
}
