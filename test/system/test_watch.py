"""How monitors measure tables: the false alarms, missed alarms and wrong answers that watching is known for."""

import random
from zoneinfo import ZoneInfo

import pytest
from test_watch_estate import DAY, EVENTS, HOUR, START, TOTAL, checks, near

pytest_plugins = ["test_watch_estate"]


# False alarms


def test_a_quiet_weekend_is_expected_and_the_same_rows_on_a_monday_are_not(estate):
    estate.fill(27, lambda day: 40 if day.weekday() > 4 else 400)
    estate.watch(EVENTS)
    assert checks(estate.check())["row_count"] == ("ok", 40)
    estate.fill(2, 40)
    assert estate.check()["status"] == "anomalous"
    assert estate.symptoms() == {"row_count": near(40, 400)}


def test_a_daylight_saving_day_has_23_hours_and_its_hours_go_by_the_instant(either):
    zone = ZoneInfo("Europe/Berlin")
    either.stamp = lambda at: repr(f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}")
    either.now -= HOUR
    either.fill(28 * 24 - 1, 4, HOUR)
    either.watch(EVENTS, EVENTS | {"bucket": "1h"}, timezone=zone.key)
    assert sorted(checks(outcome)["row_count"] for outcome in either.report()["checked"]) == [("ok", 4), ("ok", 92)]


def test_three_rows_more_and_one_null_in_two_hundred_are_not_material(estate):
    estate.fill(28, 200)
    estate.fill(1, 203, regions=(None,) + ("east",) * 202)
    estate.watch(EVENTS)
    assert estate.check()["status"] == "ok"
    columns = estate.product.call("dw-quality", "get_quality_score", datasetId="events")["columnBreakdown"]
    assert {"column": "region", "nullRate": pytest.approx(1 / 203), "status": "ok"} in columns


def test_a_check_before_the_load_waits_and_past_expected_by_calls_it_late(estate):
    estate.fill(28)
    estate.watch(EVENTS | {"expected_by": "6h"})
    assert estate.check()["status"] == "ok"
    assert estate.check(DAY + 5 * HOUR)["status"] == "waiting"
    assert estate.symptoms() == {}

    report = estate.report(DAY + 7 * HOUR)
    assert (report["checked"][0]["status"], len(report["incidents"])) == ("late", 1)
    assert estate.symptoms() == {"freshness": (31.12, 31)}
    estate.fill(1)
    report = estate.report(8 * HOUR)
    assert (report["checked"][0]["status"], report["incidents"]) == ("ok", [])


def test_a_bucket_that_a_build_has_only_half_filled_waits_for_the_next_build(estate):
    estate.model(facts="{{ config(materialized='table') }} select * from EVENTS")
    estate.fill(28)
    estate.fill(1, 20, DAY / 5)
    estate.built(estate.now)
    estate.fill(1, 80, DAY * 4 / 5)
    estate.watch(EVENTS | {"table": "facts"})
    assert estate.check(HOUR)["status"] == "waiting"
    estate.built(estate.now + 2 * HOUR)
    outcome = estate.check(3 * HOUR)
    assert (outcome["status"], checks(outcome)["row_count"]) == ("ok", ("ok", 100))


def test_a_new_segment_is_learning_and_the_result_says_so(either):
    either.fill(28, 400)
    either.fill(2, 420, regions=("east", "west") * 10 + ("o'hare",))
    either.watch(EVENTS | {"segment_by": "region"})
    outcome = either.check()
    assert (outcome["status"], outcome["notes"]) == ("ok", ["the segment o'hare of region is new, and still learning"])


def test_a_model_that_follows_its_traffic_or_absorbs_a_replayed_load_keeps_its_ratio(estate):
    estate.model(
        facts="select id, at from (select *, row_number() over (partition by id order by at) as n from EVENTS) e "
        "where n = 1"
    )
    estate.fill(28)
    estate.sql(f"insert into events select * from events where id > {estate.serial - 100}")
    estate.fill(1, 400)
    estate.build()
    estate.watch(EVENTS | {"table": "facts"})
    assert checks(estate.check())["rows_per_input_row"] == ("ok", 1)
    assert list(estate.symptoms("facts")) == ["row_count"]


# Missed alarms


def test_a_join_that_drops_or_repeats_a_quarter_of_sixty_rows_shows_at_once(either):
    either.sql("create table parties as select 1 as party union all select 2 union all select 2")
    either.model(
        staged="{{ config(materialized='ephemeral') }} select id, party, at as happened from EVENTS",
        facts="select s.id, s.happened as at from {{ ref('staged') }} s join parties p on p.party = s.party",
        hourly="select at, count(*) as n from EVENTS group by at",
    )
    rng = random.Random(1)
    either.fill(12, lambda _: rng.randrange(30, 120), HOUR)
    either.build()
    either.watch(EVENTS | {"table": "facts hourly", "bucket": "1h"})
    ratios = {o["name"]: checks(o).get("rows_per_input_row") for o in either.report()["checked"]}
    assert ratios == {"facts": ("ok", 1), "hourly": None}

    either.fill(1, 60, HOUR, party=lambda n: 1 if n % 4 else 9)
    [incident] = either.report()["incidents"]
    assert either.symptoms("facts") == {"rows_per_input_row": (0.75, 1)}
    assert incident["symptoms"][0]["input"] == "source.shop.raw.events"
    either.sql("update events set party = 1")
    assert either.report()["incidents"] == []

    either.fill(1, 60, HOUR, party=lambda n: 1 if n % 4 else 2)
    either.check()
    assert either.symptoms("facts") == {"rows_per_input_row": (1.25, 1)}


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("insert into events select * from events where id between 101 and 600", {"row_count": 500, "total": 5000}),
        ("update events set amount = 20 where id between 101 and 600", {"total": 5000}),
    ],
    ids=["rows", "sums"],
)
def test_old_buckets_that_double_while_today_looks_normal_are_caught(either, damage, found):
    either.fill(28)
    either.watch(EVENTS | TOTAL)
    either.check()
    either.sql(damage)
    either.fill(1)
    assert either.check()["scanned"] == "all"
    assert either.symptoms() == {metric: (2 * was, was) for metric, was in found.items()}


def test_a_table_without_a_time_column_is_judged_by_its_growth_and_goes_stale(estate):
    estate.fill(1, 20_000)
    estate.watch({"table": "events"} | TOTAL)
    for _ in range(24):
        estate.fill(1, 500)
        estate.check()
    assert checks(estate.check())["growth_of_row_count"] == ("ok", 500)

    estate.fill(1, 300)
    assert len(estate.report()["incidents"]) == 1
    assert estate.symptoms() == {"growth_of_row_count": near(300, 500), "growth_of_total": near(3000, 5000)}
    estate.fill(1, 700)
    assert checks(estate.check())["growth_of_row_count"] == ("ok", 500)

    assert estate.check(DAY + HOUR)["status"] == "ok"
    assert estate.check(3 * DAY)["status"] == "late"
    assert estate.symptoms()["freshness"] == (72, 48)


def test_a_limit_holds_a_growing_table_to_its_total(estate):
    estate.watch({"table": "events"})
    rules = [{"metric": "row_count", "operator": "lt", "threshold": 650}]
    estate.product.call("dw-quality", "set_sla", datasetId="events", rules=rules)
    for _ in range(7):
        estate.fill(1)
        report = estate.report()
    assert (estate.symptoms(), len(report["incidents"])) == ({"row_count": (700, 650)}, 1)
    estate.sql("delete from events where id > 640")
    assert estate.report()["incidents"] == []


def test_last_weeks_outage_does_not_hide_this_weeks(estate):
    estate.fill(28, 400)
    estate.watch(EVENTS)
    estate.check()
    for rows in ([150] + [400] * 6) * 2:
        estate.fill(1, rows)
    estate.check()
    found = estate.product.call("dw-quality", "get_quality_summary", datasetId="events")["anomalies"]
    assert [(s["value"], s["expected"]) for s in found] == [near(150, 400)] * 2


def test_zero_rows_in_a_busy_bucket_alarm_however_wide_the_band(estate):
    rng = random.Random(2)
    estate.fill(35, lambda _: rng.randrange(30, 300))
    estate.watch(EVENTS)
    estate.check(DAY)
    assert estate.symptoms()["row_count"][0] == 0


def test_a_small_segment_that_vanishes_counts_as_zero_though_the_total_hides_it(either):
    either.fill(28, 600, regions=("east",) * 19 + (None,))
    either.watch(EVENTS | {"segment_by": ["region", "party"]})
    assert either.check()["status"] == "ok"
    either.fill(1, 570, regions=("east",))
    [incident] = either.report()["incidents"]
    assert either.symptoms() == {("row_count", None): near(0, 30)}
    assert incident["symptoms"][0]["segment"] == {"column": "region", "value": None}
    either.now -= DAY
    either.fill(1, 30, regions=(None,))
    assert either.report()["incidents"] == []


def test_segments_are_capped_in_the_warehouse_and_the_largest_are_watched(either):
    either.fill(3, 170, regions=[f"large-{n}" for n in range(50)] * 3 + [f"small-{n}" for n in range(20)])
    either.watch(EVENTS | {"segment_by": "region"})
    assert either.check()["notes"] == ["region has more segments than the 50 that are watched"]
    found = either.product.call("dw-quality", "get_quality_summary", datasetId="events")["checks"]
    assert {c["segment"]["value"] for c in found if "segment" in c} == {f"large-{n}" for n in range(50)}


# Wrong answers


def test_an_empty_table_is_no_data_and_verifies_no_fix(estate):
    estate.fill(3)
    estate.sql("insert into events select * from events where id = 5")
    estate.watch(EVENTS | {"key": ["id", "party"]})
    [incident] = estate.report()["incidents"]
    estate.sql("delete from events")
    assert incident["id"] in [each["id"] for each in estate.report()["incidents"]]
    assert checks(estate.check())["duplicate_keys"] == ("no_data", None)
    assert estate.product.call("dw-quality", "get_quality_score", datasetId="events")["breakdown"]["uniqueness"] is None


def test_zero_null_and_a_failed_query_are_three_things_and_every_check_is_accounted_for(either):
    either.fill(3)
    metrics = {"zero": "sum(amount * 0)", "nothing": "sum(case when amount < 0 then 1 end)"}
    either.watch(EVENTS | {"key": "id", "metrics": metrics}, EVENTS | {"metrics": {"broken": "no_such_sum(amount)"}})
    report = either.report()
    assert checks(report["checked"][0]) == {
        "row_count": ("learning", 100),
        "zero": ("learning", 0),
        "nothing": ("null", None),
        "freshness": ("ok", 0.12),
        "duplicate_keys": ("ok", 0),
    }
    assert [(each["status"], "no_such_sum" in each["reason"]) for each in report["unchecked"]] == [("unchecked", True)]


def test_a_mixed_case_table_is_found_under_the_name_that_is_stored(either):
    either.fill(3)
    either.sql('create table "Mixed Case" as select at as "At", region as "Order", id as "Key" from events')
    either.watch({"table": "mixed case", "time_column": "AT", "settle": "0s", "segment_by": "order", "key": "key"})
    assert checks(either.check())["row_count"] == ("learning", 100)


TOKYO = ZoneInfo("Asia/Tokyo")
TIME_FORMS = {
    "timestamp": lambda at: repr(f"{at.astimezone(TOKYO):%Y-%m-%d %H:%M:%S}"),
    "timestamptz": lambda at: repr(at.isoformat()),
    "date": lambda at: repr(f"{at.astimezone(TOKYO):%Y-%m-%d}"),
    "text": lambda at: repr(at.astimezone(ZoneInfo("America/Denver")).isoformat()),
    "bigint": lambda at: str(int(at.timestamp() * 1000)),
    "integer": lambda at: str(int(at.timestamp())),
}


def test_local_times_dates_text_and_epoch_counts_give_the_same_days(either):
    for kind, stamp in TIME_FORMS.items():
        either.sql("drop table events")
        either.sql(f"create table events (id bigint, at {kind}, region text, party integer, amount integer)")
        either.stamp, either.now = stamp, START - 9 * HOUR
        either.fill(4, lambda start: 20 + start.day)
        either.sql(f"alter table events rename to in_{kind}")
        either.sql("create table events (id bigint)")
    either.watch(*(EVENTS | {"table": f"in_{kind}"} for kind in TIME_FORMS), timezone=TOKYO.key)
    rows = {outcome["name"]: checks(outcome)["row_count"][1] for outcome in either.report(-DAY)["checked"]}
    assert rows == {f"in_{kind}": 23 for kind in TIME_FORMS}


@pytest.mark.parametrize("kind", ["timestamp", "text", "bigint"])
def test_the_bounds_are_converted_so_that_old_partitions_are_pruned(on_postgres, kind):
    estate, stamp = on_postgres, TIME_FORMS[kind]
    estate.sql("drop table events")
    estate.sql(f"create table events (id int, at {kind}, region text, party int, amount int) partition by range (at)")
    old, recent = stamp(START - 400 * DAY), stamp(START - 200 * DAY)
    estate.sql(f"create table old partition of events for values from ({old}) to ({recent})")
    estate.sql("create table recent partition of events default")
    estate.stamp = stamp
    estate.fill(3)
    estate.watch(EVENTS, timezone=TOKYO.key)
    estate.check()
    estate.product.run("shutdown")
    scans = "select relname from pg_stat_user_tables where seq_scan > 0 and relname in ('old', 'recent')"
    assert estate.sql(scans) == [("recent",)]


def test_a_check_that_outruns_its_budget_is_over_budget_and_never_passed(on_postgres):
    on_postgres.fill(3)
    on_postgres.sql("create view slow as select events.* from events, pg_sleep(60)")
    on_postgres.watch(EVENTS | {"table": "slow", "budget": "1s"})
    report = on_postgres.report()
    [outcome] = report["unchecked"]
    assert (report["checked"], outcome["status"]) == ([], "over_budget")
    assert "raise the monitor's `budget`" in outcome["reason"]
    score = on_postgres.product.call("dw-quality", "get_quality_score", datasetId="slow")
    assert (score["status"], score["score"]) == ("over_budget", None)
