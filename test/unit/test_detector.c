#include <math.h>
#include <time.h>

#include "agents/dw-quality/detector.h"
#include "test/unit/checks.h"

#define MONDAY INT64_C(1767571200000) /* 5 January 2026 */
enum { DAY = 24, WEEK = 7 * DAY, NOON = 30 * DAY + 12 /* of a Wednesday */ };

static const nature rows = { .least_change = 10, .busy_from = 20, .needs_week = true },
                    null_rate = { .least_change = 0.25, .only_rises_harm = true, .needs_week = true },
                    sum = { .needs_week = true }, plain = { 0 };

typedef struct shape {
    int64_t bucket;
    double level, weekend, swing, weekly_growth;
    double noise; /* 1 is Poisson's */
} shape;

static const shape busy_hourly = { DW_HOUR, 5000, 0.5, 0.6, .noise = 2 },
                   busy_daily = { DW_DAY, 5000, 0.4, .noise = 1 };

static point points[15 * WEEK];

static double random_normal(uint64_t *seed)
{
    return sqrt(-2 * log(1 - random_share(seed))) * cos(2 * M_PI * random_share(seed));
}

/* Fills `points`, from a Monday on. The swing peaks at noon, local time. */
static void generate(shape s, uint64_t seed)
{
    for (size_t i = 0; i < DW_COUNT(points); i++) {
        int64_t at = MONDAY + (int64_t)i * s.bucket, wall = dw_time_to_wall(at), since = wall - MONDAY;
        double mean = s.level * (since / DW_DAY % 7 >= 5 ? s.weekend : 1) *
                      (1 - s.swing * cos(2 * M_PI * (double)since / DW_DAY)) *
                      (1 + s.weekly_growth * (double)since / DW_WEEK);
        points[i] =
            (point){ at, wall, fmax(0, round(mean + s.noise * random_normal(&seed) * sqrt(mean))), { NAN, NAN, NAN } };
    }
}

static void scale(size_t from, size_t count, double factor)
{
    for (point *p = &points[from]; p < &points[from + count]; p++)
        p->value = round(p->value * factor);
}

/* Judges the points in [from, until) in turn, and gives the anomalies that standing. Returns how many there are. */
static size_t judge_as(standing given, const nature *kind, size_t from, size_t until)
{
    dw_auto(detector) *d = detector_new(kind);
    size_t anomalies = 0;
    for (point *p = &points[from]; p < &points[until]; p++) {
        p->band = detector_band_to_keep(d, detector_next(d, points, (size_t)(p - points), p->wall), p->value);
        p->verdict = isnan(p->band.expected) ? LEARNED : band_holds(p->band, p->value) ? NORMAL : OUTLIER;
        p->standing = is_anomaly(p) ? given : BENIGN;
        anomalies += is_anomaly(p);
    }
    return anomalies;
}

static size_t judge(const nature *kind, size_t from, size_t until)
{
    return judge_as(BENIGN, kind, from, until);
}

static band band_at(size_t i, const nature *kind)
{
    dw_auto(detector) *fresh = detector_new(kind);
    return detector_next(fresh, points, i, points[i].wall);
}

static void expect_near(double got, double wanted, double share)
{
    expect(fabs(got - wanted) <= share * fabs(wanted), "%g is not within %g of %g\n", got, share, wanted);
}

static void weekends_are_quiet_and_nights_quieter(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    assert_int_equal(judge(&rows, 0, 6 * WEEK), 0);
    expect_near(points[3 * WEEK + 12].band.expected, 8000, 0.03);
    expect_near(points[3 * WEEK].band.expected, 2000, 0.05);
    expect_near(points[3 * WEEK + 5 * DAY].band.expected, 1000, 0.08);
    assert_false(band_holds(points[3 * WEEK + 12].band, 4000));

    generate((shape){ DW_DAY, 10000, 0.3 }, 1);
    band friday = band_at(25, &rows), saturday = band_at(26, &rows);
    assert_true(friday.expected == 10000 && friday.low == 8000 && friday.high == 12000);
    assert_true(saturday.expected == 3000 && saturday.low == 2400 && saturday.high == 3600);
}

static void the_first_weekend_of_a_pushed_series_is_quiet(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    judge(&plain, 0, 2 * DAY);
    assert_int_equal(judge(&plain, 2 * DAY, 6 * WEEK), 0);
}

static void office_hours_are_a_shape_and_no_outage(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 500, 0, .noise = 1 }, 1);
    for (size_t day = 0; day < 42; day++) {
        scale(day * DAY, 8, 0);
        scale(day * DAY + 18, 6, 0);
    }
    points[NOON].value = 0;
    judge(&plain, 0, WEEK);
    assert_int_equal(judge(&plain, WEEK, 6 * WEEK), 1);
    assert_true(is_anomaly(&points[NOON]));
}

static void a_weekend_that_passed_for_a_new_normal_alarms_only_once(DW_UNUSED void **state)
{
    generate((shape){ 15 * DW_MINUTE, 10000, 0.3, .noise = 1 }, 1);
    assert_int_equal(judge(&plain, 0, 4 * WEEK), 72);
    assert_int_equal(judge(&plain, 4 * WEEK, DW_COUNT(points)), 0);
}

static void a_weekly_job_is_part_of_the_shape(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 100, 1, 0.5, .noise = 1 }, 1);
    for (size_t week = 0; week < 6; week++)
        scale(week * WEEK + 6 * DAY + 2, 1, 4);
    assert_int_equal(judge(&rows, 3 * WEEK, 6 * WEEK), 0);
}

static void a_series_says_when_it_is_learning(DW_UNUSED void **state)
{
    generate(busy_daily, 1);
    assert_true(isnan(band_at(0, &plain).expected) && isnan(band_at(9, &plain).expected));
    assert_true(!isnan(band_at(12, &plain).expected));
    assert_true(isnan(band_at(20, &rows).expected));
    assert_true(!isnan(band_at(21, &rows).expected));
}

static void growth_is_followed(DW_UNUSED void **state)
{
    generate((shape){ DW_DAY, 5000, 0.4, .weekly_growth = 0.1, .noise = 1 }, 1);
    assert_int_equal(judge(&rows, 21, 200), 0);
    expect_near(points[70].band.expected, 10000, 0.03);
    assert_false(band_holds(points[70].band, 7000));
}

static void in_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static int back_to_utc(DW_UNUSED void **state)
{
    in_zone("UTC");
    return 0;
}

static void seasons_go_by_local_time_across_daylight_saving(DW_UNUSED void **state)
{
    /* The clocks go forward on day 83 in the first zone, and back on day 90 in the second. */
    for (const char *const *zone = DW_LIST("CET-1CEST,M3.5.0,M10.5.0/3", "AEST-10AEDT,M10.1.0,M4.1.0/3"); *zone;
         zone++) {
        in_zone(*zone);
        generate(busy_hourly, 1);
        for (point *p = points; p < &points[DW_COUNT(points)]; p++)
            p->value *= p->wall % DW_DAY / DW_HOUR == 9 ? 5 : 1;
        assert_int_equal(judge(&rows, 11 * WEEK, 15 * WEEK), 0);

        double shortest = INFINITY, longest = 0;
        for (int64_t day = 0; day < 100; day++) {
            int64_t wall = MONDAY + day * DW_DAY, at = dw_time_from_wall(wall);
            double hours = (double)(dw_time_from_wall(wall + DW_DAY) - at) / DW_HOUR;
            points[day] = (point){ at, wall, 100000 * hours };
            shortest = fmin(shortest, hours);
            longest = fmax(longest, hours);
        }
        assert_true(longest - shortest == 1);
        assert_int_equal(judge(&rows, 21, 100), 0);
    }
}

static void a_nearly_constant_table_moves_by_three_rows(DW_UNUSED void **state)
{
    generate((shape){ DW_DAY, 8, 1 }, 1);
    assert_true(band_holds(band_at(30, &rows), 11) && band_holds(band_at(30, &plain), 11));
    assert_false(band_holds(band_at(30, &rows), 80));
    generate((shape){ DW_DAY, 100000, 1 }, 1);
    assert_true(band_holds(band_at(30, &rows), 100300));
}

static void a_count_is_at_least_poisson_noisy(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 100, 1 }, 1);
    band b = band_at(NOON, &rows);
    expect_near(b.low, 54.4, 0.01);
    expect_near(b.high, 154, 0.01);
    assert_true(band_at(NOON, &(nature){ .continuous = true }).high == 120);
}

static void a_null_rate_goes_from_nothing_to_half_a_percent(DW_UNUSED void **state)
{
    generate((shape){ DW_DAY }, 1);
    assert_true(band_holds(band_at(30, &null_rate), 0.005) && band_holds(band_at(30, &plain), 0.005));
}

static void a_constant_history_has_no_spread(DW_UNUSED void **state)
{
    generate((shape){ DW_DAY }, 1);
    assert_false(band_holds(band_at(30, &null_rate), 1) || band_holds(band_at(30, &null_rate), 0.4));
    assert_false(band_holds(band_at(30, &plain), 1));
    generate((shape){ DW_DAY, 3, 1 }, 1);
    assert_false(band_holds(band_at(30, &plain), 0));
}

static void zero_in_a_busy_bucket_always_alarms(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 400, 1, .noise = 6 }, 1);
    assert_true(band_at(NOON, &rows).low == 1 && band_at(NOON, &plain).low == 1);
    generate((shape){ DW_HOUR, 5, 1, .noise = 1 }, 1);
    assert_true(band_holds(band_at(NOON, &rows), 0) && band_holds(band_at(NOON, &plain), 0));
    assert_false(band_holds(band_around(20, 50, &rows), 0));
    assert_true(band_holds(band_around(5, 0, &rows), 0));
}

static void the_judged_point_is_not_in_its_own_baseline(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    band before = band_at(NOON, &rows);
    scale(NOON, WEEK, 100);
    band after = band_at(NOON, &rows);
    assert_memory_equal(&before, &after, sizeof before);
}

static void last_weeks_outage_does_not_widen_the_band(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    scale(NOON - WEEK, 6, 0.05);
    scale(NOON - 3 * DAY, 6, 0.05);
    assert_int_equal(judge(&rows, 3 * WEEK, NOON + 1), 12);
    expect_near(points[NOON].band.low, 6400, 0.03);

    /* Nor does one in history that was taken on trust. */
    generate(busy_hourly, 1);
    scale(NOON - WEEK - DAY, 2 * DAY, 0.05);
    expect_near(band_at(NOON, &rows).low, 6400, 0.05);
}

static void two_moderate_buckets_are_stronger_evidence_than_one(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 150, 1, .noise = 1 }, 1);
    points[NOON].value = points[NOON + 1].value = 97;
    points[NOON + 2].value = 145;
    assert_int_equal(judge(&rows, NOON, NOON + 3), 1);
    assert_true(is_anomaly(&points[NOON + 1]));
}

static void the_second_bucket_of_an_outage_keeps_room_for_its_true_value(DW_UNUSED void **state)
{
    generate((shape){ DW_HOUR, 150, 1, .noise = 1 }, 1);
    points[NOON].value = points[NOON + 1].value = 10;
    assert_int_equal(judge(&rows, NOON, NOON + 2), 2);
    assert_false(band_holds(band_at(NOON + 1, &rows), 105));
    assert_true(band_holds(points[NOON + 1].band, 105));
}

static void bursts_that_are_a_habit_stop_alarming(DW_UNUSED void **state)
{
    static const shape cases[] = { { DW_HOUR, 100, 1, .noise = 1 }, { DW_HOUR } };
    for (size_t c = 0; c < DW_COUNT(cases); c++) {
        generate(cases[c], 1);
        for (size_t i = 3 * WEEK; i < 7 * WEEK; i += 53)
            points[i].value = 1000;
        points[7 * WEEK].value = 5000;
        assert_int_equal(judge(&sum, 3 * WEEK, 5 * WEEK), 3);
        assert_int_equal(judge(&sum, 5 * WEEK, 7 * WEEK + 1), 1);
    }
}

static void a_lasting_shift_becomes_the_new_normal(DW_UNUSED void **state)
{
    generate(busy_daily, 1);
    scale(35, 100, 2);
    assert_int_equal(judge(&rows, 21, 135), 7);
    expect_near(points[42].band.expected, 10000, 0.03);
    expect_near(points[47].band.expected, 4000, 0.03);
    assert_false(band_holds(points[56].band, 5000));

    generate(busy_hourly, 1);
    scale(NOON, 6 * WEEK, 0.5);
    assert_int_equal(judge(&rows, 3 * WEEK, NOON + 6 * WEEK), 3 * DAY);
}

static void a_return_to_the_old_normal_is_no_news(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    scale(NOON, 4 * DAY, 2);
    assert_int_equal(judge(&rows, 3 * WEEK, NOON + 4 * WEEK), 3 * DAY);
    expect_near(points[NOON + WEEK].band.expected, 8000, 0.05);
}

static void a_metric_stuck_at_zero_stays_an_anomaly(DW_UNUSED void **state)
{
    generate(busy_daily, 1);
    scale(35, 300, 0);
    assert_int_equal(judge(&plain, 21, 335), 300);
    generate(busy_hourly, 1);
    scale(NOON, 10 * WEEK, 0);
    assert_int_equal(judge(&rows, 3 * WEEK, NOON + 10 * WEEK), 10 * WEEK);
}

static void a_fault_is_never_learned(DW_UNUSED void **state)
{
    generate(busy_daily, 1);
    scale(35, 300, 0.6);
    assert_int_equal(judge_as(FAULT, &rows, 21, 335), 300);
    assert_int_equal(judge(&rows, 335, 350), 0);
}

static void an_accepted_shift_is_the_normal_at_once(DW_UNUSED void **state)
{
    static const double factors[] = { 3, 0.5, 0 };
    for (size_t f = 0; f < DW_COUNT(factors); f++) {
        generate(busy_daily, 1);
        scale(35, 100, factors[f]);
        assert_int_equal(judge_as(ACCEPTED, &rows, 21, 135), 1);
        expect_near(points[42].band.expected, 5000 * factors[f], 0.05);
    }
}

static void an_accepted_spike_does_not_move_the_baseline(DW_UNUSED void **state)
{
    generate(busy_daily, 1);
    scale(35, 1, 3);
    assert_int_equal(judge_as(ACCEPTED, &rows, 21, 60), 1);
    expect_near(points[37].band.high, 6000, 0.03);
    expect_near(points[42].band.high, 6000, 0.03);
}

static void healthy_noise_stays_quiet(DW_UNUSED void **state)
{
    static const shape cases[] = {
        { DW_DAY, 5000, 0.4, 0, 0, 3 },    { DW_DAY, 5000, 0.4, 0, 0.02, 1 },    { DW_HOUR, 30, 0.5, 0.8, 0, 1 },
        { DW_HOUR, 2000, 0.4, 0.6, 0, 1 }, { DW_HOUR, 2000, 0.4, 0.6, 0.05, 1 },
    };
    for (size_t c = 0; c < DW_COUNT(cases); c++) {
        generate(cases[c], c);
        size_t week = (size_t)(DW_WEEK / cases[c].bucket), end = DW_MIN(DW_COUNT(points), 50 * week);
        expect(judge(&rows, 3 * week, end) == 0, "case %zu alarms\n", c);
        for (size_t i = 4 * week; i < end; i++)
            expect(points[i].band.expected < 500 || !band_holds(points[i].band, 2 * points[i].value),
                   "case %zu, point %zu: a doubling passes\n", c, i);
    }
}

static void a_detector_that_goes_back_agrees_with_a_fresh_one(DW_UNUSED void **state)
{
    generate(busy_hourly, 1);
    scale(NOON, WEEK, 2);
    judge(&plain, 0, 7 * WEEK);
    dw_auto(detector) *d = detector_new(&plain);
    uint64_t seed = 1;
    for (int turn = 0; turn < 100; turn++) {
        size_t i = 3 * WEEK + (size_t)(random_share(&seed) * 3 * WEEK);
        band kept = detector_next(d, points, i, points[i].wall), fresh = band_at(i, &plain);
        assert_memory_equal(&kept, &fresh, sizeof kept);
    }
}

static void extreme_values_give_a_band(DW_UNUSED void **state)
{
    static const double sizes[] = { 1e300, -1e300, 1e-300, -5 };
    for (size_t s = 0; s < DW_COUNT(sizes); s++) {
        generate((shape){ DW_HOUR, 100, 1, .noise = 0.1 }, 1);
        for (point *p = points; p < &points[NOON]; p++)
            p->value *= sizes[s] / 100;
        assert_int_equal(judge(&plain, 0, NOON), 0);
        expect_near(points[NOON - 1].band.expected, sizes[s], 0.05);
    }
}

int main(void)
{
    in_zone("UTC");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weekends_are_quiet_and_nights_quieter),
        cmocka_unit_test(the_first_weekend_of_a_pushed_series_is_quiet),
        cmocka_unit_test(office_hours_are_a_shape_and_no_outage),
        cmocka_unit_test(a_weekend_that_passed_for_a_new_normal_alarms_only_once),
        cmocka_unit_test(a_weekly_job_is_part_of_the_shape),
        cmocka_unit_test(a_series_says_when_it_is_learning),
        cmocka_unit_test(growth_is_followed),
        cmocka_unit_test_teardown(seasons_go_by_local_time_across_daylight_saving, back_to_utc),
        cmocka_unit_test(a_nearly_constant_table_moves_by_three_rows),
        cmocka_unit_test(a_count_is_at_least_poisson_noisy),
        cmocka_unit_test(a_null_rate_goes_from_nothing_to_half_a_percent),
        cmocka_unit_test(a_constant_history_has_no_spread),
        cmocka_unit_test(zero_in_a_busy_bucket_always_alarms),
        cmocka_unit_test(the_judged_point_is_not_in_its_own_baseline),
        cmocka_unit_test(last_weeks_outage_does_not_widen_the_band),
        cmocka_unit_test(two_moderate_buckets_are_stronger_evidence_than_one),
        cmocka_unit_test(the_second_bucket_of_an_outage_keeps_room_for_its_true_value),
        cmocka_unit_test(bursts_that_are_a_habit_stop_alarming),
        cmocka_unit_test(a_lasting_shift_becomes_the_new_normal),
        cmocka_unit_test(a_return_to_the_old_normal_is_no_news),
        cmocka_unit_test(a_metric_stuck_at_zero_stays_an_anomaly),
        cmocka_unit_test(a_fault_is_never_learned),
        cmocka_unit_test(an_accepted_shift_is_the_normal_at_once),
        cmocka_unit_test(an_accepted_spike_does_not_move_the_baseline),
        cmocka_unit_test(healthy_noise_stays_quiet),
        cmocka_unit_test(a_detector_that_goes_back_agrees_with_a_fresh_one),
        cmocka_unit_test(extreme_values_give_a_band),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
