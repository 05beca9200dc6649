"""Reading dbt's artifacts: every version, odd JSON, reloads, and what is kept between them."""

import hashlib
import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from support.catalog import CATALOG, explain, reached


@pytest.fixture
def dbt(dbt):
    dbt.source("orders", "id integer, total numeric, memo text")
    dbt.model("base", "select * from {orders}")
    dbt.model("sums", "select sum(total) as revenue from {base}")
    return dbt


def as_version(dbt, version):
    """Takes away what later versions brought."""
    dbt.metadata["dbt_schema_version"] = f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"
    if version < 10:
        dbt.metadata["project_id"] = hashlib.md5(dbt.metadata.pop("project_name").encode()).hexdigest()
    for node in dbt.nodes.values():
        if version < 9:
            node.pop("attached_node", None)
        if version < 7 and "raw_code" in node:
            node["raw_sql"], node["compiled_sql"] = node.pop("raw_code"), node.pop("compiled_code")


@pytest.mark.parametrize("version", [1, 4, 6, 7, 9, 10, 12, 20])
def test_every_version_gives_the_same_assets(dbt, install, version):
    dbt.model("packaged", "select id from {base}")["package_name"] = "utils"
    metadata = {"name": "unique", "kwargs": {"column_name": "id"}}
    dbt.add("test", "unique_id", ["base"], attached_node="model.p.base", test_metadata=metadata)
    as_version(dbt, version)
    product = install(dbt.config())
    assert reached(product, "orders", "total") == {"base": ["total"], "sums": ["revenue"]}
    result = explain(product, "base")
    assert (result["asset"]["keys"], result["asset"]["owned"]) == ([["id"]], True)
    assert result["manifest"]["schemaVersion"] == version
    assert explain(product, "packaged")["asset"]["owned"] is False


def test_what_python_and_windows_write_loads(dbt, install):
    dbt.nodes["base"] |= {
        "meta": {"nan": float("nan"), "low": float("-inf"), "high": float("inf"), "huge": 10**40},
        "description": 'NaN, "Infinity" \\ and a lone \ud800 beside \x00',
        "original_file_path": "models\\base.sql",
    }
    product = install(dbt.config())
    path = dbt.target / "manifest.json"
    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(dbt.manifest(), indent=1).replace("\n", "\r\n").encode())
    result = explain(product, "base")
    assert result["documentation"]["description"].startswith('NaN, "Infinity" \\ and a lone ')
    assert result["documentation"]["description"].endswith(" beside \ufffd")
    assert (result["asset"]["path"], result["warnings"]) == ("models/base.sql", [])


def test_owners_come_from_meta_groups_and_exposures(dbt, install):
    group = {"name": "finance", "owner": {"name": "Finance", "email": ["a@example.com", "b@example.com"]}}
    dbt.rest["groups"] = {"group.p.finance": group}
    dbt.nodes["sums"]["group"] = "finance"
    dbt.nodes["base"] |= {"group": "finance", "config": {"meta": {"owner": "@platform"}}}
    dbt.add("exposure", "board", ["sums"], type="dashboard", owner={"name": None, "email": "c@example.com"})
    product = install(dbt.config())
    assert {name: explain(product, name)["asset"].get("owner") for name in dbt.nodes} == {
        "orders": None,
        "base": {"name": "@platform"},
        "sums": {"name": "Finance", "email": "a@example.com, b@example.com"},
        "board": {"email": "c@example.com"},
    }


def test_a_changed_manifest_is_reloaded_and_its_age_shown(dbt, install):
    dbt.metadata["generated_at"] = "2020-01-01T00:00:00.123456Z"
    product = install(dbt.config())
    manifest = explain(product, "base")["manifest"]
    assert manifest["generatedAt"] == 1_577_836_800_123
    assert abs(manifest["generatedAt"] + manifest["ageMs"] - 1000 * time.time()) < 60_000
    dbt.model("memos", "select memo from {base}")
    dbt.write()
    assert reached(product, "base", "memo") == {"memos": ["memo"]}


def test_earlier_code_is_kept_up_to_a_limit(dbt, install):
    product = install(dbt.config())
    codes = [f"select sum(total) + {n} as revenue from {{base}}" for n in (*range(11), 0)]
    for code in codes:
        dbt.model("sums", code)
        dbt.write()
        explain(product, "base")
    product.run("shutdown")
    versions = explain(product, "sums")["metadata"]["versions"]
    assert [version["rawCode"] for version in versions] == codes[::-1][:10]
    assert versions[1]["checksum"] == hashlib.sha256(codes[-2].encode()).hexdigest()
    assert len(explain(product, "base")["metadata"]["versions"]) == 1


def test_compiled_sql_outlasts_a_partial_run_but_not_an_edit(dbt, install):
    product = install(dbt.config())
    assert reached(product, "base", "memo") == {}
    stale = dbt.nodes["sums"].pop("compiled_code")
    dbt.write()
    product.run("shutdown")
    assert reached(product, "base", "memo") == {}

    del dbt.model("sums", "select max(memo) as memo from {base}")["compiled_code"]
    left_over = dbt.target / "compiled/p/models/sums.sql"
    left_over.parent.mkdir(parents=True)
    left_over.write_text(stale)
    dbt.write()
    assert reached(product, "base", "memo") == {"sums": None}


def test_a_compiled_file_older_than_its_model_is_not_believed(dbt, install):
    compiled, source = dbt.target / "compiled/p/models/sums.sql", dbt.target.parent / "models/sums.sql"
    for path in (compiled, source):
        path.parent.mkdir(parents=True)
        path.write_text(dbt.nodes["sums"]["compiled_code"])
    os.utime(compiled, (0, 1e9))
    del dbt.nodes["sums"]["compiled_code"]
    assert reached(install(dbt.config()), "base", "memo") == {"sums": None}


def test_a_damaged_catalog_json_is_a_warning(dbt, install):
    product = install(dbt.config())
    (dbt.target / "catalog.json").write_text('{"nodes": {')
    result = product.call(CATALOG, "blast_radius_analysis", assetId="orders", columnName="memo")
    assert [entry["name"] for entry in result["affected"]] == ["base", "sums"]
    assert "catalog.json is half-written" in result["warnings"][0]
    assert "the columns of orders are not known" in result["warnings"][1]


def test_a_chain_as_long_as_a_large_project_is_followed(dbt, install):
    last = "base"
    for n in range(20_000):
        last = dbt.model(f"step_{n}", f"select * from {{{last}}}")["name"]
    dbt.nodes = dict(reversed(dbt.nodes.items()))
    result = install(dbt.config()).call(CATALOG, "get_lineage", assetId=f"{last}.memo", maxDepth=2)
    assert [entry["name"] for entry in result["upstream"]] == ["step_19998", "step_19997"]


def test_a_store_of_a_newer_version_is_refused_and_left_alone(dbt, install):
    product = install(dbt.config())
    explain(product, "base")
    product.run("shutdown")
    with closing(sqlite3.connect(product.state / "catalog.db")) as store:
        store.execute("pragma user_version = 99")
    assert "catalog.db has format 99" in product.call_error(CATALOG, "get_context", assetId="base", status=3)
    with closing(sqlite3.connect(product.state / "catalog.db")) as store:
        assert store.execute("select count(*) from code").fetchall() == [(2,)]
