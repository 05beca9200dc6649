"""The review of changes to a producer's Avro schema."""

import copy
import json

import pytest

from support.depot import Depot, diff_of, field_a_line, pretty

PATH = "schemas/session.avsc"


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


STATE = {"type": "enum", "name": "State", "symbols": ["OPEN", "PAUSED", "CLOSED", "TEST", "LOST"]}
SESSION = record(
    "Session",
    id="long",
    station_id="int",
    kwh=["null", {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}],
    state=STATE,
    memo="string",
    tariff=record("Tariff", band="int", name="string"),
    vehicle=["null", record("Vehicle", plate="string", colour="string")],
)


@pytest.fixture
def product(install, depot):
    return install(depot.config())


def changed(field, *inner, **settings):
    """The schema with a field's settings replaced, or with none given, without the field."""
    schema = copy.deepcopy(SESSION)
    fields = schema["fields"]
    for name in inner:
        kind = next(entry["type"] for entry in fields if entry["name"] == field)
        field, fields = name, (kind[1] if isinstance(kind, list) else kind)["fields"]
    entry = next(entry for entry in fields if entry["name"] == field)
    entry.update(settings)
    if not settings:
        fields.remove(entry)
    return schema


def review(product, new, layout=pretty, path=PATH, whole=False, old=SESSION, **more):
    files = [{"path": path, "content": layout(new)}] if whole else []
    diff = diff_of(path, layout(old), layout(new))
    return product.call("dw-schema", "review_pull_request", diff=diff, files=files, **more)


def found(result):
    assert result["unreviewed"] == []
    return [(finding["column"], finding["change"], finding["severity"]) for finding in result["findings"]]


def one_line(schema):
    return json.dumps(schema) + "\n"


def without(symbol):
    return changed("state", type=STATE | {"symbols": [other for other in STATE["symbols"] if other != symbol]})


@pytest.mark.parametrize(
    ("layout", "whole"), [(pretty, False), (pretty, True), (field_a_line, False), (one_line, False)]
)
def test_each_change_is_judged_from_hunks_or_whole_files(tmp_path, install, server, layout, whole):
    product = install(Depot(tmp_path, server).config())
    for new, wanted in [
        (changed("station_id"), [("station_id", "column_removed", "breaking")]),
        (changed("memo"), [("memo", "column_removed", "non-breaking")]),
        (changed("station_id", name="evse_id"), [("station_id", "column_removed", "breaking")]),
        (changed("station_id", name="site", aliases=["station_id"]), [("station_id", "column_renamed", "breaking")]),
        (changed("station_id", type="string"), [("station_id", "column_type_changed", "breaking")]),
        (changed("station_id", type="long"), [("station_id", "column_type_changed", "non-breaking")]),
        (changed("station_id", type=["null", "int"]), [("station_id", "column_made_nullable", "breaking")]),
        (changed("id", type=["long", "null"]), [("id", "column_made_nullable", "warning")]),
        (changed("tariff", "name"), [("tariff__name", "column_removed", "breaking")]),
        (without("TEST"), [("state", "enum_symbol_removed", "breaking")]),
        (changed("state", type=STATE | {"symbols": [*STATE["symbols"], "NEW"]}), []),
        (changed("station_id", doc='The "site" [1}'), []),
        (SESSION | {"fields": [*SESSION["fields"], {"name": "more", "type": "int"}]}, []),
    ]:
        assert found(review(product, new, layout, whole=whole)) == wanted, new


def test_a_finding_names_the_join(product):
    [finding] = review(product, changed("station_id"))["findings"]
    assert finding["asset"] == "source.depot.raw.sessions"
    assert finding["summary"].endswith("is no longer sent: station_id is the inner-join key of fct_sessions.")
    assert [user["name"] for user in finding["usedBy"]] == ["fct_sessions", "stg_sessions", "usage"]


def test_a_field_inside_a_document_is_read_by_those_that_name_it(product):
    named, unnamed = changed("vehicle", "plate"), changed("vehicle", "colour")
    assert found(review(product, named, whole=True)) == [("vehicle.plate", "column_removed", "breaking")]
    assert found(review(product, unnamed, whole=True)) == [("vehicle.colour", "column_removed", "non-breaking")]
    from_hunks = review(product, named)
    assert not from_hunks["complete"] and [f["severity"] for f in from_hunks["findings"]] == ["unknown"]


def test_an_unread_column_does_not_clear_its_nested_namesake(depot, product):
    depot.sql("alter table sessions add column name text")
    assert found(review(product, changed("tariff", "name"))) == [("name", "column_removed", "unknown")]


def test_hunks_that_show_too_little_say_so_and_the_checkout_fills_in(product, tmp_path, monkeypatch):
    new = changed("kwh", type=["null", SESSION["fields"][2]["type"][1] | {"scale": 0}])
    assert "does not show whose" in review(product, new)["unreviewed"][0]["reason"]
    assert "which field loses LOST" in review(product, without("LOST"))["unreviewed"][0]["reason"]
    for folder in (".git", "schemas", "elsewhere"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for version in (SESSION, new):
        (tmp_path / PATH).write_text(pretty(version))
        result = product.ask("review", stdin=diff_of(PATH, pretty(SESSION), pretty(new)))
        assert found(result) == [("kwh", "column_type_changed", "breaking")]


def test_the_table_is_found_by_whole_names_only(install, depot):
    feed = {"topic": "persistent://fleet/eu/charge-events", "subject": "ev.public.charges-value"}
    product = install(depot.config(sources={"raw.sessions": feed}))

    def lands(path, name, namespace="x", **more):
        names = {"name": name, "namespace": namespace}
        result = review(product, changed("station_id") | names, path=path, whole=True, old=SESSION | names, **more)
        return (
            result["findings"][0]["asset"].split(".")[-1] if result["findings"] else result["unreviewed"][0]["reason"]
        )

    assert lands("a.avsc", "ChargeEvent") == "sessions"
    assert lands("a.json", "Value", "ev.public.charges") == "sessions"
    assert lands("s/ev.public.charges-value.avsc", "A") == "sessions"
    assert lands("Stations.avsc", "A") == "stations"
    assert lands("a.avsc", "A", table="raw.stations") == "stations"
    assert "no topic, subject or source" in lands("raw_sessions.avsc", "Events")
    assert "could land in" in lands("stations.avsc", "Session")
    assert "did you mean sessions" in lands("a.avsc", "A", table="sesions")


def test_debezium_envelopes_and_named_types_are_unfolded(product):
    def envelope(value):
        return record("Envelope", before=["null", value], after=["null", "Session"], next=["null", "Envelope"])

    result = review(product, envelope(changed("station_id")), old=envelope(SESSION), whole=True)
    assert found(result) == [("station_id", "column_removed", "breaking")]


def test_other_json_is_left_alone(product):
    listed = {"parameters": [{"name": "id", "type": "string"}]}
    result = review(product, {"parameters": []}, path="api.json", old=listed)
    assert result["complete"] and [entry["file"] for entry in result["ignored"]] == ["api.json"]


def test_a_schema_that_cannot_be_compared_is_not_reviewed(product):
    doubling = record("T0", a="int")
    for n in range(1, 25):
        doubling = record(f"T{n}", a=doubling, b=f"T{n - 1}")
    text = one_line(SESSION)
    for old, new, words in [
        (text, text[:-9] + "\n", "after the change"),
        (text, "[" * 5000 + "\n", "100 deep"),
        (text, one_line(doubling), "2000 fields"),
        (text, None, "deleted"),
        (None, text, "new schema"),
    ]:
        result = product.call("dw-schema", "review_pull_request", diff=diff_of(PATH, old, new))
        assert not result["complete"] and words in result["unreviewed"][0]["reason"]
