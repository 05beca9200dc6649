"""The metric history and its detector, through pushed points. test/unit/test_detector.c has the statistics."""

import math
import random
import sqlite3
from contextlib import closing

import pytest

from support.product import base_config, eventually
from support.shop import RAW_MONITOR

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
MONDAY = 1_767_571_200_000


@pytest.fixture
def product(install):
    return install(base_config("L1"))


def points(values, first=0, step=HOUR, metric="orders", source="till"):
    return [
        {"metric": metric, "source": source, "value": value, "timestamp": MONDAY + (first + n) * step}
        for n, value in enumerate(values)
    ]


def push(product, batch):
    return product.call("dw-incidents", "monitor_metrics", dataPoints=batch)


def alarmed(product, batch, step=HOUR):
    return [(found["timestamp"] - MONDAY) // step for found in push(product, batch)["detections"]]


def anomalies(product, **arguments):
    return product.call("dw-quality", "get_anomalies", **arguments)


def stored(product, sql):
    with closing(sqlite3.connect(product.state / "quality.db")) as db, db:
        return db.execute(sql).fetchall()


def trade(hours):
    rng = random.Random(1)
    return [round(rng.gauss(5000 - 3000 * math.cos(n * math.pi / 12), 60)) for n in range(hours)]


def test_a_detection_says_what_was_expected(product):
    result = push(product, points([1000] * 200 + [400]))
    assert result == {
        "recorded": 201,
        "anomaliesDetected": 1,
        "detections": [
            {"isAnomaly": True, "metric": "orders", "source": "till", "timestamp": MONDAY + 200 * HOUR}
            | {"value": 400, "expected": 1000, "low": 800, "high": 1200, "kind": "outlier"}
        ],
        "monitoredMetrics": [{"metric": "orders", "source": "till", "learning": False}],
    }


def test_a_new_series_is_learning_and_the_result_says_so(product):
    batch = points([1000] * 30, metric="old") + points([1000, 5], metric="new")
    result = push(product, batch)
    assert {each["metric"]: each["learning"] for each in result["monitoredMetrics"]} == {"old": False, "new": True}
    assert result["detections"] == []


def test_batches_order_and_restarts_change_no_verdict(product):
    values = trade(900)
    values[700:703] = [0, 0, 0]
    values[804] //= 2
    whole = points(values, metric="whole")
    random.Random(2).shuffle(whole)
    expected = [(found["timestamp"], found["expected"]) for found in push(product, whole)["detections"]]
    assert [(at - MONDAY) // HOUR for at, _ in expected] == [700, 701, 702, 804]
    found = []
    for first in range(0, 900, 78):
        found += push(product, points(values[first : first + 78], first))["detections"]
        if first == 624:
            product.run("shutdown")
    assert [(each["timestamp"], each["expected"]) for each in found] == expected


def test_a_late_point_is_judged_against_earlier_points_only(product):
    push(product, points([1000] * 200) + points([3000] * 400, 202))
    assert alarmed(product, points([1000, 3000], 200)) == [201]


def test_a_repeated_point_replaces_the_old_and_is_reported_once(product):
    push(product, points([1000] * 200))
    assert alarmed(product, points([5], 200) + points([1000], 200)) == []
    assert alarmed(product, points([400], 200)) == alarmed(product, points([400], 200)) == [200]
    assert [(each["buckets"], each["value"]) for each in anomalies(product)["anomalies"]] == [(1, 400)]
    assert alarmed(product, points([990], 200)) == []
    assert anomalies(product)["totalAnomalies"] == 0
    assert stored(product, "select count(*) from points") == [(201,)]


def test_points_without_a_time_keep_their_order_across_batches(product):
    for values in ([1000] * 5000, [1000] * 4999 + [5000]):
        result = push(product, [{"metric": "orders", "source": "till", "value": value} for value in values])
    assert [found["value"] for found in result["detections"]] == [5000]
    assert stored(product, "select count(*) from points") == [(10_000,)]


def test_a_lasting_shift_becomes_the_new_normal_with_or_without_a_diagnosis_between(product):
    values = [1000] * 30 + [2000] * 20
    assert alarmed(product, points(values, step=DAY, metric="at_once"), DAY) == list(range(30, 37))
    found = []
    for day in range(0, 50, 3):
        found += alarmed(product, points(values[day : day + 3], day, DAY), DAY)
        product.ask("check")
    assert found == list(range(30, 37))
    assert alarmed(product, points([1000], 50, DAY), DAY) == [50]


def test_a_metric_stuck_at_zero_stays_an_incident(product):
    push(product, points(trade(500)))
    for first in range(500, 3500, 1000):
        assert len(alarmed(product, points([0] * 1000, first))) == 1000
        assert product.ask("check")["incidents"]


def test_what_goes_on_from_a_fault_is_never_learned(product):
    push(product, points([1000] * 30 + [2000], step=DAY))
    product.ask("check")
    product.run("shutdown")
    stored(product, "update points set standing = 'fault' where verdict = 'outlier'")
    assert len(alarmed(product, points([2000] * 300, 31, DAY), DAY)) == 300


@pytest.mark.parametrize("level", [0, 3000])
def test_a_shift_that_a_person_dismissed_is_the_normal(product, level):
    push(product, points([1000] * 200 + [level]))
    [incident] = product.ask("check")["incidents"]
    product.act("dismiss", incident["id"])
    push(product, points([level], 201))
    assert product.ask("check")["incidents"] == []
    assert alarmed(product, points([level] * 300 + [9000], 202)) == [502]
    assert [each["severity"] for each in anomalies(product)["anomalies"]] == ["critical", "info"]


def test_a_pushed_null_rate_needs_a_material_rise(product):
    push(product, points([0, 0.001] * 100, metric="null_rate_email"))
    assert alarmed(product, points([0.005, 0, 1], 200, metric="null_rate_email")) == [202]
    assert anomalies(product)["anomalies"][0]["severity"] == "critical"


def test_an_anomaly_that_worsens_in_small_steps_is_reported_anew(product):
    push(product, points([1000] * 200))
    reported = []
    for value in (2000, 2100, 2200, 2300, 2400):
        push(product, points([value], 200))
        eventually(lambda: product.ask("check") and stored(product, "select 1 from points where not reported") == [])
        reported += stored(product, "select reported_value from points where verdict = 'outlier'")[0]
    assert reported == [2000, 2000, 2000, 2300, 2300]


def test_separate_episodes_are_separate_anomalies(product):
    values = [1000] * 300
    values[200:204] = [500, 1000, 500, 200]
    values[280] = 0
    values[290] = 1500
    push(product, points(values) + points([1000] * 250 + [3000], source="web"))

    def listed(**arguments):
        found = anomalies(product, **arguments)["anomalies"]
        return [((each["from"] - MONDAY) // HOUR, (each["to"] - MONDAY) // HOUR, each["value"]) for each in found]

    assert listed(datasetId="till") == [(290, 290, 1500), (280, 280, 0), (200, 203, 400)]
    assert listed(severity="critical") == [(280, 280, 0), (250, 250, 3000)]
    assert listed(fromTimestamp=MONDAY + 285 * HOUR) == [(290, 290, 1500)]
    assert len(listed(datasetId="till", deduplicatedOnly=False)) == 5
    newest = anomalies(product, limit=1)
    assert (newest["totalAnomalies"], newest["actionableAnomalies"], len(newest["anomalies"])) == (4, 4, 1)
    assert newest["anomalies"][0]["summary"] == (
        "orders of till is 1,500 where 1,000 was expected, in 1 point from 2026-01-17T02:00:00Z"
    )


def test_a_rebuild_doubles_old_buckets_while_today_looks_normal(install, shop):
    shop.build()
    product = install(shop.config(RAW_MONITOR | {"metrics": {"takings": "sum(total)"}}))
    assert product.ask("check", "--at", shop.at())["incidents"] == []
    shop.sql("update orders set total = 2 * total where landed_at < '2026-03-12'")
    shop.trade()
    product.ask("check", "--at", shop.at())
    [found] = anomalies(product, datasetId="cdc.orders")["anomalies"]
    assert (found["metric"], found["kind"], found["buckets"]) == ("takings", "restated", 9)
    assert found["value"] == 2 * found["expected"]


def test_old_points_expire_and_one_from_the_future_ages_nothing(product):
    push(product, points([1000] * 500, -500, DAY))
    assert stored(product, "select count(*), min(at) from points") == [(401, MONDAY - 401 * DAY)]
    push(product, points([1000], 1_000_000, DAY))
    assert stored(product, "select count(*) from points")[0][0] > 1


def test_a_long_series_is_trimmed_and_takes_a_point_from_long_ago(product):
    for first in range(0, 180_000, 10_000):
        assert push(product, points([1000] * 10_000, first, MINUTE))["detections"] == []
    product.run("shutdown")
    assert alarmed(product, points([100], 100_000.5, MINUTE) + points([100], 180_000, MINUTE), MINUTE) == [
        100_000,
        180_000,
    ]
    assert 100_000 <= stored(product, "select count(*) from points")[0][0] <= 100_002


def test_points_may_come_by_column(install):
    product = install(base_config())
    column = {
        "metric": "m",
        "source": "s",
        "values": [100] * 20 + [200],
        "timestamps": [60_000 * (n + 1) for n in range(21)],
    }
    [detection] = product.call("dw-incidents", "monitor_metrics", dataPoints=[], series=[column])["detections"]
    assert (detection["timestamp"], detection["value"]) == (21 * 60_000, 200)
    uneven = column | {"timestamps": [1]}
    assert "a timestamp for each value" in product.call_error(
        "dw-incidents", "monitor_metrics", dataPoints=[], series=[uneven]
    )
