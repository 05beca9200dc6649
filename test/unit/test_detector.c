#include <math.h>

#include "agents/dw-quality/detector.h"
#include "test/unit/checks.h"

static const nature rows = { .least_change = 10, .busy_from = 20, .needs_week = true }, plain = { 0 };

typedef struct shape {
    int64_t bucket;
    double level, weekend, swing, weekly_growth, noise;
} shape;

static point points[6 * 7 * 24];

/* Fills `points`. Day 0 is a Monday, and the swing peaks at noon. */
static void generate(shape s, uint64_t seed)
{
    for (size_t i = 0; i < DW_COUNT(points); i++) {
        int64_t at = (int64_t)i * s.bucket;
        double mean = s.level * (at / DW_DAY % 7 >= 5 ? s.weekend : 1) *
                      (1 - s.swing * cos(2 * M_PI * (double)at / DW_DAY)) *
                      (1 + s.weekly_growth * (double)at / DW_WEEK);
        double normal = sqrt(-2 * log(1 - random_share(&seed))) * cos(2 * M_PI * random_share(&seed));
        points[i] = (point){ at, at, fmax(0, round(mean + s.noise * normal * sqrt(mean))) };
    }
}

static band band_at(size_t i, const nature *kind)
{
    return detector_expect(points, i, points[i].wall, kind);
}

static void shapes_are_learned(DW_UNUSED void **state)
{
    static const struct {
        shape shape;
        const nature *kind;
        size_t at;
        double expected, low, high;
    } cases[] = {
        { { DW_DAY, 1000, 0.3 }, &rows, 32, 1000, 800, 1200 },
        { { DW_DAY, 1000, 0.3 }, &rows, 33, 300, 240, 360 },
        { { DW_HOUR, 1000, 1, 0.5 }, &plain, 4 * 24 + 12, 1500, 1200, 1800 },
        { { DW_DAY, 20, 1 }, &rows, 21, 20, 10, 30 },
        { { DW_DAY, 0, 1 }, &plain, 12, 0, 0, 0 },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        generate(cases[i].shape, 1);
        band b = band_at(cases[i].at, cases[i].kind);
        expect(b.expected == cases[i].expected && b.low == cases[i].low && b.high == cases[i].high,
               "case %zu: %g in %g to %g\n", i, b.expected, b.low, b.high);
    }
    assert_true(isnan(band_at(0, &plain).expected) && isnan(band_at(9, &plain).expected) &&
                isnan(band_at(20, &rows).expected));
}

static void zero_is_an_anomaly_only_where_it_is_busy(DW_UNUSED void **state)
{
    assert_false(band_holds(band_around(20, 50, &rows), 0));
    assert_true(band_holds(band_around(5, 0, &rows), 0));
}

static void anomalies_are_not_learned(DW_UNUSED void **state)
{
    generate((shape){ DW_DAY, 1000, 1 }, 1);
    for (size_t i = 28; i < 50; i++)
        points[i] = (point){ points[i].at, points[i].wall, 5000, .verdict = OUTLIER };
    assert_true(band_at(50, &rows).high == 1200);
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
        for (size_t i = 4 * week; i < end; i++) {
            band b = band_at(i, &rows);
            expect(band_holds(b, points[i].value), "case %zu, point %zu: %g is not in %g to %g\n", c, i,
                   points[i].value, b.low, b.high);
            /* No trend is modelled, so fast growth widens the band. */
            double jump = cases[c].weekly_growth < 0.05 ? 2 : 3;
            expect(b.expected < 500 || !band_holds(b, jump * points[i].value), "case %zu, point %zu: a jump passes\n",
                   c, i);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_are_learned),
        cmocka_unit_test(zero_is_an_anomaly_only_where_it_is_busy),
        cmocka_unit_test(anomalies_are_not_learned),
        cmocka_unit_test(healthy_noise_stays_quiet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
