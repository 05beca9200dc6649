#include "agents/dw-incidents/trail/symptom.h"

#include <fnmatch.h>
#include <math.h>

#define GROWTH "growth_of_"
#define NULL_RATE "null_rate_"

bool windows_overlap(window a, window b)
{
    return !a.to || !b.to || (a.from < b.to && b.from < a.to);
}

static const char *metric_of(const json_t *symptom)
{
    const char *metric = dw_json_str_or(symptom, "metric", "");
    return metric + (dw_starts_with(metric, GROWTH) ? strlen(GROWTH) : 0);
}

const char *symptom_expression(const json_t *symptom)
{
    return dw_json_str(dw_json_get(dw_json_get(symptom, "monitor"), "metrics"), metric_of(symptom));
}

const char *symptom_null_column(const json_t *symptom)
{
    const char *metric = metric_of(symptom);
    return !symptom_expression(symptom) && dw_starts_with(metric, NULL_RATE) ? metric + strlen(NULL_RATE) : NULL;
}

measure_kind symptom_measure(const json_t *symptom)
{
    static const struct {
        const char *pattern;
        measure_kind kind;
    } metrics[] = { { "row_count", OF_AMOUNT },
                    { "volume", OF_AMOUNT },
                    { "rows_per_input_row", OF_RATIO },
                    { "duplicate_keys", OF_REPEATS },
                    { NULL_RATE "*", OF_NULLS },
                    { "freshness", OF_AGE },
                    { "*", OF_OTHER } },
      expressions[] = { { "*)*/*", OF_OTHER }, { "sum(*", OF_AMOUNT }, { "count(*", OF_AMOUNT }, { "*", OF_OTHER } };
    const char *own = symptom_expression(symptom);
    size_t i = 0;
    while (fnmatch((own ? expressions : metrics)[i].pattern, own ? own : metric_of(symptom), FNM_CASEFOLD) != 0)
        i++;
    return (own ? expressions : metrics)[i].kind;
}

bool symptom_counts_rows(const json_t *symptom)
{
    measure_kind kind = symptom_measure(symptom);
    return !symptom_expression(symptom) && kind != OF_NULLS && kind != OF_OTHER;
}

int symptom_lean(const json_t *symptom)
{
    measure_kind kind = symptom_measure(symptom);
    if (kind == OF_REPEATS || kind == OF_AGE)
        return kind == OF_REPEATS ? 1 : -1;
    if ((kind != OF_AMOUNT && kind != OF_RATIO) || !dw_json_get(symptom, "expected"))
        return 0;
    double value = dw_json_num(symptom, "value"), expected = dw_json_num(symptom, "expected");
    return (value > expected) == (expected >= 0) ? 1 : -1;
}

double symptom_ratio(const json_t *symptom)
{
    double expected = dw_json_num(symptom, "expected");
    return expected != 0 && dw_json_get(symptom, "value") ? dw_json_num(symptom, "value") / expected : NAN;
}

int64_t symptom_bucket(const json_t *symptom)
{
    int64_t bucket = dw_json_int(dw_json_get(symptom, "monitor"), "bucket");
    return bucket ? bucket : DW_HOUR;
}

window symptom_window(const json_t *symptom, int64_t at)
{
    const json_t *monitor = dw_json_get(symptom, "monitor");
    int64_t bucket = symptom_bucket(symptom), from = dw_json_int(symptom, "from"), to = dw_json_int(symptom, "to");
    if (monitor && !from)
        return (window){ 0 };
    if (symptom_measure(symptom) == OF_AGE)
        return (window){ at - (int64_t)(fmin(dw_json_num(symptom, "value"), 24 * 90) * DW_HOUR), at };
    if (dw_json_get(monitor, "time_column"))
        return (window){ from, DW_MIN(dw_bucket_next(to, bucket), at) };
    /* A whole table, or a point that was pushed, shows what came in before it was measured. */
    if (monitor)
        return (window){ from - bucket, DW_MIN(dw_bucket_next(to, bucket), at) };
    from = from ? from : dw_json_get(symptom, "timestamp") ? dw_json_int(symptom, "timestamp") : at;
    return (window){ DW_MIN(from, at) - DW_DAY, DW_MIN(DW_MAX(from, to) + DW_DAY, at) };
}

static double weight_of(const json_t *symptom)
{
    double ratio = symptom_ratio(symptom), distance = isnan(ratio) ? 0.5 : fmin(fabs(ratio - 1), 1);
    return distance + fmin(dw_json_num(symptom, "buckets"), 20) / 40 + 2 * (symptom_measure(symptom) == OF_AMOUNT) +
           4 * !dw_json_get(symptom, "segment") + 8 * !dw_json_bool(symptom, "tolerated");
}

const json_t *symptoms_worst(const json_t *symptoms)
{
    const json_t *worst = NULL;
    dw_json_each(symptom, symptoms)
        if (!worst || weight_of(symptom) >= weight_of(worst))
            worst = symptom;
    return worst;
}
