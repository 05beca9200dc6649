"""A dbt project over a warehouse, SQLite or PostgreSQL, with a clock that its tests move."""

from __future__ import annotations

import random
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from demo.dbt import Dbt
from support.postgres import Postgres
from support.product import Json, base_config

START = datetime(2026, 3, 2, tzinfo=timezone.utc)


class Estate:
    def __init__(self, folder: Path, postgres: Postgres | None) -> None:
        self.folder, self.project, self.postgres = folder, folder / "shop", postgres
        self.schema = "public" if postgres else "main"
        self.database = f"shop_{uuid.uuid4().hex}"
        self.connection: Json = {"type": "sqlite", "path": "shop.db"}
        if postgres:
            self.connection = {"type": "postgres", "url": postgres.create_database(self.database)}
        self.now, self.rng = START, random.Random(7)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_bytes(text.encode())

    def config(self, *monitors: Json, level: str = "L2", **domain: object) -> Json:
        estate = {"connections": {"warehouse": self.connection}, "dbt": {"project_dir": "shop"}}
        return base_config(level, **domain) | estate | {"monitors": list(monitors)}

    def at(self) -> str:
        return self.now.isoformat()

    def sql(self, text: str) -> list[tuple[Any, ...]]:
        with self._connect() as connection:
            cursor = connection.cursor()
            cursor.execute(text)
            rows = list(cursor.fetchall()) if cursor.description else []
            connection.commit()
            return rows

    def rows(self, table: str) -> list[tuple[Any, ...]]:
        return sorted(self.sql(f"select * from {table}"), key=lambda row: [(value is None, value) for value in row])

    def build(self, select: str = "", *, full_refresh: bool = False) -> None:
        """Builds the selection, and leaves a manifest with every model's SQL."""
        with self.dbt() as dbt:
            dbt.run(select, full_refresh=full_refresh)
            if select:
                dbt.compile()

    @contextmanager
    def dbt(self) -> Iterator[Dbt]:
        with self._connect() as connection:
            yield Dbt(self.project, connection, "postgres" if self.postgres else "sqlite", self.schema)

    def _connect(self) -> closing[Any]:
        if self.postgres:
            return closing(self.postgres.connect(self.database))
        return closing(sqlite3.connect(self.folder / "shop.db", timeout=30, isolation_level=None))
