"""Reads a dbt project's folder into the nodes of a manifest, and compiles them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import jinja2
import yaml

from demo.dbt_jinja import DbtError, Relation, Renderer, Target
from demo.dbt_tests import Node, declared_tests, failures_query

MODEL_DEFAULTS = {
    "enabled": True,
    "materialized": "view",
    "incremental_strategy": None,
    "unique_key": None,
    "full_refresh": None,
    "tags": [],
    "meta": {},
}
LEADING_WITH = re.compile(r"(?:\s|--.*\n|/\*(?s:.*?)\*/)*with(?:\s+recursive)?\s+", re.IGNORECASE)


class Project:
    def __init__(self, folder: Path, target: Target, variables: Mapping[str, Any]) -> None:
        self._folder = folder
        self._target = target
        self._settings = yaml.safe_load((folder / "dbt_project.yml").read_text())
        self.name: str = self._settings["name"]
        declared = self._settings.get("vars", {})
        variables = {**declared, **declared.get(self.name, {}), **variables}
        self._renderer = Renderer(sorted(folder.glob("macros/**/*.sql")), target, variables)

        # Models, tests, sources and exposures, by unique_id.
        self.nodes: dict[str, Node] = {}
        self._read_files()
        self._sort_by_dependency()

    def compile(self, node: Node, *, incremental: bool = False) -> None:
        """Sets `compiled_code` on a model or a test, and on the ephemeral models that it reads."""

        def ref(*names: str) -> Relation | str:
            model = self.nodes[self._model_id(names[-1])]
            return _cte_name(model) if is_ephemeral(model) else self.relation(model)

        def render(node: Node, incremental: bool = False) -> str:
            return self._render(
                node,
                failures_query(node) if node["resource_type"] == "test" else node["raw_code"],
                ref=ref,
                source=lambda source, table: self.relation(self.nodes[self._source_id(source, table)]),
                config=lambda **_: "",
                is_incremental=lambda: incremental,
            )

        inlined = self._ephemeral_inputs(node)
        for model in inlined:
            self.compile(model)
        ctes = [f" {_cte_name(model)} as (\n{render(model)}\n)" for model in inlined]
        node.update(compiled=True, compiled_code=_with_ctes(render(node, incremental), ctes))

    def relation(self, node: Node) -> Relation:
        return Relation(self._target.type, node["database"], node["schema"], node.get("identifier") or node["alias"])

    def manifest(self) -> dict[str, Any]:
        def of_type(*types: str) -> dict[str, Node]:
            return {key: node for key, node in self.nodes.items() if node["resource_type"] in types}

        return {
            "metadata": {
                "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
                "project_name": self.name,
                "adapter_type": self._target.type,
            },
            "nodes": of_type("model") | of_type("test"),
            "sources": of_type("source"),
            "exposures": of_type("exposure"),
        }

    def _read_files(self) -> None:
        model_properties: dict[str, tuple[dict[str, Any], str]] = {}
        for file in self._files("*.y*ml"):
            document = yaml.safe_load((self._folder / file).read_text()) or {}
            model_properties |= {model["name"]: (model, file) for model in document.get("models", [])}
            for source in document.get("sources", []):
                for table in source.get("tables", []):
                    self._add_tests(self._add_source(source, table, file), table, file)
            for exposure in document.get("exposures", []):
                self._add_exposure(exposure, file)
        for file in self._files("*.sql"):
            properties, properties_file = model_properties.get(Path(file).stem, ({}, ""))
            model = self._add_model(properties, file)
            if model["config"]["enabled"]:
                self._add_tests(model, properties, properties_file)
            else:
                del self.nodes[model["unique_id"]]

    def _files(self, pattern: str) -> list[str]:
        return sorted(str(file.relative_to(self._folder)) for file in (self._folder / "models").rglob(pattern))

    def _add(self, unique_id: str, properties: dict[str, Any], file: str) -> Node:
        """Adds a node with the fields that models, sources and exposures share."""
        if unique_id in self.nodes:
            raise DbtError(f"{file}: {unique_id} is defined twice")
        self.nodes[unique_id] = {
            "unique_id": unique_id,
            "resource_type": unique_id.split(".")[0],
            "package_name": self.name,
            "name": unique_id.split(".")[-1],
            "original_file_path": file,
            "description": properties.get("description", ""),
            "tags": as_list(_setting(properties, "tags")),
            "meta": _setting(properties, "meta") or {},
        }
        return self.nodes[unique_id]

    def _add_source(self, source: dict[str, Any], table: dict[str, Any], file: str) -> Node:
        node = self._add(self._source_id(source["name"], table["name"]), table, file)
        node.update(
            source_name=source["name"],
            database=self._renderer.render(source.get("database", self._target.database)),
            schema=self._renderer.render(source.get("schema", source["name"])),
            identifier=self._renderer.render(table.get("identifier", table["name"])),
            loaded_at_field=_setting(table, "loaded_at_field") or _setting(source, "loaded_at_field"),
            columns=_columns(table),
        )
        node["relation_name"] = str(self.relation(node))
        return node

    def _add_exposure(self, exposure: dict[str, Any], file: str) -> None:
        node = self._add(f"exposure.{self.name}.{exposure['name']}", exposure, file)
        node.update({key: exposure.get(key) for key in ("type", "label", "url")})
        node["owner"] = {"name": None, "email": None, **exposure["owner"]}
        self._parse(node, "".join("{{ " + call + " }}" for call in exposure.get("depends_on", [])))

    def _add_model(self, properties: dict[str, Any], file: str) -> Node:
        node = self._add(self._model_id(Path(file).stem), properties, file)
        code = (self._folder / file).read_text().strip()
        node.update(
            fqn=[self.name, *Path(file).with_suffix("").parts[1:]],
            checksum={"name": "sha256", "checksum": hashlib.sha256(code.encode()).hexdigest()},
            database=self._target.database,
            schema=self._target.schema,
            alias=node["name"],
            columns=_columns(properties),
            language="sql",
            raw_code=code,
        )
        config: dict[str, Any] = dict(MODEL_DEFAULTS)
        for layer in [*self._folder_configs(node["fqn"]), properties.get("config", {}), self._parse(node, code)]:
            # A nearer layer replaces a setting, but adds to the tags.
            config |= {**layer, "tags": config["tags"] + as_list(layer.get("tags"))}
        node.update(config=config, tags=config["tags"], meta=config["meta"], alias=config.get("alias") or node["name"])
        if config.get("schema"):
            node["schema"] += "_" + config["schema"]
        node["relation_name"] = None if is_ephemeral(node) else str(self.relation(node))
        return node

    def _add_tests(self, parent: Node, properties: dict[str, Any], file: str) -> None:
        for test in declared_tests(parent, properties, file):
            self.nodes[test["unique_id"]] = test
            self._parse(test, failures_query(test))

    def _folder_configs(self, fqn: list[str]) -> list[dict[str, Any]]:
        """The `+settings` that dbt_project.yml gives a model, outermost first."""
        levels = [self._settings.get("models") or {}]
        for name in fqn:
            levels.append(levels[-1].get(name) or {})
        return [{key[1:]: value for key, value in level.items() if key.startswith("+")} for level in levels]

    def _parse(self, node: Node, code: str) -> dict[str, Any]:
        """Renders `code` only to learn what it reads, which goes into `depends_on`, and its config."""
        parents: list[str] = []
        config: dict[str, Any] = {}

        def read(unique_id: str) -> Relation:
            parents.append(unique_id)
            return Relation(self._target.type, "", "", "")

        self._render(
            node,
            code,
            ref=lambda *names: read(self._model_id(names[-1])),
            source=lambda source, table: read(self._source_id(source, table)),
            config=config.update,
            is_incremental=lambda: False,
        )
        node["depends_on"] = {"nodes": list(dict.fromkeys(parents))}
        return config

    def _render(self, node: Node, code: str, **names: Any) -> str:
        this = self.relation(node) if "alias" in node else None
        try:
            return self._renderer.render(code, this=this, get_where_subquery=str, **names)
        except (jinja2.TemplateError, DbtError) as error:
            raise DbtError(f"{node['original_file_path']}: {error}") from error

    def _sort_by_dependency(self) -> None:
        for node in self.nodes.values():
            for parent in parents_of(node):
                if parent not in self.nodes:
                    raise DbtError(f"{node['original_file_path']} depends on {parent}, which was not found")
        graph = TopologicalSorter({key: parents_of(node) for key, node in self.nodes.items()})
        try:
            self.nodes = {key: self.nodes[key] for key in graph.static_order()}
        except CycleError as error:
            raise DbtError(f"found a cycle: {' -> '.join(error.args[1])}") from error

    def _ephemeral_inputs(self, node: Node) -> list[Node]:
        """The ephemeral models that must be inlined into a node, each after those it reads."""
        parents = filter(is_ephemeral, (self.nodes[key] for key in parents_of(node)))
        models = [model for parent in parents for model in (*self._ephemeral_inputs(parent), parent)]
        return list({model["unique_id"]: model for model in models}.values())

    def _model_id(self, name: str) -> str:
        return f"model.{self.name}.{name}"

    def _source_id(self, source: str, table: str) -> str:
        return f"source.{self.name}.{source}.{table}"


def parents_of(node: Node) -> list[str]:
    return list(node.get("depends_on", {}).get("nodes", []))


def is_ephemeral(node: Node) -> bool:
    return bool(node.get("config", {}).get("materialized") == "ephemeral")


def as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _setting(properties: dict[str, Any], key: str) -> Any:
    """dbt 1.10 moved several properties under `config`, and still reads both places."""
    return properties.get("config", {}).get(key, properties.get(key))


def _columns(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        column["name"]: {"name": column["name"], "description": column.get("description", "")}
        for column in properties.get("columns", [])
    }


def _cte_name(model: Node) -> str:
    return f"__dbt__cte__{model['alias']}"


def _with_ctes(sql: str, ctes: list[str]) -> str:
    """Puts `ctes` first in the query's own WITH, or gives it one."""
    if not ctes:
        return sql
    if own := LEADING_WITH.match(sql):
        return f"{own.group()}{', '.join(ctes)}, {sql[own.end() :]}"
    query = sql.lstrip()
    return f"{sql.removesuffix(query)}with{', '.join(ctes)} {query}"
