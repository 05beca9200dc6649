/* How far a series strays when nothing is wrong. There are two measures, and the wider holds: its everyday noise, and
 * its habits. Real metrics have far longer tails than their noise explains, and a burst like those that a series has
 * had before is not worth a page. */
#include "agents/dw-quality/baseline/model.h"

enum { LEAST_MISSES = 7, LEAST_WINDOW = 91, MOST_SAMPLED = 512 };
#define WINDOW (5 * DW_WEEK)
/* A burst goes on while it keeps a share of its height, and for a share of the window, about a day, to either side. */
#define BURST_FOOT 0.25
#define AFTERMATH_SHARE (1.0 / 32)

/* A series that is judged more often than hourly has more chances to raise a false alarm, and must stray further. */
#define SIGMAS 5.0
#define SIGMAS_IF_FREQUENT 6.0
#define HABIT_MARGIN 1.5
/* Normal noise does not reach this far, twice, in one window. */
#define BURST_SIGMAS 4.0
#define SIGMAS_AT_MEDIAN 0.6745
#define IDLE_SHARE 0.01
/* The last points follow a slow failure down, so they must forecast clearly better than a season to be preferred. */
#define LAST_POINTS_HANDICAP 1.5

/* So many unexplained episodes are a habit even in a well-behaved series. A fall is more often a failure. */
static const size_t habit_episodes[SIDES] = { [FALL] = 4, [RISE] = 3 };

size_t spread_start(const detector *d, size_t until)
{
    size_t low = 0, high = until - DW_MIN(until, (size_t)LEAST_WINDOW);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (d->points[middle].at < d->points[until - 1].at - WINDOW)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Misses from before the week's shape was known are left out, once there are enough later ones. */
static size_t first_fair_miss(const detector *d, size_t from, size_t until)
{
    size_t first = from;
    while (first < until && d->notes[first].weeks < 2)
        first++;
    bool enough = until - first >= LEAST_MISSES && d->points[until - 1].at - d->points[first].at >= 5 * DW_DAY;
    return enough ? first : from;
}

static season best_season(const note *from, const note *until)
{
    double missed[SEASONS] = { 0 };
    for (const note *n = from; n < until; n++)
        for (season s = 0; n->telling && s < SEASONS; s++)
            missed[s] += fabsf(n->miss[s]);
    missed[LAST_POINTS] *= LAST_POINTS_HANDICAP;
    season best = EVERY_DAY; /* of equals: it has the most peers, and is soonest known */
    for (season s = 0; s < SEASONS; s++)
        best = missed[s] < missed[best] ? s : best;
    return best;
}

static void describe_values(const detector *d, size_t from, spread *s)
{
    bool whole = true;
    double healthy = 0, idle = 0, least = INFINITY, most = -INFINITY;
    for (size_t i = from; i < s->until; i++) {
        if (!d->notes[i].healthy)
            continue;
        double value = d->points[i].value;
        healthy++;
        idle += value == 0 && d->notes[i].miss[s->season] < 0;
        whole = whole && value >= 0 && value == floor(value);
        least = DW_MIN(least, value);
        most = DW_MAX(most, value);
    }
    s->least = least;
    s->most = most;
    s->idles = idle > IDLE_SHARE * healthy;
    s->only_0_or_1 = whole && most <= 1;
    s->counts = whole && most > 1 && !d->kind->continuous;
}

/* The root mean square of the misses, but for those that are bursts by the median's measure. */
static double noise_of(const double *misses, size_t count)
{
    double sizes[MOST_SAMPLED], squares = 0, kept = 0;
    size_t sampled = 0;
    for (size_t i = 0; i < count; i += count / MOST_SAMPLED + 1)
        sizes[sampled++] = fabs(misses[i]);
    double burst = BURST_SIGMAS * median(sizes, sampled) / SIGMAS_AT_MEDIAN;
    for (size_t i = 0; i < sampled; i++) {
        squares += sizes[i] <= burst ? sizes[i] * sizes[i] : 0;
        kept += sizes[i] <= burst;
    }
    return sqrt(squares / kept);
}

typedef struct peak {
    size_t place;
    double height;
} peak;

static peak peak_of(const double *misses, size_t from, size_t until, double sign)
{
    peak top = { from, 0 };
    for (size_t i = from; i < until; i++)
        if (sign * misses[i] > top.height)
            top = (peak){ i, sign * misses[i] };
    return top;
}

/* The worst miss on one side, leaving out the whole burst that holds the very worst: once is not a habit. */
static double habit_of(const double *misses, size_t count, side to)
{
    double sign = to == RISE ? 1 : -1;
    peak worst = peak_of(misses, 0, count, sign);
    size_t first = worst.place, last = first;
    size_t aftermath = (size_t)(AFTERMATH_SHARE * (double)count);
    while (first > 0 && sign * misses[first - 1] > BURST_FOOT * worst.height)
        first--;
    while (last + 1 < count && sign * misses[last + 1] > BURST_FOOT * worst.height)
        last++;
    return fmax(peak_of(misses, 0, first - DW_MIN(first, aftermath), sign).height,
                peak_of(misses, last + 1 + aftermath, count, sign).height);
}

static size_t episodes_on(const note *from, const note *until, side to)
{
    size_t episodes = 0, aftermath = 1 + (size_t)(AFTERMATH_SHARE * (double)(until - from));
    const note *last = NULL;
    for (const note *n = from; n < until; n++) {
        if (n->unexplained && n->rose == (to == RISE)) {
            episodes += !last || (size_t)(n - last) > aftermath;
            last = n;
        }
    }
    return episodes;
}

/* Those of the healthy points, and of the unexplained outliers on a side where the series is given to bursts. So an
 * outage or two in a well-behaved series widen nothing, and a diagnosed fault never does. */
static size_t gather_misses(const note *from, const note *until, season s, const bool *bursty, double *misses)
{
    size_t count = 0;
    for (const note *n = from; n < until; n++)
        if (n->healthy || (n->unexplained && bursty[n->rose ? RISE : FALL]))
            misses[count++] = n->miss[s];
    return count;
}

/* Returns how many runs of that length there are. */
static size_t means_of_runs(const double *misses, size_t count, size_t length, double *means)
{
    double sum = 0, share = 1 / (double)length;
    for (size_t i = 0; i < count; i++) {
        sum += misses[i];
        if (i + 1 >= length) {
            means[i + 1 - length] = sum * share;
            sum -= misses[i + 1 - length];
        }
    }
    return count + 1 - length;
}

static void set_limits(spread *s, const double *misses, size_t count, double sigmas)
{
    dw_autofree double *means = dw_resize(NULL, count, sizeof *means);
    for (size_t r = 0; r < RUNS; r++) {
        s->limit[r][FALL] = s->limit[r][RISE] = INFINITY;
        if (count < LEAST_MISSES * run_lengths[r])
            continue;
        size_t runs = means_of_runs(misses, count, run_lengths[r], means);
        double length = (double)run_lengths[r];
        /* Noise that was measured on few runs may well be larger. */
        double doubt = 1 + sigmas * length / (double)count;
        double noise = fmax(doubt * noise_of(means, runs), fmax(doubt * s->noise, least_noise(s)) / sqrt(length));
        for (side to = FALL; to < SIDES; to++)
            s->limit[r][to] = fmax(sigmas * noise, HABIT_MARGIN * habit_of(means, runs, to));
    }
}

spread spread_before(const detector *d, size_t until)
{
    size_t start = spread_start(d, until);
    const note *from = d->notes + first_fair_miss(d, start, until), *end = d->notes + until;
    spread s = { until, .season = best_season(from, end) };
    dw_autofree double *misses = dw_resize(NULL, (size_t)(end - from), sizeof *misses);
    bool bursty[SIDES] = { false, false };
    size_t count = gather_misses(from, end, s.season, bursty, misses);
    if (count < LEAST_MISSES)
        return s;

    s.known = true;
    s.noise = noise_of(misses, count);
    describe_values(d, start, &s);
    for (side to = FALL; to < SIDES; to++)
        bursty[to] = habit_of(misses, count, to) > BURST_SIGMAS * least_noise(&s) ||
                     episodes_on(from, end, to) >= habit_episodes[to];
    if (bursty[FALL] || bursty[RISE])
        count = gather_misses(from, end, s.season, bursty, misses);
    int64_t step = (d->points[until - 1].at - d->points[start].at) / (int64_t)(until - start);
    set_limits(&s, misses, count, step < 45 * DW_MINUTE ? SIGMAS_IF_FREQUENT : SIGMAS);
    return s;
}
