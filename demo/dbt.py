"""A stand-in for dbt, so that the demo and the tests need nothing beyond Debian's packages.

It builds the SQL models under models/, runs their column tests, and writes target/manifest.json. It knows nothing of
seeds, snapshots, packages or hooks. As a command it prints a project's manifest, compiled for an empty SQLite file:

    python3 -m demo.dbt etc/evaluation/analytics > etc/evaluation/manifest.json
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

from demo.dbt_jinja import Adapter, DbtError, Relation, Target, quoted
from demo.dbt_project import Project, as_list, is_ephemeral, parents_of
from demo.dbt_tests import Node

__all__ = ["Dbt", "DbtError", "compiled_manifest"]


class Connection(Protocol):
    """The part of Python's DB-API that is needed here."""

    def cursor(self) -> Any: ...

    def commit(self) -> None: ...


class Dbt:
    """Each method is one invocation: it reads the project afresh, and leaves compiled code only on what it selected.

    `select` is a list, separated by spaces, of `name`, `tag:name` or `source:raw.table`, with `+` at either end.
    """

    def __init__(
        self,
        folder: Path,
        connection: Connection,
        adapter: Adapter = "sqlite",
        schema: str = "main",
        variables: Mapping[str, Any] | None = None,
    ) -> None:
        self._folder = folder
        self._connection = connection
        self._variables = variables or {}
        database = self._execute("select current_database()")[0][0] if adapter == "postgres" else "main"
        self._target = Target(adapter, database, schema)

    def compile(self, select: str = "", *, full_refresh: bool = False) -> dict[str, Any]:
        """Builds nothing, and returns the manifest."""
        with self._invocation() as project:
            for model in _selected(project, select, "model"):
                project.compile(model, incremental=self._is_incremental(project, model, full_refresh))
        return project.manifest()

    def run(self, select: str = "", *, full_refresh: bool = False) -> list[str]:
        """Builds the models, and returns their names in the order built."""
        with self._invocation() as project:
            return self._run(project, select, full_refresh)

    def test(self, select: str = "") -> dict[str, int]:
        """Runs the tests, and returns each one's number of failures."""
        with self._invocation() as project:
            return self._test(project, select)

    def build(self, select: str = "", *, full_refresh: bool = False) -> dict[str, int]:
        """Does `run` and then `test` in one invocation."""
        with self._invocation() as project:
            self._run(project, select, full_refresh)
            return self._test(project, select)

    @contextmanager
    def _invocation(self) -> Iterator[Project]:
        project = Project(self._folder, self._target, self._variables)
        try:
            yield project
        finally:
            _replace_file(self._folder / "target/manifest.json", json.dumps(project.manifest(), indent=2) + "\n")

    def _run(self, project: Project, select: str, full_refresh: bool) -> list[str]:
        models = [model for model in _selected(project, select, "model") if not is_ephemeral(model)]
        for model in models:
            incremental = self._is_incremental(project, model, full_refresh)
            project.compile(model, incremental=incremental)
            statements = self._add_rows if incremental else self._replace
            self._execute(*statements(model, project.relation(model)))
        return [model["name"] for model in models]

    def _test(self, project: Project, select: str) -> dict[str, int]:
        failures = {}
        for test in _selected(project, select, "test"):
            project.compile(test)
            failures[test["name"]] = self._execute(f"select count(*) from ({test['compiled_code']}) as failures")[0][0]
        return failures

    def _is_incremental(self, project: Project, model: Node, full_refresh: bool) -> bool:
        config = model["config"]
        refresh = full_refresh if config["full_refresh"] is None else config["full_refresh"]
        return (
            config["materialized"] == "incremental" and not refresh and self._kind(project.relation(model)) == "table"
        )

    def _replace(self, model: Node, relation: Relation) -> Iterator[str]:
        postgres = self._target.type == "postgres"
        if postgres:
            yield f"create schema if not exists {quoted(relation.schema)}"
        if existing := self._kind(relation):
            yield f"drop {existing} {relation}" + (" cascade" if postgres else "")
        kind = "view" if model["config"]["materialized"] == "view" else "table"
        yield f"create {kind} {relation} as {model['compiled_code']}"

    def _add_rows(self, model: Node, relation: Relation) -> Iterator[str]:
        yield f"create temporary table dbt_new_rows as {model['compiled_code']}"
        key = ", ".join(as_list(model["config"]["unique_key"]))
        if key and model["config"]["incremental_strategy"] != "append":
            yield f"delete from {relation} where ({key}) in (select {key} from dbt_new_rows)"
        columns = ", ".join(map(quoted, self._columns(relation)))
        yield f"insert into {relation} ({columns}) select {columns} from dbt_new_rows"
        yield "drop table dbt_new_rows"

    def _kind(self, relation: Relation) -> str | None:
        """Whether the relation is a "table", a "view", or not there."""
        name, schema = _literal(relation.identifier), _literal(relation.schema)
        rows = self._execute(
            f"select type from {quoted(relation.schema)}.sqlite_master where name = {name}"
            if self._target.type == "sqlite"
            else "select case table_type when 'VIEW' then 'view' else 'table' end from information_schema.tables "
            f"where table_schema = {schema} and table_name = {name}"
        )
        return str(rows[0][0]) if rows else None

    def _columns(self, relation: Relation) -> list[str]:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(f"select * from {relation} limit 0")
            return [column[0] for column in cursor.description]

    def _execute(self, *statements: str) -> list[tuple[Any, ...]]:
        """Runs the statements in one transaction, so that no reader meets half a model. Returns the last one's rows."""
        self._connection.commit()
        cursor = self._connection.cursor()
        cursor.execute("begin")
        try:
            for statement in statements:
                cursor.execute(statement)
            rows = list(cursor.fetchall()) if cursor.description else []
            cursor.execute("commit")
            return rows
        except Exception as error:  # Each driver has its own base class.
            cursor.execute("rollback")
            raise DbtError(f"{error}\nin: {statement}") from error
        finally:
            self._connection.commit()


def compiled_manifest(folder: Path) -> str:
    """The manifest of a first build on SQLite. Writes nothing into the folder."""
    project = Project(folder, Target("sqlite", "main", "main"), {})
    for model in _selected(project, "", "model"):
        project.compile(model)
    return json.dumps(project.manifest(), indent=2) + "\n"


def _selected(project: Project, select: str, resource_type: str) -> list[Node]:
    """In dependency order. A test is selected along with anything that it reads."""
    chosen = {key for term in select.split() for key in _matches(project, term)} or set(project.nodes)
    return [
        node
        for key, node in project.nodes.items()
        if node["resource_type"] == resource_type
        and (key in chosen or (resource_type == "test" and chosen.intersection(parents_of(node))))
    ]


def _matches(project: Project, term: str) -> set[str]:
    named = {key for key, node in project.nodes.items() if term.strip("+") in _selector_names(node)}
    if not named:
        raise DbtError(f"the selector '{term}' matches nothing")
    upstream, downstream = set(named), set(named)
    if term.startswith("+"):
        for key, node in reversed(project.nodes.items()):
            if key in upstream:
                upstream.update(parents_of(node))
    if term.endswith("+"):
        for key, node in project.nodes.items():
            if downstream.intersection(parents_of(node)):
                downstream.add(key)
    return upstream | downstream


def _selector_names(node: Node) -> list[str]:
    name = f"source:{node['source_name']}.{node['name']}" if node["resource_type"] == "source" else node["name"]
    return [name, *(f"tag:{tag}" for tag in node["tags"])]


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _replace_file(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(text)
        draft.replace(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m demo.dbt", description="Print a dbt project's manifest.")
    parser.add_argument("folder", type=Path, help="the folder that holds dbt_project.yml")
    print(compiled_manifest(parser.parse_args().folder), end="")
