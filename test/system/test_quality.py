"""Checks, monitors and pushed metrics."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from support.product import base_config, eventually
from support.shop import DAYS, RAW_MONITOR, STAGING_MONITOR, START, Shop

HOUR = 3_600_000


def metrics(result):
    return {metric["name"]: (metric["value"], metric["threshold"], metric["passed"]) for metric in result["metrics"]}


def statuses(report):
    return {entry["name"]: entry["status"] for entry in report["checked"]}


def test_a_check_holds_a_table_to_what_dbt_and_its_monitor_promise(tmp_path, install, server):
    shop = Shop(tmp_path, server)
    shop.write({"models/models.yml": "models: [{name: stg_orders, columns: [{name: store, tests: [not_null]}]}]"})
    shop.reread(0.25)
    shop.build()
    shop.sql("update stg_orders set store = null, total = null where order_id = 2000")
    keys, rows = len(shop.orders), len(shop.orders) + len(shop.orders) // 4
    result = install(shop.config(STAGING_MONITOR)).call("dw-quality", "run_quality_check", datasetId="STG_ORDERS")
    found = metrics(result)
    assert found["row_count"] == (rows, 1, True)
    assert found["null_rate_store"] == (pytest.approx(1 / rows), 0, False)
    assert found["null_rate_total"] == (pytest.approx(1 / rows), None, True)
    assert found["uniqueness_order_id"] == (pytest.approx(keys / rows), 1, False)
    newest = datetime.fromisoformat(shop.orders[-1][4]).replace(tzinfo=timezone.utc)
    assert found["freshness"] == (
        pytest.approx((result["checkedAt"] - newest.timestamp() * 1000) / HOUR, abs=1),
        48,
        False,
    )
    assert (result["status"], result["overallScore"]) == ("failed", 40)


def test_a_check_measures_what_was_asked_and_needs_no_dbt(install, shop):
    product = install(base_config() | {"connections": {"warehouse": shop.connection}})
    asked = {"datasetId": "orders", "schema": "main", "source": "sqlite", "metrics": ["uniqueness"]}
    result = product.call("dw-quality", "run_quality_check", columns=["_offset"], **asked)
    assert metrics(result) == {"row_count": (shop.offset, 1, True), "uniqueness__offset": (1, 1, True)}
    assert (result["status"], result["overallScore"]) == ("passed", 100)
    assert "did you mean total?" in product.call_error("dw-quality", "run_quality_check", columns=["totl"], **asked)
    assert "did you mean orders?" in product.call_error("dw-quality", "run_quality_check", datasetId="ordrs")

    shop.sql("delete from orders")
    empty = product.call("dw-quality", "run_quality_check", datasetId="orders")
    assert (empty["status"], empty["overallScore"], metrics(empty)["null_rate_id"]) == (
        "no_data",
        None,
        (None, None, False),
    )


def test_a_schema_snapshot_lists_the_columns(install, shop):
    result = install(shop.config()).call("dw-schema", "get_schema_snapshot", source="warehouse", table="ORDERS")
    assert (result["table"], result["columnCount"], result["columns"][0]) == (
        "orders",
        8,
        {"name": "id", "type": "integer"},
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"table": "stg_ordres"}, "did you mean stg_orders"),
        ({"table": "tag:none"}, "selects nothing"),
        (
            {"time_column": "place_at"},
            "time_column: the column place_at is unknown in stg_orders; did you mean placed_at?",
        ),
        ({"key": ["orderid"]}, "key: the column orderid is unknown in stg_orders; did you mean order_id?"),
        ({"metrics": {"m": "sum(totl)"}}, "metrics.m: the column totl is unknown"),
        ({"metrics": {"m": "1); drop table orders; --"}}, "metrics.m: "),
        ({"metrics": {"m": "(select max(memo) from orders)"}}, "subquery"),
        ({"metrics": {"m": "max(placed_at)"}}, "does not give a number"),
        ({"metrics": {"row_count": "count(*)"}}, "built-in"),
        ({"table": "orders", "time_column": "memo", "key": []}, "no value of memo could be read as a time"),
    ],
)
def test_a_monitor_that_cannot_run_says_why_and_stops_no_other(install, shop, change, reason):
    shop.build()
    product = install(shop.config(STAGING_MONITOR | change, RAW_MONITOR))
    report = product.ask("check", "--at", shop.at())
    assert reason in report["unchecked"][0]["reason"]
    assert statuses(report) == {"orders": "ok"}
    assert product.run("check", "--at", shop.at()).returncode == 3


def test_a_wrong_password_and_a_server_that_is_down_are_named_and_lose_nothing(
    tmp_path, install, postgres, closed_port
):
    shop = Shop(tmp_path, postgres)
    shop.reread()
    shop.build()
    product = install(
        shop.config(STAGING_MONITOR) | {"connections": {"warehouse": {"type": "postgres", "url": "${URL}"}}}
    )

    def check_with(url):
        (tmp_path / "secrets.env").write_text(f"URL={url}\n")
        return product.ask("check", "--at", shop.at())

    [incident] = check_with(shop.connection["url"])["incidents"]
    wrong_password = postgres.url(shop.database, password="not-the-password")
    nobody_listens = wrong_password.replace(f":{postgres.port}/", f":{closed_port}/")
    for url, advice in [
        (wrong_password, "check the user and password"),
        (nobody_listens, "check that the server is up"),
    ]:
        report = check_with(url)
        assert report["incidents"] == [incident]
        reasons = {failure["subject"]: failure["reason"] for failure in report["unchecked"]}
        assert advice in reasons["stg_orders"]
        assert advice in reasons[incident["id"]]
    assert "not-the-password" not in product.log()


def test_a_selector_monitors_each_of_its_tables(install, shop):
    shop.build()
    report = install(shop.config({"table": "stg_orders+"})).ask("check", "--at", shop.at())
    assert statuses(report) == {"stg_orders": "learning", "sales": "learning"}


def test_later_rows_are_ignored_and_a_check_out_of_order_changes_nothing(install, shop):
    shop.build()
    product = install(shop.config(RAW_MONITOR))
    assert statuses(product.ask("check", "--at", (START + timedelta(days=10)).isoformat())) == {"orders": "learning"}
    before = shop.at()
    shop.trade(500)
    assert statuses(product.ask("check", "--at", before)) == {"orders": "ok"}
    assert product.ask("check", "--at", START.isoformat())["skipped"] == "that time is before the last pass"
    assert product.ask("check", "--at", "2999-01-01T00:00:00Z")["skipped"] == "that time is in the future"
    assert statuses(product.ask("check", "--at", shop.at())) == {"orders": "anomalous"}


def test_a_load_that_comes_late_resolves_its_incident(install, shop):
    shop.build()
    product = install(shop.config(RAW_MONITOR))
    end_of_day = (shop.now + timedelta(days=1)).isoformat()
    [incident] = product.ask("check", "--at", end_of_day)["incidents"]
    assert [(s["metric"], s["value"], s["buckets"]) for s in incident["symptoms"]] == [("row_count", 0, 1)]
    shop.trade()
    assert product.ask("check", "--at", end_of_day)["incidents"] == []
    assert product.ask("receipt", incident["id"])["checks"][0]["passed"]


def test_a_column_that_goes_null_is_a_symptom(install, shop):
    shop.build()
    shop.sql(f"update orders set store = null where landed_at >= '{START + timedelta(days=DAYS - 1):%Y-%m-%d}'")
    [incident] = install(shop.config(RAW_MONITOR)).ask("check", "--at", shop.at())["incidents"]
    assert [(s["metric"], s["value"], s["expected"]) for s in incident["symptoms"]] == [("null_rate_store", 1, 0)]


def test_a_table_without_a_time_column_has_its_key_watched(install, shop):
    shop.build()
    product = install(shop.config({"table": "stg_orders", "key": "order_id"}))
    assert product.ask("check")["incidents"] == []
    shop.reread()
    shop.build()
    assert [incident["cause"]["kind"] for incident in product.ask("check")["incidents"]] == ["snapshot_reread"]


def test_days_are_those_of_the_configured_zone(tmp_path, install, server):
    shop = Shop(tmp_path, server)
    shop.build()
    zone = ZoneInfo("Europe/Berlin")
    midnight = shop.now.replace(tzinfo=zone)  # the day before had 23 hours
    product = install(shop.config(RAW_MONITOR) | {"timezone": zone.key})
    assert statuses(product.ask("check", "--at", midnight.isoformat())) == {"orders": "ok"}
    [incident] = product.ask("check", "--at", (midnight + timedelta(days=1)).isoformat())["incidents"]
    assert incident["symptoms"][0]["from"] == midnight.timestamp() * 1000


def test_pushed_points_are_judged_against_earlier_ones_and_open_an_incident(install):
    product = install(base_config("L1"))

    def push(values, first_hour):
        points = [
            {"metric": "latency", "source": "checkout", "value": value, "timestamp": (first_hour + n) * HOUR}
            for n, value in enumerate(values)
        ]
        return product.call("dw-incidents", "monitor_metrics", dataPoints=points[::-1])

    assert push([100, 900, 101], 1)["monitoredMetrics"] == [
        {"metric": "latency", "source": "checkout", "learning": True}
    ]
    assert push([100, 102, 98] * 10, 4)["detections"] == []
    product.run("shutdown")
    result = push([99, 500], 34)
    [detection] = result["detections"]
    assert (result["recorded"], detection["timestamp"], detection["value"], detection["expected"]) == (
        2,
        35 * HOUR,
        500,
        100,
    )

    [incident] = eventually(lambda: product.ask("incidents")["incidents"])
    assert (incident["cause"]["kind"], incident["cause"]["asset"]) == ("unknown", "checkout")
    assert 'the asset "checkout" is unknown' in incident["remarks"][0]
    assert len(product.ask("check")["incidents"]) == 1
    push([101], 36)
    assert product.ask("check")["incidents"] == []
