"""The review of changes to a dbt project, and `conductor review`."""

import json
import os

import pytest

from support.depot import FACT, STAGING, Depot, diff_of

STAGED, JOINED = "models/stg_sessions.sql", "models/fct_sessions.sql"
KEY = "    station_id,\n"


@pytest.fixture
def product(install, depot):
    return install(depot.config())


def review(product, diff, **more):
    return product.call("dw-schema", "review_pull_request", diff=diff, **more)


def found(result):
    assert result["unreviewed"] == []
    return {(f["asset"].split(".")[-1], f["column"], f["change"]): f["severity"] for f in result["findings"]}


def test_a_removed_column_is_reported_against_all_that_use_it(tmp_path, install, server, closed_port):
    depot = Depot(tmp_path, server)
    config = depot.config(jobs={"forecast": {"connection": "airflow", "id": "forecast", "reads": ["fct_sessions"]}})
    config["connections"]["airflow"] = {"type": "airflow", "url": f"http://127.0.0.1:{closed_port}"}
    result = review(install(config), depot.edit(STAGED, KEY, ""))
    [finding] = result["findings"]
    assert result["breaking"] and found(result) == {("stg_sessions", "station_id", "column_removed"): "breaking"}
    assert finding["summary"] == "stg_sessions.station_id is removed: station_id is the inner-join key of fct_sessions."
    users = {user["name"]: user["type"] for user in finding["usedBy"]}
    assert users == {"fct_sessions": "model", "usage": "exposure", "forecast": "job"}


def test_what_nobody_reads_or_the_same_diff_mends_breaks_nothing(product, depot):
    unread = review(product, depot.edit(STAGED, "    tariff__name as tariff,\n", ""))
    assert not unread["breaking"] and found(unread) == {("stg_sessions", "tariff", "column_removed"): "non-breaking"}
    assert found(review(product, depot.edit(STAGED, KEY, KEY + "    memo,\n"))) == {}

    rename = depot.edit(STAGED, KEY, "    station_id as site_id,\n")
    assert "likely renamed to site_id" in review(product, rename)["findings"][0]["summary"]
    mended = review(product, rename + depot.edit(JOINED, "s.station_id", "s.site_id"))
    assert found(mended) == {("stg_sessions", "station_id", "column_removed"): "non-breaking"}


def test_a_cast_is_judged_by_its_type(product, depot):
    for kind, severity in [("text", "breaking"), ("real", "warning"), ("bigint", None)]:
        result = review(product, depot.edit(STAGED, KEY, f"    cast(station_id as {kind}) as station_id,\n"))
        assert found(result).get(("stg_sessions", "station_id", "column_type_changed")) == severity


def test_the_manifest_may_have_either_version(product, depot):
    diff, base = depot.edit(STAGED, KEY, ""), depot.compile("base.json")
    depot.write({STAGED: STAGING.replace(KEY, "")})
    head = depot.compile("head.json")
    wanted = {("stg_sessions", "station_id", "column_removed"): "breaking"}
    assert found(review(product, diff)) == wanted
    assert found(review(product, diff, manifest=base)) == wanted
    assert found(product.call("dw-schema", "review_pull_request", baseManifest=base, headManifest=head)) == wanted
    stale = review(product, diff.replace(" kwh,", " watts,"))
    assert "neither the version before" in stale["unreviewed"][0]["reason"]


def test_models_that_are_added_deleted_moved_and_renamed(product, depot):
    dropped = ("stg_sessions", None, "table_dropped")
    deletion = diff_of(STAGED, STAGING, None)
    assert found(review(product, deletion)) == {dropped: "breaking"}
    moved = deletion + diff_of("models/staging/stg_sessions.sql", None, STAGING.replace(KEY, ""))
    assert found(review(product, moved)) == {("stg_sessions", "station_id", "column_removed"): "breaking"}

    rename = f"diff --git a/{STAGED} b/models/base.sql\nrename from {STAGED}\nrename to models/base.sql\n"
    assert found(review(product, rename)) == {dropped: "breaking"}
    follows = f"diff --git a/{JOINED} b/{JOINED}\n" + depot.edit(JOINED, "stg_sessions", "base")
    assert found(review(product, rename + follows)) == {dropped: "non-breaking"}

    between = diff_of("models/int.sql", None, "select session_id, kwh from {{ ref('stg_sessions') }}\n")
    thinner = between + diff_of(JOINED, FACT, "select * from {{ ref('int') }}\n")
    assert found(review(product, thinner)) == {("fct_sessions", "city", "column_removed"): "breaking"}
    cycle = diff_of("models/int.sql", None, "select * from {{ ref('int') }}\n") + thinner[len(between) :]
    assert "form a cycle" in review(product, cycle)["unreviewed"][0]["reason"]


def test_ephemeral_models_are_followed(product, depot):
    depot.write({STAGED: STAGING.replace("'view'", "'ephemeral'")})
    depot.compile()
    diff = depot.edit(STAGED, KEY, "") + depot.edit(JOINED, ", d.city", "")
    assert found(review(product, diff)) == {
        ("stg_sessions", "station_id", "column_removed"): "breaking",
        ("fct_sessions", "city", "column_removed"): "breaking",
    }


def test_a_seed_is_judged_by_its_header(product, depot):
    path = depot.project / "target/manifest.json"
    manifest = json.loads(path.read_text().replace("source.depot.raw.stations", "seed.depot.stations"))
    seed = manifest["sources"].pop("seed.depot.stations")
    manifest["nodes"]["seed.depot.stations"] = seed | {
        "resource_type": "seed",
        "original_file_path": "seeds/stations.csv",
    }
    path.write_text(json.dumps(manifest))
    rows = "station_id,city\n1,Ulm\n"
    assert found(review(product, diff_of("seeds/stations.csv", rows, rows + "2,Hof\n"))) == {}
    renamed = review(product, diff_of("seeds/stations.csv", rows, rows.replace("station_id", "id")))
    assert found(renamed) == {("stations", "station_id", "column_renamed"): "breaking"}


def test_what_cannot_be_worked_out_is_never_a_pass(product, depot):
    for diff, words in [
        (depot.edit(STAGED, "tenths('kwh')", "tenths('id')"), "only dbt can tell what {{ tenths('id') }} gives"),
        (depot.edit(STAGED, "'view'", "'view', alias='other'"), "moves or disables"),
        (depot.edit(STAGED, "select", "select select"), "line"),
        (depot.edit(STAGED, "source('raw', 'sessions')", "ref('nothing')"), "neither in the manifest nor"),
        (depot.edit("macros/tenths.sql", "10", "100"), "macro"),
        (depot.edit("dbt_project.yml", "depot", "other"), "any model"),
        (depot.edit("models/sources.yml", "schema: main", "schema: other"), "move or disable"),
        (diff_of("models/other.sql", "a\n", "b\n"), "no model at this path"),
        (diff_of("db/0007.sql", None, "ALTER TABLE sessions DROP COLUMN kwh;\n"), "DDL"),
        (diff_of("events/session.proto", "a\n", "b\n"), "only Avro"),
        ("", "empty"),
    ]:
        done = product.run("review", "--json", stdin=diff)
        result = json.loads(done.stdout)
        assert (done.returncode, result["severity"], result["reviewed"]) == (3, "unknown", []), diff
        [gap] = result["unreviewed"]
        assert words in gap["reason"]
        if STAGED in diff:
            assert [user["name"] for user in gap["usedBy"]] == ["usage", "fct_sessions"]


def test_the_command_writes_markdown_and_exits_by_the_verdict(product, depot, tmp_path):
    path = tmp_path / "change.diff"
    path.write_bytes(depot.edit(STAGED, KEY, "").replace("/models", "/analytics/models").replace("\n", "\r\n").encode())
    done = product.run("review", str(path))
    assert done.returncode == 1 and done.stdout.startswith("## Schema review: breaking changes\n")
    assert "| fct_sessions | model |  | station_id is the inner-join key of fct_sessions |" in done.stdout
    assert "| usage | dashboard | owner |" in done.stdout

    harmless = diff_of("README.md", "a\n", "b\n") + depot.edit("models/exposures.yml", "usage", "use")
    done = product.run("review", "-", stdin=harmless)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "## Schema review: nothing breaks")

    marked = product.run("review", stdin=diff_of("models/<b>[x](http://y)_*|`@z\x1b.sql", "a\n", "b\n"))
    assert r"models/\<b\>\[x\](http\://y)\_\*\|\`@&#8203;z?.sql" in marked.stdout


def test_bad_input_is_not_taken_for_a_break(product, depot):
    for arguments, text, words in [
        ((), "hello", "not a unified diff"),
        ((), depot.edit(STAGED, KEY, "")[:-130], "cut short"),
        ((), "-\0-\0-\0", "UTF-16"),
        ((), " " * (5 << 20), "4 MiB"),
        (("nowhere.diff",), "", "cannot read"),
        (("--base", "a.json"), "", "go together"),
        (("--manifest", "nowhere.json"), "", "cannot read the manifest"),
    ]:
        done = product.run("review", *arguments, stdin=text)
        assert done.returncode == 2 and words in done.stderr, done.stderr
    done = product.run("review", "--manifest", str(product.config_path), stdin=depot.edit(STAGED, KEY, ""))
    assert done.returncode == 3, done.stderr
    assert "either `diff`" in product.call_error("dw-schema", "review_pull_request")


def test_a_machine_without_a_config_uses_no_sample_data(install, depot, tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    home.mkdir()
    scratch.mkdir()
    product = install(None, home)
    product.env["TMPDIR"] = str(scratch)
    diff, base = depot.edit(STAGED, KEY, ""), depot.compile("base.json")
    depot.write({STAGED: STAGING.replace(KEY, "")})
    head = depot.compile("head.json")
    for arguments in [("--manifest", os.path.relpath(base)), ("--manifest", head), ("--base", base, "--head", head)]:
        done = product.run("review", "--json", *arguments, stdin=diff)
        result = json.loads(done.stdout)
        assert (done.returncode, done.stderr, "mode" in result) == (1, "", False)
        assert found(result) == {("stg_sessions", "station_id", "column_removed"): "breaking"}
    refused = product.run("review", stdin=diff)
    assert refused.returncode == 2 and "no config was found" in refused.stderr
    assert [*home.iterdir(), *scratch.iterdir()] == []
