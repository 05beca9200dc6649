"""dbt's four generic tests: what dbt calls them, and the SQL that selects their failures."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from demo.dbt_jinja import DbtError

Node = dict[str, Any]


def declared_tests(parent: Node, properties: dict[str, Any], file: str) -> Iterator[Node]:
    """The manifest's nodes for the column tests of a model or a source."""
    for column in properties.get("columns", []):
        for entry in column.get("data_tests", column.get("tests", [])):
            ((kind, settings),) = ({entry: {}} if isinstance(entry, str) else entry).items()
            yield _node(parent, file, kind, {"column_name": column["name"], **settings.get("arguments", settings)})


def failures_query(test: Node) -> str:
    """A template that selects the rows that fail the test."""
    arguments = test["test_metadata"]["kwargs"]
    column, model = arguments["column_name"], arguments["model"]
    match test["test_metadata"]["name"]:
        case "not_null":
            return f"select {column} from {model} where {column} is null"
        case "unique":
            return f"select {column} from {model} where {column} is not null group by {column} having count(*) > 1"
        case "accepted_values":
            quote = "'" if arguments.get("quote", True) else ""
            values = ", ".join(f"{quote}{value}{quote}" for value in arguments["values"])
            return f"select distinct {column} from {model} where {column} not in ({values})"
        case "relationships":
            parent, field = "{{ " + arguments["to"] + " }}", arguments["field"]
            return (
                f"with parent as (select {field} as to_field from {parent}) "
                f"select {column} from {model} left join parent on {column} = to_field "
                f"where {column} is not null and to_field is null"
            )
        case other:
            raise DbtError(f"the test '{other}' is not one of dbt's own four")


def _node(parent: Node, file: str, kind: str, arguments: dict[str, Any]) -> Node:
    if parent["resource_type"] == "source":
        prefix = f"source_{kind}_{parent['source_name']}_{parent['name']}"
        call = f"source('{parent['source_name']}', '{parent['name']}')"
    else:
        prefix = f"{kind}_{parent['name']}"
        call = f"ref('{parent['name']}')"
    values = [part for _, value in sorted(arguments.items()) for part in (value if type(value) is list else [value])]
    name = prefix + "_" + "__".join(re.sub(r"\W+", "_", str(value)) for value in values)
    kwargs = {**arguments, "model": "{{ get_where_subquery(" + call + ") }}"}
    metadata = {"name": kind, "kwargs": kwargs, "namespace": None}
    digest = hashlib.md5((name + repr(_as_text(metadata))).encode(), usedforsecurity=False).hexdigest()
    return {
        "unique_id": f"test.{parent['package_name']}.{name}.{digest[-10:]}",
        "resource_type": "test",
        "package_name": parent["package_name"],
        "name": name,
        "original_file_path": file,
        "config": {"enabled": True, "materialized": "test", "severity": "ERROR"},
        "tags": [],
        "test_metadata": metadata,
        "column_name": arguments["column_name"],
        "attached_node": parent["unique_id"] if parent["resource_type"] == "model" else None,
    }


def _as_text(value: Any) -> Any:
    """The form that dbt hashes into a test's id: keys sorted, and every scalar a string."""
    if isinstance(value, dict):
        return {key: _as_text(value[key]) for key in sorted(value)}
    return [_as_text(item) for item in value] if isinstance(value, list) else str(value)
