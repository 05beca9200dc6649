"""Schema changes that real dlt makes in a real PostgreSQL."""

import json
import os
import subprocess

from support.depot import Depot
from support.product import ROOT

PYTHON = ROOT / ".cache/live/dlt/bin/python"
LOADER = """
import json, sys, dlt
url, folder, name, table, rows = sys.argv[1:]
pipeline = dlt.pipeline(name, pipelines_dir=folder, destination=dlt.destinations.postgres(url), dataset_name="public")
print(pipeline.run(json.loads(rows), table_name=table).loads_ids[-1])
"""
NET = "select id, amount - coalesce(discount__amount, 0) as net from {{ source('raw', 'charges') }}"
LONG = "a_list_whose_name_is_so_long_that_postgres_cannot_take_it_whole"


def load(depot, rows, table="charges", pipeline="billing"):
    """The load's id; empty if it failed."""
    env = os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(depot.folder / "dlt")}
    command = [PYTHON, "-c", LOADER, depot.connection["url"], depot.folder / "dlt", pipeline, table, json.dumps(rows)]
    done = subprocess.run(command, cwd=depot.folder, env=env, capture_output=True, text=True, check=False)
    print(done.stderr[-300:], end="")
    return done.stdout.strip()


def detect(product):
    found = product.call("dw-schema", "detect_schema_change", source="warehouse")
    assert found["unchecked"] == []
    return found["changes"]


def gist(change):
    origin = change["details"].get("variantOf") or change["details"].get("parent")
    return change["severity"], change["details"].get("column", change["table"]), origin, change["dlt"].get("loadId")


def test_changes_name_their_load_whether_watched_or_seen_late(tmp_path, install, postgres):
    depot = Depot(tmp_path, postgres)
    depot.write({"models/net.sql": NET})
    depot.declare("sessions", "stations", "charges")
    assert load(depot, [{"id": 1, "amount": 900, "discount": {"amount": 100}}])
    watching, late = install(depot.config()), tmp_path / "late"
    assert detect(watching) == []

    nesting = load(depot, [{"id": 2, "amount": 900, "discounts": [{"amount": 60}, {"amount": 40}]}])
    nested = ("warning", "charges__discounts", "charges", nesting)
    assert [gist(change) for change in detect(watching)] == [nested]

    assert load(depot, [{"id": 1, "subject": "help"}], table="tickets", pipeline="support")
    varying = load(depot, [{"id": 3, "amount": 900.5, LONG: [1]}])
    assert load(depot, [{"id": 4, "amount": 900}])
    variant, shortened = (gist(change) for change in detect(watching))
    assert variant == ("breaking", "amount__v_double", "amount", varying)
    assert (len(shortened[1]), *shortened[2:]) == (63, "charges", varying)

    depot.sql("alter table charges add check (id < 5)")
    assert not load(depot, [{"id": 5, "amount": 900, "note": "refused"}])
    [failed] = detect(watching)
    assert (gist(failed), failed["dlt"]["load"]) == (("non-breaking", "note", None, None), "failed or still running")

    late.mkdir()
    seen_late = detect(install(depot.config(dbt={"project_dir": str(depot.project)}), late))
    assert {gist(change) for change in seen_late} == {nested, variant, shortened, gist(failed)}
