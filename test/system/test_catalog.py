"""Blast radius and lineage."""

import json

import pytest

from support.catalog import CATALOG
from support.shop import SOURCE

MODELS = {
    "models/base.sql": f"select id as order_id, store, total, memo from {SOURCE}",
    "models/totals.sql": "select store, sum(total) as revenue, count(*) as n from {{ ref('base') }} group by 1",
    "models/counts.sql": "select store, n from {{ ref('totals') }}",
    "models/large.sql": "select order_id from {{ ref('base') }} where total > 1000",
    "models/exposures.yml": """exposures:
      - {name: board, type: dashboard, owner: {name: owner}, depends_on: ["ref('totals')"]}""",
}


@pytest.fixture
def product(install, shop, closed_port):
    for name in ("stg_orders", "sales"):
        (shop.project / f"models/{name}.sql").unlink()
    shop.write(MODELS)
    shop.build()
    config = shop.config()
    config["connections"]["airflow"] = {"type": "airflow", "url": f"http://127.0.0.1:{closed_port}"}
    return install(config | {"jobs": {"pay": {"connection": "airflow", "id": "payout", "reads": ["counts"]}}})


def reached(product, **arguments):
    result = product.call(CATALOG, "blast_radius_analysis", **arguments)
    return result["severity"], {entry["name"]: entry.get("columns") for entry in result["affected"]}


def edit_manifest(shop, change):
    path = shop.project / "target/manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest["nodes"])
    path.write_text(json.dumps(manifest))


def test_blast_radius_follows_columns_and_their_roles(product):
    everything = dict.fromkeys(["base", "totals", "counts", "large", "board", "pay"])
    assert reached(product, assetId="cdc.orders") == ("critical", everything)
    value_and_filter = {"base": ["total"], "totals": ["revenue"], "large": None, "board": None}
    assert reached(product, assetId="orders", columnName="TOTAL") == ("high", value_and_filter)
    grouping_key = dict.fromkeys(["totals", "counts", "board", "pay"])
    assert reached(product, tableIdentifier="main.base", columnName="store") == ("critical", grouping_key)
    assert reached(product, assetId="model.shop.base", columnName="memo") == ("low", {})


def test_max_depth_shortens_the_list_but_not_the_verdict(product):
    assert reached(product, assetId="orders", maxDepth=1) == ("critical", {"base": None})


def test_a_diff_counts_its_models_whole(product):
    diff = "--- a/shop/models/counts.sql\n+++ b/shop/models/counts.sql\n@@ -1 +1 @@\n-a\n+b\n"
    assert reached(product, prDiff=diff) == ("critical", {"pay": None})
    assert "unknown" in product.call_error(CATALOG, "blast_radius_analysis", prDiff=diff.replace("counts", "accounts"))


def test_a_model_that_cannot_be_traced_stays_in_the_blast_radius(product, shop):
    edit_manifest(shop, lambda nodes: nodes["model.shop.large"].update(compiled_code="select from where"))
    [entry] = product.call(CATALOG, "blast_radius_analysis", assetId="base", columnName="memo")["affected"]
    assert entry["name"] == "large" and "could not be traced" in entry["because"]


def test_sql_that_the_manifest_lacks_is_read_from_the_compiled_folder(product, shop):
    compiled = {}
    edit_manifest(shop, lambda nodes: compiled.update(sql=nodes["model.shop.large"].pop("compiled_code")))
    shop.write({"target/compiled/shop/models/large.sql": compiled["sql"]})
    assert reached(product, assetId="base", columnName="memo") == ("low", {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"assetId": "totls"}, 'the asset "totls" is unknown; did you mean totals?'),
        ({"assetId": "order"}, 'the asset "order" is unknown; did you mean orders?'),
        ({"assetId": "base", "columnName": "totl"}, "the column totl is unknown in base; did you mean total?"),
        (
            {"assetId": "warehouses"},
            'the asset "warehouses" is unknown; name a dbt model, a unique_id, or schema.table, such as base, '
            "large, totals, counts",
        ),
        ({}, "assetId or prDiff is required"),
    ],
)
def test_what_is_unknown_is_never_no_impact(product, arguments, message):
    assert product.call_error(CATALOG, "blast_radius_analysis", **arguments) == message


def test_a_table_that_dbt_does_not_know_has_an_unknown_impact(product, shop):
    shop.sql("create table ledger (id integer)")
    assert reached(product, assetId="ledger") == ("unknown", {})


def test_a_job_that_reads_nothing_known_is_a_warning(product):
    product.config["jobs"]["pay"]["reads"] = ["cuonts"]
    product.configure(product.config)
    [warning] = product.call(CATALOG, "blast_radius_analysis", assetId="counts")["warnings"]
    assert warning.startswith("jobs.pay.reads") and "did you mean counts?" in warning


def test_lineage_crosses_platforms(product):
    result = product.call(CATALOG, "trace_cross_platform_lineage", assetId="counts")
    assert [(entry["name"], entry["depth"]) for entry in result["upstream"]] == [
        ("orders", 3),
        ("base", 2),
        ("totals", 1),
    ]
    assert [entry["asset"] for entry in result["downstream"]] == ["job.pay"]
    crossings = {(edge["sourcePlatform"], edge["targetPlatform"]) for edge in result["crossPlatformEdges"]}
    assert crossings == {("warehouse", "dbt"), ("dbt", "airflow")}
    into_totals = [edge for edge in result["columnLineage"] if edge["target"] == "model.shop.totals"]
    assert [(edge["sourceColumn"], edge["targetColumn"], edge["role"]) for edge in into_totals] == [
        ("store", "store", "value"), ("total", "revenue", "value"), ("store", None, "grouping key"),
    ]  # fmt: skip
    assert result["columnLineageConfidence"] == 1

    near = product.call(CATALOG, "trace_cross_platform_lineage", assetId="counts", maxDepth=1, direction="upstream")
    assert ([entry["name"] for entry in near["upstream"]], near["downstream"]) == (["totals"], [])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text(path.read_text()[:900]), "half-written"),
        (lambda path: path.write_text(""), "half-written"),
        (lambda path: path.write_text("[" * 100_000), "half-written or damaged"),
        (lambda path: path.write_text('{"nodes": []}'), "not a dbt manifest"),
    ],
)
def test_a_bad_manifest_is_named_and_a_good_one_is_picked_up_again(product, shop, damage, cause):
    before = reached(product, assetId="base")
    damage(shop.project / "target/manifest.json")
    [warning] = product.call(CATALOG, "blast_radius_analysis", assetId="base")["warnings"]
    assert "is still in use" in warning and cause in warning
    assert reached(product, assetId="base") == before

    product.run("shutdown")
    message = product.call_error(CATALOG, "blast_radius_analysis", assetId="base", status=3)
    assert cause in message and "dbt compile" in message
    shop.build()
    assert reached(product, assetId="base") == before


def test_a_manifest_with_a_cycle_and_odd_values_does_no_harm(product, shop):
    def spoil(nodes):
        nodes["model.shop.base"]["depends_on"]["nodes"] += ["model.shop.counts", "model.shop.gone", 7, None]
        nodes["model.shop.large"].update(config=[], alias=3, original_file_path=None, compiled_code={})
        nodes["model.shop.nameless"] = {"resource_type": "model"}
        nodes["model.shop.nothing"] = None

    edit_manifest(shop, spoil)
    assert "large" in reached(product, assetId="orders", columnName="total")[1]
    assert product.call(CATALOG, "trace_cross_platform_lineage", assetId="large")["upstream"]
