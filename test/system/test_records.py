"""What people record in the catalog: lineage that dbt cannot know, and notes."""

import pytest

from support.catalog import CATALOG, explain, reached
from support.product import eventually

REPORT = {"sourceDatasetId": "sales", "targetDatasetId": "Board pack", "targetType": "report"}


@pytest.fixture
def product(dbt, install):
    dbt.source("orders", "store, total, memo")
    dbt.model("sales", "select store, total as revenue, memo from {orders}")
    return install(dbt.config())


def record(product, **arguments):
    return product.call(CATALOG, "update_lineage", **(REPORT | arguments))


def define(product, content, asset="sales", **arguments):
    return product.call(
        CATALOG, "define_business_rule", assetId=asset, ruleType="definition", content=content, **arguments
    )


def contents(product, **arguments):
    return [rule["content"] for rule in product.call(CATALOG, "query_rules", **arguments)["rules"]]


def test_a_report_and_a_job_survive_a_reload_and_a_restart(product, dbt):
    record(product, platform="powerbi", owner="finance", schedule="Mondays 07:00")
    record(product, targetDatasetId="payout", targetType="job", owner="treasury")
    dbt.model("other", "select 1 as one")
    dbt.write()
    product.run("shutdown")
    result = product.call(CATALOG, "blast_radius_analysis", assetId="orders")
    assert (result["severity"], result["dashboardsAffected"], result["pipelinesAffected"]) == ("critical", 1, 1)
    report = result["affectedConsumers"][0]
    assert {key: report[key] for key in ("asset", "platform", "owner", "schedule", "depth")} == {
        "asset": "report.Board pack", "platform": "powerbi", "owner": {"name": "finance"},
        "schedule": "Mondays 07:00", "depth": 2,
    }  # fmt: skip


def test_recording_again_updates_what_is_given_and_keeps_the_rest(product):
    first = record(product, owner="finance", schedule="daily")
    second = record(product, targetDatasetId="board PACK", owner="board")
    assert second["edge"]["id"] == first["edge"]["id"]
    assert (second["target"]["owner"], second["target"]["schedule"]) == ({"name": "board"}, "daily")


@pytest.mark.parametrize(
    "reads",
    [
        {"columnMapping": [{"source": "REVENUE", "target": "Total", "transformation": "sum"}]},
        {"sqlTransformation": 'select sum(revenue) as "Total" from marts.sales'},
    ],
)
def test_a_reader_of_some_columns_is_reached_by_those_alone(product, reads):
    assert record(product, **reads)["warnings"] == []
    assert reached(product, "orders", "total") == {"sales": ["revenue"], "Board pack": ["Total"]}
    assert reached(product, "orders", "memo") == {"sales": ["memo"]}


@pytest.mark.parametrize(
    "sql", ["select * from marts.sales", "select revenue from elsewhere.takings", "EVALUATE sales"]
)
def test_sql_that_does_not_settle_the_columns_reads_them_all(product, sql):
    assert "is taken to read all of sales" in record(product, sqlTransformation=sql)["warnings"][0]
    assert reached(product, "sales", "memo") == {"Board pack": None}


def test_recording_never_narrows_an_edge(product):
    def mapping(column):
        return [{"source": column, "target": column, "transformation": "copy"}]

    record(product, columnMapping=mapping("revenue"))
    record(product, columnMapping=mapping("store"))
    assert [list(reached(product, "sales", column)) for column in ("revenue", "store", "memo")] == [
        ["Board pack"], ["Board pack"], [],
    ]  # fmt: skip
    record(product)
    assert "still reads all" in record(product, columnMapping=mapping("store"))["warnings"][0]
    assert reached(product, "sales", "memo") == {"Board pack": None}


@pytest.mark.parametrize("how", ["edge-1", "true"])
def test_deleting_an_edge_waits_for_a_person(product, how):
    record(product)
    asked = record(product, softDelete=how)
    assert asked["status"] == "awaiting_approval"
    assert reached(product, "sales") == {"Board pack": None}
    product.act("approve", asked["proposalId"])
    eventually(lambda: product.ask("proposals", asked["proposalId"])["state"] == "done")
    assert reached(product, "sales") == {}
    assert record(product)["edge"]["id"] == "edge-2"


def test_recording_needs_level_one_and_deleting_level_two(product, dbt):
    record(product)
    product.configure(dbt.config("L1"))
    assert "needs level L2" in product.call_error(CATALOG, "update_lineage", **REPORT, softDelete="edge-1")
    assert record(product)["status"] == "recorded"
    product.configure(dbt.config("L0"))
    assert "needs level L1" in product.call_error(CATALOG, "update_lineage", **REPORT)
    assert reached(product, "sales") == {"Board pack": None}


def test_an_edge_follows_its_table_to_a_new_id_and_warns_once_that_is_gone(product, dbt):
    record(product)
    dbt.nodes["sales"]["unique_id"] = "model.p.sales.v2"
    dbt.write()
    assert reached(product, "sales") == {"Board pack": None}
    del dbt.nodes["sales"]
    dbt.write()
    [warning] = product.call(CATALOG, "assess_impact", assetId="orders")["warnings"]
    assert warning.startswith("edge-1 says that report.Board pack reads model.p.sales, but dbt no longer has")


def test_a_feed_from_outside_lies_upstream(product):
    arguments = {"sourceDatasetId": "pos.orders", "targetDatasetId": "orders", "targetType": None}
    record(product, **arguments, sourceType="dataset", platform="kafka", transformationType="stream")
    result = product.call(CATALOG, "trace_cross_platform_lineage", assetId="sales")
    crossing = result["crossPlatformEdges"][0]
    assert (crossing["sourcePlatform"], crossing["knownFrom"], crossing["transformationType"]) == (
        "kafka",
        "recorded",
        "stream",
    )
    assert reached(product, "dataset.pos.orders") == {"orders": None, "sales": None}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"sourceDatasetId": "sale"}, "did you mean sales?"),
        ({"columnMapping": [{"source": "revenu", "target": "x"}]}, "did you mean revenue?"),
        ({"targetDatasetId": "sales", "targetType": None}, "are both model.p.sales"),
        (
            {"sourceDatasetId": "orders", "targetDatasetId": "sales", "targetType": None, "owner": "x"},
            "pass targetType",
        ),
        ({"softDelete": "false"}, "softDelete must be an edge's id"),
        ({"softDelete": "edge-9"}, "no such edge"),
    ],
)
def test_a_mistake_records_nothing(product, arguments, words):
    assert words in product.call_error(CATALOG, "update_lineage", **(REPORT | arguments))
    assert (reached(product, "orders"), product.ask("proposals")["proposals"]) == ({"sales": None}, [])


def test_rules_are_found_by_asset_and_by_words_and_outlast_their_model(product, dbt):
    conditions = [{"field": "store", "operator": "in", "value": [1, 2]}]
    rule = define(product, "Refunds are netted out", columnName="revenue", author="finance", conditions=conditions)
    assert (rule["assetId"], rule["conditions"], rule["deprecated"]) == ("model.p.sales", conditions, False)
    assert define(product, "Refunds are netted out", columnName="revenue")["ruleId"] == rule["ruleId"]
    define(product, "Stores 90 and up are tests'; drop table rules; --", "orders")
    assert contents(product, assetId="marts.sales") == ["Refunds are netted out"]
    assert contents(product, query="refund") == contents(product, query='how are "refunds" NEAR( netted')[:1]
    assert contents(product, assetId="orders", query="refund") == []
    assert explain(product, "sales")["documentation"]["rules"][0]["author"] == "finance"

    del dbt.nodes["sales"]
    dbt.write()
    product.run("shutdown")
    assert contents(product) == ["Stores 90 and up are tests'; drop table rules; --", "Refunds are netted out"]


def test_a_rule_can_be_corrected_and_retired(product):
    rule = define(product, "In dollars")["ruleId"]
    product.call(CATALOG, "update_business_rule", ruleId=rule, content="In cents")
    assert (contents(product, query="dollars"), contents(product, query="cents")) == ([], ["In cents"])
    assert product.call(CATALOG, "update_business_rule", ruleId=rule, deprecated=True)["content"] == "In cents"
    assert contents(product) == []
    assert "no such rule" in product.call_error(CATALOG, "update_business_rule", ruleId="rule-9", content="x")


def test_a_rule_about_nothing_known_is_refused(product):
    rule = {"ruleType": "definition", "content": "x"}
    assert "did you mean sales?" in product.call_error(CATALOG, "define_business_rule", assetId="sale", **rule)
    assert "did you mean memo?" in product.call_error(
        CATALOG, "define_business_rule", assetId="sales", columnName="mem", **rule
    )
    assert contents(product) == []
