"""Empty tables of charging sessions under a small dbt project, for tests in which only columns matter."""

from __future__ import annotations

import difflib
import json
import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml

from demo.dbt import Dbt
from support.postgres import Postgres
from support.product import Json, base_config

TABLES = {
    "sessions": "id bigint not null, station_id integer, kwh numeric(10,2), state text, memo text, tariff__name text, "
    "vehicle text",
    "stations": "station_id integer, city text",
}
STAGING = """{{ config(materialized='view') }}

select
    id as session_id,
    station_id,
    kwh,
    {{ tenths('kwh') }} as kwh_tenths,
    tariff__name as tariff,
    state
from {{ source('raw', 'sessions') }}
where state <> 'TEST' and vehicle not like '%plate%'
"""
FACT = """select s.session_id, s.kwh, d.city
from {{ ref('stg_sessions') }} as s
join {{ source('raw', 'stations') }} as d on d.station_id = s.station_id
"""
FILES = {
    "dbt_project.yml": "name: depot\n",
    "macros/tenths.sql": "{% macro tenths(column) %}round({{ column }} * 10){% endmacro %}\n",
    "models/stg_sessions.sql": STAGING,
    "models/fct_sessions.sql": FACT,
    "models/exposures.yml": "exposures:\n"
    "  - {name: usage, type: dashboard, owner: {name: owner}, depends_on: [\"ref('fct_sessions')\"]}\n",
}


def diff_of(path: str, old: str | None, new: str | None, context: int = 3) -> str:
    """With None on a side, the file is new or deleted."""
    names = ["/dev/null" if text is None else f"{side}/{path}" for side, text in (("a", old), ("b", new))]
    lines = [(text or "").splitlines(keepends=True) for text in (old, new)]
    return "".join(difflib.unified_diff(lines[0], lines[1], names[0], names[1], n=context))


class Depot:
    def __init__(self, folder: Path, postgres: Postgres | None = None) -> None:
        self.folder, self.project, self.postgres = folder, folder / "depot", postgres
        self.schema = "public" if postgres else "main"
        self.database = f"depot_{uuid.uuid4().hex}"
        self.connection: Json = {"type": "sqlite", "path": "depot.db"}
        if postgres:
            self.connection = {"type": "postgres", "url": postgres.create_database(self.database)}
        for name, columns in TABLES.items():
            self.sql(f"create table {name} ({columns})")
        self.write(FILES)
        self.declare(*TABLES)

    def config(self, **more: object) -> Json:
        estate = {"connections": {"warehouse": self.connection}, "dbt": {"project_dir": "depot"}}
        return base_config("L1") | estate | more

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    def declare(self, *tables: str) -> None:
        source = {"name": "raw", "schema": self.schema, "tables": [{"name": name} for name in tables]}
        self.write({"models/sources.yml": yaml.safe_dump({"sources": [source]})})
        self.compile()

    def compile(self, copy: str = "manifest.json") -> str:
        """Returns the path of a copy of the manifest."""
        with self._connect() as connection:
            Dbt(self.project, connection, "postgres" if self.postgres else "sqlite", self.schema).compile()
        return str(shutil.copy(self.project / "target/manifest.json", self.folder / copy))

    def edit(self, path: str, old: str, new: str) -> str:
        """The diff that would replace some text in a file of the project. The file stays as it is."""
        text = (self.project / path).read_text()
        assert old in text
        return diff_of(path, text, text.replace(old, new))

    def sql(self, text: str, *values: object) -> None:
        with self._connect() as connection:
            connection.cursor().execute(text.replace("?", "%s") if self.postgres else text, values)

    def recreate(self, table: str, old: str, new: str) -> None:
        """SQLite cannot alter a column's type."""
        assert old in TABLES[table]
        self.sql(f"drop table {table}")
        self.sql(f"create table {table} ({TABLES[table].replace(old, new)})")

    def _connect(self) -> closing[Any]:
        if self.postgres:
            return closing(self.postgres.connect(self.database))
        return closing(sqlite3.connect(self.folder / "depot.db", timeout=30, isolation_level=None))


def pretty(schema: Json) -> str:
    return json.dumps(schema, indent=2) + "\n"


def field_a_line(schema: Json) -> str:
    head = json.dumps({key: value for key, value in schema.items() if key != "fields"})[:-1]
    return f'{head}, "fields": [\n' + ",\n".join(f"  {json.dumps(field)}" for field in schema["fields"]) + "\n]}\n"
