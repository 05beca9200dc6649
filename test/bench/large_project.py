"""A generated dbt manifest of any size, in the proportions of a real one: layers of models that join and aggregate,
documented columns, a test on every model, and all the settings that dbt writes out for each node."""

from __future__ import annotations

import hashlib
import json
import random
from pathlib import Path

from support.product import Json

COLUMNS = ["id", "account_id", "region", "status", "amount", "fee", "currency", "channel", "created_at", "updated_at"]
MODELS_PER_SOURCE = 15
LAYERS = 10

SETTINGS: Json = {
    "enabled": True, "alias": None, "schema": None, "database": None, "tags": [], "meta": {}, "group": None,
    "persist_docs": {}, "post-hook": [], "pre-hook": [], "quoting": {}, "column_types": {}, "full_refresh": None,
    "unique_key": None, "on_schema_change": "ignore", "on_configuration_change": "apply", "grants": {}, "packages": [],
    "docs": {"show": True, "node_color": None}, "contract": {"enforced": False, "alias_types": True},
}  # fmt: skip

MODEL = """with facts as (
    select * from {0} where status <> 'void'
),

accounts as (
    select account_id, max(region) as region, sum(fee) as fee, max(updated_at) as updated_at
    from {1}
    group by account_id
)

select
    facts.id,
    facts.account_id,
    coalesce(accounts.region, facts.region, 'unknown') as region,
    case when facts.amount < 0 then 'refund' else facts.status end as status,
    round(facts.amount * {2}, 2) as amount,
    coalesce(facts.fee, 0) + accounts.fee as fee,
    upper(facts.currency) as currency,
    facts.channel,
    facts.created_at,
    greatest(facts.updated_at, accounts.updated_at) as updated_at
from facts
left join accounts on accounts.account_id = facts.account_id
qualify row_number() over (partition by facts.id order by facts.updated_at desc) = 1
"""


def _node(kind: str, name: str, schema: str, parents: list[Json], **rest: object) -> Json:
    return {
        "unique_id": f"{kind}.large.{name}", "resource_type": kind, "package_name": "large", "name": name,
        "database": "analytics", "schema": schema, "alias": name, "relation_name": f"analytics.{schema}.{name}",
        "fqn": ["large", schema, name], "path": f"{schema}/{name}.sql",
        "original_file_path": f"models/{schema}/{name}.sql", "config": SETTINGS, "tags": [], "meta": {},
        "depends_on": {"macros": [], "nodes": [parent["unique_id"] for parent in parents]}, **rest,
    }  # fmt: skip


def _documented(name: str) -> Json:
    text = "The {} of a row of {}, as the system of record last reported it, after the corrections of that day."
    return {
        column: {"name": column, "description": text.format(column, name), "meta": {}, "data_type": None}
        for column in COLUMNS
    }


def _model(name: str, schema: str, parents: list[Json], rate: float) -> Json:
    raw = MODEL.format(*("{{ ref('" + parent["name"] + "') }}" for parent in parents), rate)
    return _node(
        "model", name, schema, parents,
        config=SETTINGS | {"materialized": "table"}, description=f"One row for each fact of {name}.", language="sql",
        columns=_documented(name), checksum={"name": "sha256", "checksum": hashlib.sha256(raw.encode()).hexdigest()},
        raw_code=raw, compiled=True, compiled_code=MODEL.format(*(parent["relation_name"] for parent in parents), rate),
    )  # fmt: skip


def _test(model: Json) -> Json:
    return _node(
        "test", f"unique_{model['name']}_id", "audit", [model],
        attached_node=model["unique_id"], test_metadata={"name": "unique", "kwargs": {"column_name": "id"}},
        raw_code="{{ test_unique(**_dbt_generic_test_kwargs) }}",
        compiled_code=f"select id, count(*) from {model['relation_name']} group by id having count(*) > 1",
    )  # fmt: skip


def write(target: Path, models: int) -> None:
    """Writes manifest.json and catalog.json. The first source is `landed_0`."""
    rng = random.Random(models)
    sources = [
        _node("source", f"landed_{n}", "raw", [], source_name="raw", columns=_documented("the source"))
        for n in range(models // MODELS_PER_SOURCE)
    ]
    nodes, below = [], sources
    for layer in range(LAYERS):
        below = [
            _model(f"layer_{layer}_model_{n}", f"layer_{layer}", rng.sample(below, 2), round(rng.random(), 4))
            for n in range(models // LAYERS)
        ]
        nodes += below + [_test(model) for model in below]
    manifest = {
        "metadata": {"project_name": "large", "adapter_type": "snowflake"},
        "nodes": {node["unique_id"]: node for node in nodes},
        "sources": {source["unique_id"]: source for source in sources},
        "parent_map": {node["unique_id"]: node["depends_on"]["nodes"] for node in nodes},
    }
    columns = {name: {"name": name, "type": "text", "index": n} for n, name in enumerate(COLUMNS)}
    catalog = {"nodes": {}, "sources": {source["unique_id"]: {"columns": columns} for source in sources}}
    target.mkdir(parents=True)
    (target / "manifest.json").write_text(json.dumps(manifest))
    (target / "catalog.json").write_text(json.dumps(catalog))
