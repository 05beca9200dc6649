#include "agents/dw-quality/history.h"

#include <math.h>
#include <pthread.h>

#include "libdw/base/file.h"

/* The newest points of a series that are judged by; enough for weeks of a point a minute. */
enum { MOST_POINTS = 32000 };
/* A final bucket is restated when it moves by this share of its old value, or of half the series' usual size if that
 * is more. Rows leave old buckets for many good reasons, and enter them for few. */
#define RESTATED_RISE 0.1
#define RESTATED_FALL 0.25
/* An anomaly that moves on by this share is reported anew. */
#define WORSE_SHARE 0.25

static const char *const migrations[] = {
    /* 1 */
    "create table series (id integer primary key, asset text not null, metric text not null, definition text not null,"
    "                     monitor text, judged_through integer not null default 0, unique (asset, metric, definition));"
    "create table points (series integer not null references series, at integer not null, value real not null,"
    "                     expected real, low real, high real, verdict text not null, reported integer not null,"
    "                     standing text, primary key (series, at)) without rowid;"
    "create index unreported on points (series) where not reported;"
    "create table limits (asset text not null, metric text not null, operator text not null, threshold real not null,"
    "                     severity text not null, description text)",
    NULL,
};

static const char *const verdict_names[] = {
    [LEARNED] = "learned",   [NORMAL] = "normal",     [FINAL] = "final", [OUTLIER] = "outlier",
    [RESTATED] = "restated", [REPEATED] = "repeated", [LIMIT] = "limit",
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dw_store *store;

history *history_open(const dw_config *config, dw_error *err)
{
    pthread_mutex_lock(&lock);
    dw_autofree char *path = dw_path_join(config->state_dir, "quality.db");
    history *h = store = store ? store : dw_store_open(path, migrations, err);
    if (!h)
        pthread_mutex_unlock(&lock);
    return h;
}

void history_cleanup(history **h)
{
    if (dw_take(*h))
        pthread_mutex_unlock(&lock);
}

const char *verdict_name(verdict v)
{
    return verdict_names[v];
}

static double number_or_nan(const json_t *row, const char *key)
{
    return dw_json_get(row, key) ? dw_json_num(row, key) : NAN;
}

static point point_of(const json_t *row)
{
    int64_t at = dw_json_int(row, "at");
    point p = { at, dw_time_to_wall(at), dw_json_num(row, "value"), .reported = dw_json_int(row, "reported") };
    p.band = (band){ number_or_nan(row, "expected"), number_or_nan(row, "low"), number_or_nan(row, "high") };
    for (verdict v = LEARNED; v <= LIMIT; v++)
        if (dw_json_is(row, "verdict", verdict_names[v]))
            p.verdict = v;
    return p;
}

bool series_load(history *h, series *s, const char *asset, const char *metric, const char *definition,
                 const json_t *monitor, int64_t from, int64_t to, dw_error *err)
{
    dw_autofree char *settings = monitor ? dw_json_dump(monitor, 0) : NULL;
    json_auto_t *found =
        dw_store_rows(h,
                      "insert into series (asset, metric, definition, monitor) values (?, ?, ?, ?) "
                      "on conflict do update set monitor = excluded.monitor returning id, judged_through",
                      DW_VALUES(DW_TEXT(asset), DW_TEXT(metric), DW_TEXT(definition), DW_TEXT(settings)), err);
    s->id = dw_json_int(json_array_get(found, 0), "id");
    s->judged_through = dw_json_int(json_array_get(found, 0), "judged_through");
    return found && series_load_points(h, s, from, to, err);
}

bool series_load_points(history *h, series *s, int64_t from, int64_t to, dw_error *err)
{
    json_auto_t *rows =
        dw_store_rows(h, "select * from points where series = ? and at between ? and ? order by at desc limit ?",
                      DW_VALUES(DW_INT(s->id), DW_INT(from), DW_INT(to), DW_INT(MOST_POINTS)), err);
    s->count = s->capacity = json_array_size(rows);
    s->points = dw_alloc(s->capacity, sizeof *s->points);
    for (size_t i = 0; i < s->count; i++)
        s->points[s->count - 1 - i] = point_of(json_array_get(rows, i));
    return rows;
}

static size_t place_of(const series *s, int64_t at)
{
    size_t low = 0, high = s->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->points[middle].at < at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool series_has(const series *s, int64_t at)
{
    size_t place = place_of(s, at);
    return place < s->count && s->points[place].at == at;
}

static void insert(series *s, size_t place, int64_t at)
{
    if (s->count == s->capacity) {
        s->capacity = 2 * s->capacity + 64;
        s->points = dw_resize(s->points, s->capacity, sizeof *s->points);
    }
    memmove(&s->points[place + 1], &s->points[place], (s->count++ - place) * sizeof *s->points);
    s->points[place] = (point){ at, dw_time_to_wall(at), NAN, { NAN, NAN, NAN }, LEARNED };
}

band series_band_when_final(const series *s, const point *p)
{
    if (p->verdict == FINAL || p->verdict == RESTATED)
        return p->band; /* or many small steps would add up unseen */
    double usual = 0;
    for (size_t i = 0; i < s->count; i++)
        usual += is_anomaly(&s->points[i]) ? 0 : fabs(s->points[i].value) / (double)s->count;
    double size = fmax(fabs(p->value), usual / 2);
    band b = band_around(p->value, RESTATED_FALL * size, s->kind);
    b.high = band_around(p->value, RESTATED_RISE * size, s->kind).high;
    return b;
}

/* Sets the band that a point's new value is held to, and returns what it is called if it falls outside. */
static verdict set_band(const series *s, point *p, bool known, int64_t final_before)
{
    if (s->kind->must_be_zero) {
        p->band = (band){ 0, 0, 0 };
        return REPEATED;
    }
    /* An anomaly keeps the band that it broke, so that only a return to it counts as right again. */
    if (is_anomaly(p))
        return p->verdict;
    if (known && p->at < final_before) {
        p->band = series_band_when_final(s, p);
        return RESTATED;
    }
    if (known || p->at > s->judged_through)
        p->band = detector_expect(s->points, (size_t)(p - s->points), p->wall, s->kind);
    return OUTLIER;
}

const point *series_observe(series *s, int64_t at, double value, int64_t final_before)
{
    size_t place = place_of(s, at);
    bool known = series_has(s, at);
    if (!known)
        insert(s, place, at);
    point *p = &s->points[place];
    if (p->value == value)
        return p;

    bool was_reported = is_anomaly(p) && p->reported &&
                        fabs(value - p->band.expected) <= (1 + WORSE_SHARE) * fabs(p->value - p->band.expected);
    verdict outside = set_band(s, p, known, final_before);
    verdict inside = outside == RESTATED ? FINAL : NORMAL;
    p->verdict = isnan(p->band.expected) ? LEARNED : band_holds(p->band, value) ? inside : outside;
    p->reported = was_reported || !is_anomaly(p);
    p->value = value;
    p->changed = true;
    return p;
}

bool series_save(history *h, const series *s, dw_error *err)
{
    for (const point *p = s->points; p < s->points + s->count; p++)
        if (p->changed &&
            !dw_store_run(h, "replace into points values (?, ?, ?, ?, ?, ?, ?, ?, null)",
                          DW_VALUES(DW_INT(s->id), DW_INT(p->at), DW_REAL(p->value), DW_REAL(p->band.expected),
                                    DW_REAL(p->band.low), DW_REAL(p->band.high), DW_TEXT(verdict_names[p->verdict]),
                                    DW_INT(p->reported)),
                          err))
            return false;
    return dw_store_run(h, "update series set judged_through = ? where id = ?",
                        DW_VALUES(DW_INT(s->judged_through), DW_INT(s->id)), err);
}

void series_cleanup(series *s)
{
    free(dw_take(s->points));
}
