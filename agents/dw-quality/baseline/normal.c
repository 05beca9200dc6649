/* When a change of level becomes the new normal. The history is then carried over to the new level, shape and all, so
 * the series is never blind while it learns again. */
#include "agents/dw-quality/baseline/model.h"

enum { LONGEST_LULL = 12, POINTS_SAMPLED = 72, POINTS_OF_RETURN = 3 };
/* For so long after a shift, the old level is no news. */
#define RETURN_TIME DW_WEEK

/* A shift has lasted when it meets either row: a week of daily buckets, three days of hourly ones. */
static const struct {
    uint32_t outliers;
    int64_t time;
} lasting[] = { { 72, DW_HOUR }, { 4, 6 * DW_DAY - DW_HOUR } };

/* The first era that was not yet known at a point. */
static size_t era_after(const detector *d, size_t place)
{
    size_t first = d->era_count;
    while (first && d->eras[first - 1].known >= place)
        first--;
    return first;
}

double at_level_of(const detector *d, size_t place, size_t earlier, double value, bool may_recur)
{
    for (size_t i = era_after(d, earlier); i < d->era_count && d->eras[i].known < place; i++) {
        const era *e = &d->eras[i];
        bool was_passing = e->is_return && earlier >= e[-1].first;
        if (earlier < e->first && !(was_passing && may_recur))
            value = shifted(value, e->shift);
    }
    return value;
}

double expected_at_level_of(const detector *d, size_t place, size_t earlier)
{
    double expected = d->points[earlier].band.expected;
    for (size_t i = era_after(d, earlier); i < d->era_count && d->eras[i].known < place; i++)
        expected = shifted(expected, d->eras[i].shift);
    return expected;
}

/* By a factor where that makes sense, as the seasons' swings grow with the level. */
static shift shift_of(const detector *d, const episode *e, bool only_accepted)
{
    double ratios[POINTS_SAMPLED], gaps[POINTS_SAMPLED];
    size_t count = 0, scalable = 0;
    for (size_t i = e->last + 1; i-- > e->first && count < POINTS_SAMPLED;) {
        const point *p = &d->points[i];
        if (isnan(p->band.expected) || (only_accepted && p->standing != ACCEPTED))
            continue;
        gaps[count++] = p->value - p->band.expected;
        if (p->band.expected != 0 && p->value / p->band.expected >= 0)
            ratios[scalable++] = p->value / p->band.expected;
    }
    return 2 * scalable > count ? (shift){ median(ratios, scalable), 0 } : (shift){ 1, median(gaps, count) };
}

static const era *era_at(const detector *d, size_t place)
{
    size_t count = era_after(d, place);
    return count ? &d->eras[count - 1] : NULL;
}

static bool follows_accepted(const detector *d, size_t place)
{
    const episode *e = place ? &d->notes[place - 1].episode : NULL;
    return e && e->outliers && e->has_accepted && e->last == place - 1;
}

bool other_level(const detector *d, size_t place, shift *to)
{
    if (follows_accepted(d, place)) {
        *to = shift_of(d, &d->notes[place - 1].episode, true);
        return true;
    }
    const era *e = era_at(d, place);
    if (!e || e->is_return || e->shift.scale == 0 || d->points[place - 1].at - d->points[e->known].at > RETURN_TIME)
        return false;
    *to = (shift){ 1 / e->shift.scale, -e->shift.offset / e->shift.scale };
    return true;
}

static bool is_nearer(const point *p, shift to)
{
    return !is_anomaly(p) && fabs(p->value - shifted(p->band.expected, to)) < fabs(p->value - p->band.expected);
}

static void begin_era(detector *d, era e)
{
    d->eras = dw_resize(d->eras, d->era_count + 1, sizeof *d->eras);
    d->eras[d->era_count++] = e;
    d->notes[e.known].episode = (episode){ 0 };
    d->notes[e.known].usual = fabs(shifted(d->notes[e.known].usual, e.shift));
}

static bool has_returned(const detector *d, size_t place, shift to)
{
    bool returned = place - era_at(d, place)->known >= POINTS_OF_RETURN;
    for (size_t back = 0; returned && back < POINTS_OF_RETURN; back++)
        returned = is_nearer(&d->points[place - back], to);
    return returned;
}

static bool has_lasted(const detector *d, const episode *e)
{
    int64_t time = d->points[e->last].at - d->points[e->first].at;
    for (size_t i = 0; i < DW_COUNT(lasting); i++)
        if (e->outliers >= lasting[i].outliers && time >= lasting[i].time)
            return true;
    return false;
}

static void follow_episode(const detector *d, size_t place, episode *e)
{
    const point *p = &d->points[place];
    if (place - e->last > LONGEST_LULL || place - e->first > 2 * (size_t)e->outliers + 1)
        *e = (episode){ 0 };
    if (p->verdict != OUTLIER)
        return;
    if (!e->outliers || side_of(p) != side_of(&d->points[e->last]))
        *e = (episode){ .first = (uint32_t)place };
    e->last = (uint32_t)place;
    e->outliers++;
    e->has_fault |= p->standing == FAULT;
    e->has_accepted = p->standing == ACCEPTED || (e->has_accepted && p->standing != FAULT);
}

void follow_level(detector *d, size_t place)
{
    const point *p = &d->points[place];
    episode *e = &d->notes[place].episode;
    shift to = { 0 };
    if (other_level(d, place, &to) && is_nearer(p, to)) {
        if (follows_accepted(d, place))
            begin_era(d, (era){ e->first, place, to });
        else if (has_returned(d, place, to))
            begin_era(d, (era){ place + 1 - POINTS_OF_RETURN, place, to, .is_return = true });
    }
    follow_episode(d, place, e);
    if (p->verdict != OUTLIER || p->value == 0 || e->has_fault || !has_lasted(d, e))
        return;
    to = shift_of(d, e, false);
    if (to.scale != 0)
        begin_era(d, (era){ e->first, place, to });
}
