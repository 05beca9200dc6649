/* What the detector's parts share. All of it is worked out from the points, and none of it is stored. */
#pragma once

#include <float.h>
#include <math.h>

#include "agents/dw-quality/detector.h"

/* Whom a point is compared with: its peers. Longest season first. */
typedef enum { SAME_WEEKDAY, LIKE_DAYS, EVERY_DAY, LAST_POINTS, SEASONS } season;
typedef enum { FALL, RISE, SIDES } side;

/* A change of level: what was x before is now x * scale + offset. */
typedef struct shift {
    double scale, offset;
} shift;

/* A stretch in which most points are outliers on one side. */
typedef struct episode {
    uint32_t first, last, outliers; /* there is none if `outliers` is 0 */
    bool has_fault, has_accepted;
} episode;

/* What is known at one point, from it and those before it. */
typedef struct note {
    float miss[SEASONS];  /* in units of noise; NAN without a forecast */
    float trend[SEASONS]; /* how far values have lately run ahead of their peers, as a share */
    double usual;         /* the size of recent values */
    episode episode;
    uint32_t zeros_from; /* the first of the zeros that lead up to it; the next point if it is not zero */
    uint8_t weeks;       /* earlier weeks that had a peer for it */
    bool telling;        /* it had a forecast, and is no fault. The next two imply it */
    bool healthy, unexplained, rose;
} note;

/* A new normal. It holds from point `first` on, and was recognised at point `known`. */
typedef struct era {
    size_t first, known;
    shift shift;
    bool is_return; /* to the level before the last */
} era;

typedef struct forecast {
    double peers[SEASONS];    /* their median; NAN for too few */
    double expected[SEASONS]; /* with the trend; for too few peers, that of the next shorter season */
    double precedent;         /* the median of earlier weeks, however few; in the first week, of earlier days */
    double usual;
    int64_t step; /* between recent points */
    uint8_t weeks;
} forecast;

/* Several points in a row that are off the same way are stronger evidence than one. */
static const size_t run_lengths[] = { 1, 2, 8, 32 };
enum { RUNS = DW_COUNT(run_lengths) };

/* How far a series strays from its best forecast when nothing is wrong. */
typedef struct spread {
    size_t until; /* from the points before this one; 0 if there is none yet */
    bool known;
    season season;
    double noise;              /* the standard deviation of a miss, as measured */
    double limit[RUNS][SIDES]; /* on the mean miss of a run of points */
    double least, most;        /* of the healthy values */
    bool counts, only_0_or_1;
    bool idles; /* it is often zero where more was expected */
} spread;

struct detector {
    const nature *kind;
    const point *points; /* borrowed for the length of a call */
    note *notes;
    size_t noted, capacity;
    era *eras;
    size_t era_count;
    spread spread;
    forecast next; /* for the point after those noted, if that comes at `next_wall` */
    int64_t next_wall;
};

static inline double shifted(double value, shift by)
{
    return value * by.scale + by.offset;
}

static inline side side_of(const point *p)
{
    return p->value > p->band.expected ? RISE : FALL;
}

/* A count is at least as noisy as Poisson's, however steady it has been. */
static inline double least_noise(const spread *s)
{
    return s->counts ? fmax(s->noise, 1) : s->noise;
}

/* forecast.c */
forecast forecast_at(const detector *d, size_t place, int64_t wall);
note note_of(const detector *d, size_t place, const forecast *f);
/* The value that would miss by so much. */
double value_at_miss(double miss, double expected, double usual);
/* Reorders `values`. */
double median(double *values, size_t count);

/* spread.c */
spread spread_before(const detector *d, size_t until);
/* The first of the points before `until` that a spread is taken from. */
size_t spread_start(const detector *d, size_t until);

/* normal.c. Follows the point's episode in its note, and begins an era if the point shows one. */
void follow_level(detector *d, size_t place);
/* What an earlier point's value, or what was expected of it, comes to at the level that holds at `place`. If it
 * `may_recur`, a value from a passing level is left as it was. */
double at_level_of(const detector *d, size_t place, size_t earlier, double value, bool may_recur);
double expected_at_level_of(const detector *d, size_t place, size_t earlier);
/* Whether the point at `place` may be at another level without alarm: one that a person accepted, or the one that the
 * series has just left. */
bool other_level(const detector *d, size_t place, shift *to);
