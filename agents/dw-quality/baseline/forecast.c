/* Each season forecasts a point as the median of its peers, so that one bad day among them moves nothing. */
#include "agents/dw-quality/baseline/model.h"

enum { MOST_PEERS = 16, GAPS_SAMPLED = 5, OUTVOTING_PEERS = 3 };
/* The trend is a moving average over this long, or this many points if that is longer. A point that is further from it
 * than a share is a burst or an outage, and is left out. */
#define TREND_TIME (3 * DW_DAY)
#define TREND_POINTS 10.0
#define TREND_REACH 0.3
/* A smaller one is noise. */
#define LEAST_TREND 0.01
#define LONGEST_PAUSE (4 * DW_DAY)

static const struct {
    int64_t period; /* 0 for none */
    size_t least_peers, most_peers, furthest;
} seasons[SEASONS] = {
    [SAME_WEEKDAY] = { DW_WEEK, 2, 5, 8 },
    [LIKE_DAYS] = { DW_DAY, 3, 10, 28 },
    [EVERY_DAY] = { DW_DAY, 3, 9, 14 },
    [LAST_POINTS] = { 0, 5, 15, 30 },
};

static void swap(double *a, double *b)
{
    double kept = *a;
    *a = *b;
    *b = kept;
}

/* Hoare's selection: afterwards no value before `rank` is larger than the one there, and none after it smaller. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (i < high && values[i] < pivot)
                i++;
            while (j > low && pivot < values[j])
                j--;
            if (i <= j)
                swap(&values[i++], &values[j--]);
        }
        low = j < rank ? i : low;
        high = rank < i ? j : high;
    }
}

double median(double *values, size_t count)
{
    if (!count)
        return NAN;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)count / 2);
    double upper = values[count / 2], lower = count % 2 ? upper : values[0];
    for (size_t i = 1; count % 2 == 0 && i < count / 2; i++)
        lower = DW_MAX(lower, values[i]);
    return (lower + upper) / 2;
}

/* Misses are taken between values to the power 2/3, and divided by the sixth root of the level. That makes those of a
 * count, or of a sum over rows, nearly normal and of one size by night and by day. A Poisson count's deviation is 1. */
static double evened(double value)
{
    double root = cbrt(value);
    return root * fabs(root);
}

/* The floor keeps a level of zero from dividing. */
static double noise_unit(double root_of_expected, double usual)
{
    double root = fabs(root_of_expected), floor = fmax(usual / 10, 1e-12);
    return sqrt(root * root * root < floor ? cbrt(floor) : root) / 1.5;
}

static double miss_from(double evened_value, double expected, double usual)
{
    double root = cbrt(expected);
    return (evened_value - root * fabs(root)) / noise_unit(root, usual);
}

double value_at_miss(double miss, double expected, double usual)
{
    double root = cbrt(expected), even = root * fabs(root) + miss * noise_unit(root, usual);
    return even * sqrt(fabs(even));
}

static int64_t step_before(const detector *d, size_t place)
{
    double gaps[GAPS_SAMPLED];
    size_t count = 0;
    for (size_t i = place; i > 1 && count < GAPS_SAMPLED; i--)
        gaps[count++] = (double)(d->points[i - 1].at - d->points[i - 2].at);
    return count ? DW_MAX((int64_t)median(gaps, count), 1) : 1;
}

/* The place of a point within half a step of `wall`; `place` if there is none before that. */
static size_t point_near(const point *points, size_t place, int64_t wall, int64_t step)
{
    int64_t slack = (DW_MIN(step, DW_DAY) - 1) / 2;
    if (wall + slack < points[0].wall)
        return place;
    size_t regular = place - 1 - (size_t)(DW_MAX(points[place - 1].wall - wall + slack, 0) / step);
    if (regular < place && llabs(points[regular].wall - wall) <= slack)
        return regular;
    size_t low = 0, high = place;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (points[middle].wall < wall - slack)
            low = middle + 1;
        else
            high = middle;
    }
    return low < place && points[low].wall <= wall + slack ? low : place;
}

static bool is_weekend(int64_t wall)
{
    int64_t since_thursday = (wall % DW_WEEK + DW_WEEK) % DW_WEEK / DW_DAY;
    return since_thursday == 2 || since_thursday == 3;
}

static size_t find_peers(const detector *d, size_t place, int64_t wall, int64_t step, season s, size_t *peers)
{
    size_t count = 0;
    for (size_t back = 1; back <= seasons[s].furthest && count < seasons[s].most_peers; back++) {
        int64_t then = wall - (int64_t)back * seasons[s].period;
        if (s == LIKE_DAYS && is_weekend(then) != is_weekend(wall))
            continue;
        size_t peer = seasons[s].period ? point_near(d->points, place, then, step)
                      : back <= place   ? place - back
                                        : place;
        if (peer < place && d->points[peer].verdict != LIMIT)
            peers[count++] = peer;
    }
    return count;
}

/* Whether a zero was one of a stretch that has ended, and was no longer than a long weekend. */
static bool was_pause(const detector *d, size_t place, size_t zero)
{
    size_t low = zero, high = place;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (d->notes[middle].zeros_from <= zero)
            low = middle + 1;
        else
            high = middle;
    }
    return low < place && d->points[low].at - d->points[d->notes[zero].zeros_from].at <= LONGEST_PAUSE;
}

/* What comes at the same time every week, or a pause every day, is part of the shape. So a surprise may teach where
 * other peers can outvote it, or where no earlier week, or day, could have foretold it. */
static bool may_recur(const detector *d, size_t peer, season s, size_t peer_count)
{
    bool may_be_outvoted = s == SAME_WEEKDAY || (s != LAST_POINTS && d->points[peer].value == 0);
    return (may_be_outvoted && peer_count >= OUTVOTING_PEERS) ||
           d->points[peer].wall - d->points[0].wall < seasons[s].period;
}

/* Otherwise an anomaly teaches what was expected in its place, so that however long it lasts, the old level is not
 * forgotten. */
static double lesson_of(const detector *d, size_t place, size_t peer, bool recurs)
{
    const point *p = &d->points[peer];
    if (p->verdict == RESTATED)
        return at_level_of(d, place, peer, p->band.expected, recurs);
    if (!is_anomaly(p) || (recurs && p->standing != FAULT && (p->value != 0 || was_pause(d, place, peer))))
        return at_level_of(d, place, peer, p->value, recurs);
    return expected_at_level_of(d, place, peer);
}

forecast forecast_at(const detector *d, size_t place, int64_t wall)
{
    const note *last = place ? &d->notes[place - 1] : &(note){ 0 };
    forecast f = { .usual = last->usual, .step = step_before(d, place), .precedent = NAN };
    for (season s = SEASONS; s-- > 0;) {
        size_t peers[MOST_PEERS], count = place ? find_peers(d, place, wall, f.step, s, peers) : 0;
        double lessons[MOST_PEERS];
        for (size_t i = 0; i < count; i++)
            lessons[i] = lesson_of(d, place, peers[i], may_recur(d, peers[i], s, count));
        double middle = median(lessons, count);
        if (s == SAME_WEEKDAY)
            f.weeks = (uint8_t)count;
        if (count && (s == SAME_WEEKDAY || s == EVERY_DAY))
            f.precedent = middle;
        bool enough = count >= seasons[s].least_peers;
        double trend = fabsf(last->trend[s]) < LEAST_TREND ? 0 : last->trend[s];
        f.peers[s] = enough ? middle : NAN;
        f.expected[s] = enough ? middle * (1 + trend) : s == LAST_POINTS ? NAN : f.expected[s + 1];
    }
    return f;
}

note note_of(const detector *d, size_t place, const forecast *f)
{
    const point *p = &d->points[place];
    note n = place ? d->notes[place - 1] : (note){ 0 };
    /* A restated bucket still teaches its old value, or damage to the history would hide a second fault today. */
    double value = p->verdict == RESTATED ? p->band.expected : p->value;
    bool healthy = !is_anomaly(p) || p->verdict == RESTATED, foreseen = !isnan(f->expected[SAME_WEEKDAY]);
    double weight = fmin((double)f->step / (double)TREND_TIME, 1 / TREND_POINTS);
    if (healthy || n.usual == 0)
        n.usual += fmax(weight, 1 / (double)(place + 1)) * (fabs(value) - n.usual);
    double even = evened(value);
    for (season s = 0; s < SEASONS; s++) {
        double miss = miss_from(even, f->expected[s], n.usual);
        n.miss[s] = (float)(fabs(miss) > FLT_MAX ? copysign(FLT_MAX, miss) : miss);
        double ahead = fabs(f->peers[s]) > n.usual / 10 ? value / f->peers[s] - 1 - n.trend[s] : NAN;
        if (healthy && !n.episode.has_fault && fabs(ahead) < TREND_REACH)
            n.trend[s] += (float)(weight * ahead);
    }
    n.weeks = f->weeks;
    n.zeros_from = p->value == 0 ? n.zeros_from : (uint32_t)place + 1;
    n.healthy = foreseen && healthy;
    n.telling = n.healthy || (foreseen && p->verdict == OUTLIER && p->standing != FAULT);
    n.unexplained = n.telling && !healthy && p->value != 0;
    n.rose = side_of(p) == RISE;
    return n;
}
