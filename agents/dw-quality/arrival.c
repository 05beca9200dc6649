/* A check that runs before the load has landed must not cry that the rows are gone. So a bucket whose rows have not
 * arrived is waited for: until the monitor's `expected_by`, and from then on it is late. */
#include <math.h>

#include "agents/dw-quality/gauges.h"

/* Of a table without a time column, before its rhythm counts as known. */
enum { LEAST_BUILDS = 7 };

static double in_hours(int64_t duration)
{
    return round((double)duration / (double)DW_HOUR * 100) / 100;
}

/* A build in the middle of a bucket has brought only a part of it. Run results from before the bucket say nothing
 * against its rows, since they may be those of a checkout where nobody builds. */
static bool has_arrived(const evidence *e, int64_t start, int64_t end)
{
    int64_t newest = dw_json_int(e->reading, "newest");
    return newest >= end || e->built >= end || (newest >= start && e->built < start);
}

static void await_rows(const evidence *e, arrival *a)
{
    int64_t bucket = dw_json_int(e->monitor, "bucket"), promised = dw_json_int(e->monitor, "expected_by");
    /* Without a promise, a build that is known to be outstanding gets one bucket's time. */
    int64_t due = dw_bucket_start(e->at - (promised ? promised : e->built ? bucket : 0), bucket);
    int64_t earliest = promised ? dw_json_int(e->reading, "from") : due;
    for (int64_t start; a->judged_before > earliest; a->judged_before = start, a->waiting = true)
        if (has_arrived(e, start = dw_bucket_start(a->judged_before - 1, bucket), a->judged_before))
            break;
    if (!promised)
        return;
    int64_t start = dw_bucket_start(due - 1, bucket);
    a->late = !has_arrived(e, start, due);
    a->allowed = in_hours(e->at - (dw_json_int(e->reading, "newest") >= start && a->late ? due : start));
}

static int64_t longest_pause(const json_t *builds)
{
    int64_t longest = 0;
    for (size_t i = 1; i < json_array_size(builds); i++)
        longest = DW_MAX(longest, dw_json_int(json_array_get(builds, i), "takenAt") -
                                      dw_json_int(json_array_get(builds, i - 1), "takenAt"));
    return longest;
}

static bool was_built_often(const json_t *builds, size_t back)
{
    return dw_json_int(json_array_get(builds, json_array_size(builds) - back), "builds") > 1;
}

static void await_build(const evidence *e, arrival *a)
{
    const json_t *builds = dw_json_get(e->reading, "buckets");
    int64_t bucket = dw_json_int(e->monitor, "bucket"), promised = dw_json_int(e->monitor, "expected_by");
    /* One build a bucket is judged at once. Where more usually follow, the bucket must close first. */
    if (!was_built_often(builds, 2) || !was_built_often(builds, 3))
        a->judged_before = INT64_MAX;
    if (!promised && json_array_size(builds) < LEAST_BUILDS)
        return;
    int64_t due = promised ? dw_bucket_start(e->at - promised, bucket) : e->at - longest_pause(builds) - bucket;
    a->late = dw_json_int(e->reading, "newest") < due;
    a->allowed = in_hours(e->at - due);
}

arrival arrival_of(const evidence *e)
{
    int64_t newest = dw_json_int(e->reading, "newest");
    arrival a = { dw_bucket_start(e->at - dw_json_int(e->monitor, "settle"), dw_json_int(e->monitor, "bucket")),
                  .hours = newest ? in_hours(e->at - newest) : NAN, .allowed = NAN };
    if (!newest)
        return a; /* an empty table is not waited for */
    (dw_json_get(e->monitor, "time_column") ? await_rows : await_build)(e, &a);
    return a;
}
