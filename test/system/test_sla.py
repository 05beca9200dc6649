"""Hard limits on measured and pushed metrics."""

import pytest

from support.product import base_config, eventually
from support.shop import RAW_MONITOR

HOUR = 3_600_000


@pytest.fixture
def product(install):
    return install(base_config("L1"))


def rule(metric, operator, threshold, **more):
    return {"metric": metric, "operator": operator, "threshold": threshold, **more}


def set_sla(product, dataset, *rules, **arguments):
    return product.call("dw-quality", "set_sla", datasetId=dataset, rules=rules, **arguments)


def broken_by(product, values, first_hour=1, metric="latency"):
    points = [
        {"metric": metric, "source": "checkout", "value": value, "timestamp": (first_hour + n) * HOUR}
        for n, value in enumerate(values)
    ]
    found = product.call("dw-incidents", "monitor_metrics", dataPoints=points)["detections"]
    return [each["value"] for each in found if each["kind"] == "limit"]


def test_each_operator_says_what_must_hold(product):
    breaking = {"lt": [5, 6], "lte": [6], "gt": [4, 5], "gte": [4], "eq": [4, 6]}
    set_sla(product, "checkout", *(rule(operator, operator, 5) for operator in breaking))
    assert {operator: broken_by(product, [4, 5, 6], metric=operator) for operator in breaking} == breaking


def test_a_limit_opens_an_incident_while_its_series_is_learning(product):
    warning = rule("latency", "lt", 200)
    critical = rule("latency", "lt", 500, severity="critical", description="The till times out.")
    result = set_sla(product, "checkout", warning, critical)
    assert result["created"] and result["sla"]["rules"] == [warning | {"severity": "warning"}, critical]
    product.run("shutdown")
    assert broken_by(product, [100, 900]) == [900]
    [found] = product.call("dw-quality", "get_anomalies")["anomalies"]
    assert (found["kind"], found["severity"], found["limit"]) == ("limit", "critical", critical)
    assert found["summary"] == (
        "latency of checkout is 900 where it must be below 500, in 1 point from 1970-01-01T02:00:00Z"
    )
    [incident] = eventually(lambda: product.ask("incidents")["incidents"])
    assert incident["cause"]["asset"] == "checkout"
    assert broken_by(product, [100], 3) == []
    assert product.ask("check")["incidents"] == []


def test_a_broken_limit_never_becomes_the_normal(product):
    set_sla(product, "checkout", rule("latency", "lte", 105))
    assert len(broken_by(product, [100] * 200 + [110] * 500)) == 500


def test_a_dry_run_tries_the_rules_and_keeps_none(product):
    broken_by(product, [100, 300])
    rules = [rule("latency", "lt", 200), rule("latency", "gt", 0), rule("latncy", "gt", 0)]
    result = set_sla(product, "checkout", *rules, dryRun=True)
    assert not result["created"]
    assert [(each["status"], each.get("value")) for each in result["evaluation"]] == [
        ("violated", 300),
        ("passed", 300),
        ("no_data", None),
    ]
    assert broken_by(product, [300], 3) == []


def test_rules_replace_the_earlier_ones(product):
    set_sla(product, "checkout", rule("latency", "lt", 200))
    assert broken_by(product, [300]) == [300]
    set_sla(product, "checkout")
    assert broken_by(product, [300, 300]) == []
    assert product.call("dw-quality", "get_anomalies")["anomalies"] == []


def test_a_limit_on_a_table_holds_its_newest_bucket_and_not_its_history(install, shop):
    shop.build()
    shop.sql("update orders set store = null where id % 10 = 0")
    product = install(shop.config(RAW_MONITOR))
    assert product.ask("check", "--at", shop.at())["incidents"] == []
    result = set_sla(product, "cdc.orders", rule("null_rate", "lt", 0.05))
    assert result["sla"]["datasetId"] == "source.shop.cdc.orders"
    assert [(each["metric"], each["status"]) for each in result["evaluation"]] == [("null_rate_store", "violated")]
    shop.trade()
    shop.sql("update orders set store = null where id % 10 = 0")
    assert product.ask("check", "--at", shop.at())["incidents"]
    [found] = product.call("dw-quality", "get_anomalies", datasetId="cdc.orders")["anomalies"]
    assert (found["metric"], found["kind"], found["buckets"], found["expected"]) == (
        "null_rate_store",
        "limit",
        2,
        0.05,
    )


def test_a_rule_that_makes_no_sense_is_refused(product):
    def refusal(bad):
        return product.call_error("dw-quality", "set_sla", datasetId="checkout", rules=[bad])

    assert "rules[0].operator must be one of lt, gt" in refusal(rule("latency", "under", 1))
    assert "rules[0].threshold is required" in refusal({"metric": "latency", "operator": "lt"})
