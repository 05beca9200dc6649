/* Each season predicts a point as the median of its peers: the same time in earlier weeks, or on earlier days, or
 * simply the last points. The season that has lately missed by least is believed, and its misses set the band.
 * Medians and a quantile keep one bad day in the history from moving either. */
#include "agents/dw-quality/detector.h"

#include <math.h>

enum { MOST_PEERS = 16, MOST_MISSES = 96, LEAST_MISSES = 7 };
#define SIGMAS 6.0
#define MATERIAL_SHARE 0.2
#define SIGMAS_AT_90TH_PERCENTILE 1.645

static const struct season {
    int64_t period; /* 0 for none */
    size_t least_peers, most_peers;
} seasons[] = { { DW_WEEK, 2, 6 }, { DW_DAY, 3, 7 }, { 0, 5, MOST_PEERS } };

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, compare);
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = DW_MIN(below + 1, count - 1);
    return values[below] + (place - (double)below) * (values[above] - values[below]);
}

/* What a point teaches; NAN for nothing. A restated bucket still teaches its old value, or damage to the history
 * would blind the detector to a second fault today. */
static double lesson_of(const point *p)
{
    return p->verdict == RESTATED ? p->band.expected : is_anomaly(p) ? NAN : p->value;
}

static const point *point_near(const point *points, size_t count, int64_t wall, int64_t slack)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (points[middle].wall < wall - slack)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && points[low].wall <= wall + slack ? &points[low] : NULL;
}

static double predict(const point *earlier, size_t count, int64_t wall, const struct season *season)
{
    if (!count)
        return NAN;
    double peers[MOST_PEERS];
    size_t found = 0;
    int64_t slack = DW_MIN(wall - earlier[count - 1].wall, 4 * DW_HOUR) / 2 - 1;
    /* Looking further back than needed lets healthy peers stand in for anomalous ones. */
    for (size_t back = 1; back <= DW_MIN(4 * season->most_peers, count) && found < season->most_peers; back++) {
        const point *peer = season->period
                                ? point_near(earlier, count, wall - (int64_t)back * season->period, DW_MAX(slack, 0))
                                : &earlier[count - back];
        if (peer && !isnan(lesson_of(peer)))
            peers[found++] = lesson_of(peer);
    }
    return found >= season->least_peers ? quantile(peers, found, 0.5) : NAN;
}

/* Noise grows with the level: about as its square root, as for counts. The floor keeps a level of zero from
 * dividing. */
static double noise_unit(double level, double typical)
{
    return sqrt(fmax(fmax(fabs(level), typical / 10), 1e-12));
}

/* The misses are sampled over at least a week, or on a Friday the daily season would know of no weekend. */
static size_t stride_of(const point *earlier, size_t count)
{
    size_t in_week = 1;
    while (in_week < count && earlier[count - 1 - in_week].at > earlier[count - 1].at - DW_WEEK)
        in_week++;
    return (in_week + MOST_MISSES - 1) / MOST_MISSES;
}

/* The standard deviation of the season's recent misses, in noise units. */
static double spread_of(const point *earlier, size_t count, const struct season *season, double typical)
{
    double misses[MOST_MISSES];
    size_t found = 0, stride = stride_of(earlier, count);
    for (size_t step = 0; step * stride < count && found < MOST_MISSES && step < 4 * MOST_MISSES; step++) {
        size_t i = count - 1 - step * stride;
        double value = lesson_of(&earlier[i]);
        double predicted = isnan(value) ? NAN : predict(earlier, i, earlier[i].wall, season);
        if (!isnan(predicted))
            misses[found++] = fabs(value - predicted) / noise_unit(predicted, typical);
    }
    return found >= LEAST_MISSES ? quantile(misses, found, 0.9) / SIGMAS_AT_90TH_PERCENTILE : NAN;
}

static double typical_size(const point *earlier, size_t count)
{
    double sum = 0, healthy = 0;
    for (size_t i = count - DW_MIN(count, (size_t)MOST_MISSES); i < count; i++) {
        double value = lesson_of(&earlier[i]);
        healthy += !isnan(value);
        sum += isnan(value) ? 0 : fabs(value);
    }
    return healthy > 0 ? sum / healthy : 0;
}

band band_around(double expected, double tolerance, const nature *kind)
{
    tolerance = fmax(tolerance, kind->least_change);
    band b = { expected, kind->only_rises_harm ? 0 : expected - tolerance, expected + tolerance };
    if (kind->busy_from > 0 && expected >= kind->busy_from)
        b.low = fmax(b.low, 1);
    return b;
}

band detector_expect(const point *earlier, size_t count, int64_t wall, const nature *kind)
{
    const band learning = { NAN, NAN, NAN };
    double typical = typical_size(earlier, count), expected = NAN, best_spread = INFINITY;
    for (const struct season *season = seasons; season < seasons + DW_COUNT(seasons); season++) {
        double predicted = predict(earlier, count, wall, season);
        double spread = isnan(predicted) ? NAN : spread_of(earlier, count, season, typical);
        if (isnan(spread) && season->period == DW_WEEK && kind->needs_week)
            return learning;
        /* A shorter season must be clearly better: it does well until the weekend comes. */
        if (spread < best_spread / 2) {
            best_spread = spread;
            expected = predicted;
        }
    }
    if (isnan(expected))
        return learning;
    return band_around(
        expected, fmax(SIGMAS * best_spread * noise_unit(expected, typical), MATERIAL_SHARE * fabs(expected)), kind);
}
