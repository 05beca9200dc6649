"""Column lineage through the graph, and its export."""

import json
import subprocess

import pytest

from support.catalog import CATALOG, reached
from support.product import BIN
from support.shop import SOURCE


@pytest.fixture
def dbt(dbt):
    dbt.source("sessions", "id integer, station_id integer, kwh numeric, state text, memo text")
    dbt.source("stations", "id integer, city text")
    dbt.model("stg", "select id, station_id as site, kwh, state, memo from {sessions}")
    return dbt


def export(*paths):
    return subprocess.run([BIN / CATALOG, "lineage", *paths], capture_output=True, text=True, check=False)


def test_each_edge_has_its_role(dbt, install):
    dbt.model(
        "fct",
        """select city, sum(coalesce(kwh, 0)) as energy from {stg} s left join {stations} t on t.id = s.site
           where state not in ('void', 'test') group by 1""",
    )
    result = install(dbt.config()).call(CATALOG, "get_lineage", assetId="fct", maxDepth=1, includeColumnLineage=True)
    edges = {(edge.pop("sourceColumn"), edge.pop("role")): edge for edge in result["columnLineage"]}
    facts = {key: {k: v for k, v in edge.items() if k not in ("source", "target") and v} for key, edge in edges.items()}
    assert facts == {
        ("city", "value"): {"targetColumn": "city", "copied": True},
        ("kwh", "value"): {"targetColumn": "energy", "masked": True},
        ("site", "join key"): {
            "join": "left",
            "preserved": True,
            "equals": {"asset": "source.p.stations", "column": "id"},
        },
        ("id", "join key"): {"join": "left", "equals": {"asset": "model.p.stg", "column": "site"}},
        ("state", "filter"): {"literals": ["void", "test"], "negated": True},
        ("city", "grouping key"): {},
    }


def test_a_column_is_followed_both_ways(dbt, install):
    dbt.model("billed", "select id, kwh * 2 as fee, memo from {stg}")
    dbt.model("large", "select id from {billed} where fee > 10")
    dbt.model("memos", "select memo from {billed}")
    dbt.add("exposure", "board", ["large"], type="dashboard")
    result = install(dbt.config()).call(CATALOG, "get_lineage", assetId="billed.FEE")
    assert (result["assetId"], result["columnName"]) == ("model.p.billed", "fee")
    assert [(entry["name"], entry["depth"]) for entry in result["upstream"]] == [("stg", 1), ("sessions", 2)]
    assert [entry["name"] for entry in result["downstream"]] == ["large", "board"]
    assert [(edge["sourceColumn"], edge["targetColumn"], edge["role"]) for edge in result["columnLineage"]] == [
        ("kwh", "fee", "value"), ("kwh", "kwh", "value"), ("fee", None, "filter"), (None, None, "rows"),
    ]  # fmt: skip


def test_a_star_expands_from_the_warehouse_where_dbt_has_no_catalog(install, shop):
    shop.write({"models/everything.sql": f"select * from {SOURCE}"})
    shop.build()
    assert reached(install(shop.config()), "orders", "memo") == {"everything": ["memo"]}


def test_a_star_over_unknown_columns_counts_whole_and_says_so(dbt, install):
    dbt.source("unlisted")
    dbt.model("both", "select * from {stg} cross join {unlisted}")
    product = install(dbt.config())
    [entry] = product.call(CATALOG, "blast_radius_analysis", assetId="stg", columnName="memo")["affected"]
    assert "columns" not in entry and "could not be traced" in entry["because"]
    assert list(product.call(CATALOG, "get_lineage", assetId="stg.memo")["unresolved"]) == ["model.p.both"]


def test_a_python_model_counts_whole(dbt, install):
    dbt.model("scored", "def model(dbt, session): return dbt.ref('{stg}')")["language"] = "python"
    [entry] = install(dbt.config()).call(CATALOG, "blast_radius_analysis", assetId="stg", columnName="memo")["affected"]
    assert entry["because"].endswith("it is a Python model")


def test_a_table_named_without_ref_is_a_parent_all_the_same(dbt, install):
    dbt.model("sloppy", "select kwh, rate from marts.stg join finance.rates using (id)")
    dbt.model("elsewhere", "select kwh from archive.marts.stg")
    product = install(dbt.config())
    assert reached(product, "sessions", "kwh") == {"stg": ["kwh"], "sloppy": ["kwh"]}
    assert reached(product, "finance.rates") == {"sloppy": None}
    edges = product.call(CATALOG, "get_lineage", assetId="sloppy", maxDepth=1)["edges"]
    assert {edge["source"]: edge["knownFrom"] for edge in edges} == {"model.p.stg": "sql", "finance.rates": "sql"}


def test_an_ephemeral_model_is_a_step_of_its_own(dbt, install):
    dbt.model("inlined", "select id, kwh + 1 as more from {stg}", materialized="ephemeral")
    dbt.model("fct", "select more, city from {inlined} join raw.stations using (id)")
    product = install(dbt.config())
    assert reached(product, "stg", "kwh") == {"inlined": ["more"], "fct": ["more"]}
    assert reached(product, "stg", "memo") == {}
    assert reached(product, "stations", "city") == {"fct": ["city"]}


def test_a_deferred_ref_in_another_schema_is_still_the_ref(dbt, install):
    fct = dbt.model("fct", "select kwh from {stg}")
    fct["compiled_code"] = fct["compiled_code"].replace("marts", "production")
    product = install(dbt.config())
    assert (reached(product, "stg", "kwh"), reached(product, "stg", "memo")) == ({"fct": ["kwh"]}, {})


def test_a_table_that_is_declared_twice_has_the_readers_of_both(dbt, install):
    dbt.source("again", identifier="sessions", relation_name="db.raw.sessions")
    dbt.model("other", "select kwh from {again}")
    product = install(dbt.config())
    assert reached(product, "db.raw.sessions", "kwh") == {"stg": ["kwh"], "other": ["kwh"]}
    assert set(reached(product, "again")) == {"stg", "other"}


def test_harm_goes_round_a_cycle_and_through_a_models_own_table(dbt, install):
    dbt.model("today", "select s.id, y.total as yesterday, s.kwh from {stg} s join marts.archive y using (id)")
    dbt.model("archive", "select id, kwh as total from {today}")
    dbt.model("rolling", "select s.id, s.kwh, t.kwh as previous from {stg} s left join {this} t using (id)")
    assert reached(install(dbt.config()), "stg", "kwh") == {
        "today": ["kwh", "yesterday"],
        "archive": ["total"],
        "rolling": ["kwh", "previous"],
    }


def test_the_key_of_a_merge_or_a_snapshot_decides_rows(dbt, install):
    dbt.model("merged", "select id, kwh, state from {stg}", materialized="incremental", unique_key="id")
    dbt.model("history", "select * from {stg}", "snapshot", unique_key="id", check_cols=["state"])
    dbt.model("current", "select kwh from {history} where dbt_valid_to is null")
    product = install(dbt.config())
    assert reached(product, "stg", "id") == dict.fromkeys(["merged", "history", "current"])
    assert reached(product, "stg", "state") == {"merged": ["state"], "history": None, "current": None}
    assert reached(product, "stg", "memo") == {"history": ["memo"]}


def test_a_report_is_reached_through_the_semantic_layer(dbt, install):
    dbt.add("semantic_model", "charging", ["stg"])
    dbt.add("metric", "energy", ["charging"], description="Energy sold", type="simple")
    dbt.add("exposure", "board", ["energy"], type="dashboard")
    product = install(dbt.config())
    result = product.call(CATALOG, "assess_impact", assetId="sessions")
    assert [result[f"{kind}Affected"] for kind in ("models", "metrics", "dashboards", "pipelines")] == [1, 2, 1, 0]
    [metric] = product.call(CATALOG, "get_context", assetId="stg")["relatedMetrics"]
    assert (metric["name"], metric["description"]) == ("energy", "Energy sold")


def test_a_dropped_column_also_breaks_sql_that_only_names_it(dbt, install):
    dbt.model("idle", "with rows_in as (select id, memo from {stg}) select id from rows_in")
    dbt.model("after", "select id from {idle}")
    product = install(dbt.config())
    assert reached(product, "stg", "memo") == {}
    assert reached(product, "stg", "memo", changeType="column_drop") == {"idle": None, "after": None}


def test_the_export_needs_only_the_artifacts(dbt):
    dbt.model("inlined", "select site, kwh + id as Mixed, 1 from {stg}", materialized="ephemeral")
    dbt.model("fct", "select i.mixed, t.*, r.rate, h.memo from {inlined} i, {stations} t, finance.rates r, marts.stg h")
    dbt.model("broken", "select from {stg} where")
    dbt.write()
    done = export(dbt.target / "manifest.json", dbt.target / "catalog.json")
    result = json.loads(done.stdout)
    mixed = ["model.p.stg.id", "model.p.stg.kwh"]
    assert result["columns"]["model.p.inlined"] == {"site": ["model.p.stg.site"], "mixed": mixed, "_col_2": []}
    assert result["columns"]["model.p.fct"]["city"] == ["source.p.stations.city"]
    assert result["columns"]["model.p.fct"]["rate"] == []
    assert list(result["unresolved"]) == ["model.p.broken"]
    assert list(json.loads(export(dbt.target / "manifest.json").stdout)["unresolved"]) == [
        "model.p.fct",
        "model.p.broken",
    ]


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        ([], 2, "usage: dw-context-catalog lineage MANIFEST [CATALOG]"),
        (["gone.json"], 3, "No such file"),
        (["catalog.json"], 3, "is not a dbt manifest"),
        (["manifest.json", "gone.json"], 1, "gone.json: No such file"),
        (["manifest.json", "manifest.json"], 1, "is not dbt's catalog"),
    ],
)
def test_the_export_names_what_is_wrong_with_its_input(dbt, files, status, words):
    dbt.write()
    done = export(*(dbt.target / name for name in files))
    assert (done.returncode, done.stdout) == (status, "") and words in done.stderr


def test_a_distinct_star_over_unknown_columns_counts_whole(dbt, install):
    dbt.source("unlisted")
    dbt.model("counted", "select count(*) as n from (select distinct * from {unlisted}) as once")
    result = install(dbt.config()).call(CATALOG, "get_lineage", assetId="unlisted", columnName="anything")
    assert [entry["name"] for entry in result["downstream"]] == ["counted"]


def test_the_tree_in_a_terminal(dbt, install):
    dbt.model("fct", "select city, coalesce(kwh, 0) as energy from {stg} s join {stations} t on t.id = s.site")
    dbt.model("again", "select site from {stg} join {fct} on true where state = 'done'")
    dbt.add("exposure", "bo\x1bard", ["fct"], type="dashboard", owner={"name": "finance"})
    product = install(dbt.config())
    product.env["LANG"] = "C.UTF-8"
    assert product.run("lineage", "stg.site").stdout.splitlines()[:-2] == [
        "stg.site",
        "",
        "Upstream",
        "└── sessions.station_id  (copied)",
        "",
        "Downstream",
        "├── fct  (inner-join key, table)",
        "│   ├── again  (table)",
        "│   └── bo?ard  (dashboard, owner finance)",
        "└── again.site  (copied)",
    ]
    product.env["LANG"] = "C"
    assert (
        "`-- fct.energy  (computed, a default hides its nulls)" in product.run("lineage", "stg.kwh", "--depth=1").stdout
    )
    assert "stg  (see above)" in product.run("lineage", "again").stdout
    assert "did you mean kwh?" in product.error("lineage", "stg.kw", status=1)
    assert "--depth must be" in product.error("lineage", "stg", "--depth", "0", status=2)


def test_a_dropped_column_fails_the_model_that_selects_it_and_so_all_below(dbt, install):
    dbt.model("fct", "select kwh from {stg}")
    assert reached(install(dbt.config()), "sessions", "memo", changeType="column_drop") == {"stg": None, "fct": None}


def test_a_column_in_a_branch_that_was_not_compiled_has_its_reader(dbt, install):
    dbt.model("fct", "select kwh from {stg}")["raw_code"] += " {% if is_incremental() %} where memo > '' {% endif %}"
    product = install(dbt.config())
    assert (reached(product, "stg", "memo"), reached(product, "stg", "state")) == ({"fct": None}, {})


def test_sql_that_does_not_parse_still_has_the_tables_that_it_names(dbt, install):
    dbt.model("odd", 'select ?! from "raw"."stations" nonsense (')
    assert reached(install(dbt.config()), "stations", "city") == {"odd": None}


def test_a_diff_with_a_file_that_is_no_model_is_never_low(dbt, install):
    diff = "".join(
        f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n" for path in ("models/stg.sql", "macros/cents.sql")
    )
    result = install(dbt.config()).call(CATALOG, "blast_radius_analysis", prDiff=diff)
    assert (result["severity"], len(result["warnings"])) == ("unknown", 1)


@pytest.mark.parametrize(
    "change", [{"alias": "stg_v2"}, {"unique_id": "model.p.stg.v2", "compiled_code": "select 1 as id"}]
)
def test_a_review_follows_a_model_to_its_new_name_or_id(dbt, install, tmp_path, change):
    dbt.add("exposure", "app", ["stg"], type="application")
    product = install(dbt.config())
    base = (dbt.target / "manifest.json").rename(tmp_path / "base.json")
    dbt.nodes["stg"] |= change
    dbt.add("exposure", "app", ["stg"], type="application")
    dbt.write()
    result = product.ask("review", "--base", str(base), "--head", str(dbt.target / "manifest.json"))
    assert result["breaking"] and "exposure.p.app" in json.dumps(result["findings"])
