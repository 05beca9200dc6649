"""What dlt's own tables add to a schema's history. They are written with SQL here; test/live has real dlt."""

import base64
import json
import zlib

import pytest

from support.depot import Depot

CHARGES = {"id": "bigint", "amount": "bigint", "discount__amount": "bigint"}
DISCOUNTS = {"amount": "bigint", "_dlt_parent_id": "text"}
NET = "select id, amount - coalesce(discount__amount, 0) as net from {{ source('raw', 'charges') }}"


class Pipeline:
    def __init__(self, depot, spell=str, packed=False):
        self.depot, self.spell, self.packed, self.schemas, self.count = depot, spell, packed, {}, 0
        stamp = {"schema_name": "text", "inserted_at": "timestamp"}
        self.create("_dlt_version", stamp | {"version": "bigint", "version_hash": "text", "schema": "text"})
        self.create("_dlt_loads", stamp | {"load_id": "text", "status": "bigint", "schema_version_hash": "text"})
        self.complete(self.migrate("charges", CHARGES))
        depot.write({"models/net.sql": NET})
        depot.declare("sessions", "stations", "charges")

    def create(self, table, columns):
        listed = ", ".join(f'"{self.spell(name)}" {kind}' for name, kind in columns.items())
        self.depot.sql(f'create table "{self.spell(table)}" ({listed})')

    def migrate(self, table, columns, parent=None, schema="billing"):
        """Changes the tables and stores the version, as dlt does before it loads. Returns the version's hash."""
        tables = self.schemas.setdefault(schema, {})
        if table not in tables:
            self.create(table, columns)
        for name, kind in columns.items() if table in tables else []:
            self.depot.sql(f'alter table "{self.spell(table)}" add column "{self.spell(name)}" {kind}')
        entry = tables.setdefault(table, {"columns": {"hinted": {}}} | ({"parent": parent} if parent else {}))
        entry["columns"] |= {name: {"data_type": kind, "variant": "__v_" in name} for name, kind in columns.items()}
        text = json.dumps({"tables": tables})
        return self.store(base64.b64encode(zlib.compress(text.encode())).decode() if self.packed else text, schema)

    def store(self, text, schema="billing"):
        self.count += 1
        self.insert("_dlt_version", schema, self.count, f"hash{self.count}", text)
        return f"hash{self.count}"

    def complete(self, version):
        for load in (1, 2):
            self.insert("_dlt_loads", "billing", f"{self.count}.{load}", 0, version)

    def insert(self, table, schema, *values):
        at = f"2026-04-06 10:{self.count:02}:00"
        self.depot.sql(f'insert into "{self.spell(table)}" values (?, ?, ?, ?, ?)', schema, at, *values)


def detect(product):
    return product.call("dw-schema", "detect_schema_change", source="warehouse")


@pytest.mark.parametrize(("spell", "packed", "seen_before"), [(str, False, True), (str.upper, True, False)])
def test_nested_tables_and_variants_name_their_load(tmp_path, install, server, spell, packed, seen_before):
    depot = Depot(tmp_path, server)
    pipeline = Pipeline(depot, spell, packed)
    product = install(depot.config())
    if seen_before:
        assert detect(product)["changes"] == []
    pipeline.complete(pipeline.migrate("charges__discounts", DISCOUNTS, parent="charges"))
    pipeline.migrate("tickets", {"id": "bigint"}, schema="support")
    pipeline.complete(pipeline.migrate("charges", {"amount__v_double": "real"}))
    pipeline.complete(pipeline.migrate("charges__tags", DISCOUNTS, parent="charges"))

    variant, nested, harmless = detect(product)["changes"]
    assert (variant["severity"], variant["details"]["variantOf"]) == ("breaking", spell("amount"))
    assert (variant["changeType"], variant["dlt"]["loadId"]) == ("column_added", "4.1")
    assert (nested["severity"], nested["table"]) == ("warning", spell("charges__discounts"))
    assert f"may take the place of {spell('discount__amount')}" in nested["summary"]
    assert [user["name"] for user in nested["usedBy"]] == ["net"]
    at = 1775469720000
    version = {"schemaName": "billing", "version": 2, "versionHash": "hash2", "versionAt": at}
    assert nested["dlt"] == version | {"load": "complete", "loadId": "2.1", "loadedAt": at}
    assert (harmless["severity"], harmless["details"]["parent"]) == ("non-breaking", spell("charges"))
    assert detect(product)["changes"] == []

    depot.sql(f'drop table "{spell("charges__tags")}"')
    assert [change["changeType"] for change in detect(product)["changes"]] == ["table_dropped"]


def test_a_load_without_a_row_is_named_once_it_has_one(tmp_path, install):
    pipeline = Pipeline(Depot(tmp_path))
    product = install(pipeline.depot.config())
    version = pipeline.migrate("charges", {"note": "text"})
    [change] = detect(product)["changes"]
    assert (change["dlt"]["load"], change["dlt"].get("loadId")) == ("failed or still running", None)
    pipeline.complete(version)
    product.ask("check")
    [event] = product.call("dw-schema", "list_schema_changes")["events"]
    assert (event["dlt"]["load"], event["dlt"]["loadId"], event["dlt"]["version"]) == ("complete", "2.1", 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [("{cut", "not valid JSON"), ("????", "nor base64"), (zlib.compress(b" " * (17 << 20)), "more than 16 MiB")],
    ids=["json", "base64", "large"],
)
def test_an_unreadable_version_is_reported_and_hides_no_change(tmp_path, install, text, words):
    pipeline = Pipeline(Depot(tmp_path))
    product = install(pipeline.depot.config())
    detect(product)
    pipeline.store(text if isinstance(text, str) else base64.b64encode(text).decode())
    pipeline.depot.sql("alter table stations drop column city")
    found = detect(product)
    assert words in found["unchecked"][0]["reason"] and found["changesDetected"] == 1
    pipeline.migrate("charges", {"note": "text"})
    assert detect(product)["unchecked"] == []
