"""What a check costs on PostgreSQL, beside hand-written SQL, beside Soda Core, and as the history grows."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from support.postgres import Postgres
from support.product import ROOT, Json, Product, base_config, product_in

MOST_OF_PSQL, LEAST_OVER_SODA, MOST_GROWTH = 1.2, 3, 1.5
MILLION = 1_000_000
RUNS = 5
SODA = ROOT / ".cache/bench/soda/bin/soda"

END = datetime(2026, 4, 6, tzinfo=timezone.utc)
SPAN = timedelta(days=32)  # all within the window that an hourly monitor watches
COLUMNS = ("id", "merchant_id", "region", "status", "amount", "fee", "created_at")
MONITOR = {"time_column": "created_at", "bucket": "1h", "settle": "0s", "metrics": {"total": "sum(amount)"}}
AGGREGATES = f"count(*), sum(amount), max(created_at), {', '.join(f'count({column})' for column in COLUMNS)}"
HOURLY = "date_trunc('hour', created_at)"
# What a monitor adds, and the one query that gives the same figures.
BY_HAND: dict[str, tuple[Json, str]] = {
    "a check": ({}, f"select {HOURLY}, {AGGREGATES} from {{table}} group by 1"),
    "with a key and segments": (
        {"key": "id", "segment_by": "region"},
        f"select {HOURLY}, region, {AGGREGATES}, (select count(id) - count(distinct id) from {{table}}) "
        "from {table} group by grouping sets ((1), (1, 2))",
    ),
}


@dataclass
class Contender:
    run: Callable[[], object]
    prepare: Callable[[], object] = lambda: None  # not timed


def medians(*contenders: Contender) -> list[float]:
    """Seconds for each, taken in turns after a warm-up, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(1 + RUNS):
        for taken, contender in zip(times, contenders, strict=True):
            contender.prepare()
            began = time.perf_counter()
            contender.run()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in times]


def report(what: str, ours: float, beside: str, theirs: float, most: float) -> bool:
    within = ours <= most * theirs
    verdict = "" if within else f", over the limit of {most:.2f}"
    print(f"{what:46}{ours:7.2f} s    {ours / theirs:5.2f} x {beside} ({theirs:.3g} s){verdict}", flush=True)
    return within


def payments_sql(after_id: int, count: int, start: datetime, gap: timedelta) -> str:
    return f"""
        select {after_id} + n::bigint as id, n % 640 as merchant_id, (array['eu', 'us', 'apac'])[1 + n % 3] as region,
            'captured' as status, 1500 + n % 997 as amount, n % 200 as fee,
            timestamptz '{start}' + (n - 1) * interval '{gap.total_seconds()} s' as created_at
        from generate_series(1, {count}) as n"""


class Payments:
    """A table of evenly spaced payments, with its key and its time indexed."""

    def __init__(self, postgres: Postgres, name: str, rows: int, span: timedelta) -> None:
        self.postgres, self.name, self.rows, self.gap, self.now = postgres, name, 0, span / rows, END - span
        postgres.execute(f"create unlogged table {name} with (autovacuum_enabled = off) as {self._next(rows)}")
        postgres.execute(f"create index on {name} (id); create index on {name} (created_at)")
        postgres.execute(f"vacuum analyze {name}")

    def append_an_hour(self) -> None:
        self.postgres.execute(f"insert into {self.name} {self._next(timedelta(hours=1) // self.gap + 1)}")

    def edit_a_row(self) -> None:
        """So that the next check must read everything again."""
        self.postgres.execute(f"update {self.name} set fee = fee + 1 where id = 1")

    def _next(self, count: int) -> str:
        select = payments_sql(self.rows, count, self.now, self.gap)
        self.rows, self.now = self.rows + count, self.now + count * self.gap
        return select


def watch(stack: ExitStack, folder: Path, table: Payments, settings: Json) -> Product:
    warehouse = {"type": "postgres", "url": table.postgres.url()}
    config = {"connections": {"warehouse": warehouse}, "monitors": [{"table": table.name} | MONITOR | settings]}
    home = Path(tempfile.mkdtemp(dir=folder))
    return stack.enter_context(product_in(home, base_config() | config | {"idle_exit": "1h"}))


def check(product: Product, table: Payments, scanned: str) -> None:
    result = product.ask("check", "--at", table.now.isoformat())
    assert [(each["scanned"], each["status"]) for each in result["checked"]] == [(scanned, "ok")], result


def full_check(stack: ExitStack, folder: Path, table: Payments, settings: Json) -> Contender:
    product = watch(stack, folder, table, settings)
    return Contender(lambda: check(product, table, "all"), table.edit_a_row)


def bench_psql(folder: Path, table: Payments, what: str) -> bool:
    settings, query = BY_HAND[what]
    psql = ["psql", table.postgres.url(), "--output", os.devnull, "--command", query.format(table=table.name)]
    with ExitStack() as stack:
        ours, theirs = medians(
            full_check(stack, folder, table, settings), Contender(lambda: subprocess.run(psql, check=True))
        )
    return report(f"{what}, {table.rows:,} rows", ours, "psql, by hand", theirs, MOST_OF_PSQL)


def soda_scan(folder: Path, table: Payments) -> Contender:
    """The same checks, though Soda gives each for the whole table and not by the hour."""
    server = table.postgres
    source = {"type": "postgres", "host": server.host, "port": server.port, "database": "postgres", "schema": "public"}
    checks = ["row_count > 0", "sum(amount) > 0", "duplicate_count(id) = 0", "freshness(created_at) < 36500d"]
    files = {
        ".soda/config.yml": {"send_anonymous_usage_stats": False},
        "source.yml": {"data_source bench": source | {"username": server.user, "password": server.password}},
        "checks.yml": {f"checks for {table.name}": checks + [f"missing_count({column}) = 0" for column in COLUMNS]},
    }
    (folder / ".soda").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    command = [str(SODA), "scan", "-d", "bench", "-c", "source.yml", "checks.yml"]
    return Contender(
        lambda: subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, stdout=subprocess.DEVNULL, check=True)
    )


def bench_soda(folder: Path, table: Payments) -> bool:
    if not SODA.exists():
        print("skipped: Soda Core is not installed; `make bench SODA=1` takes it from PyPI")
        return True
    with ExitStack() as stack:
        ours, theirs = medians(full_check(stack, folder, table, {"key": "id"}), soda_scan(folder / "soda", table))
    return report(f"with a key, {table.rows:,} rows", ours, "Soda Core", theirs, 1 / LEAST_OVER_SODA)


def later_pass(stack: ExitStack, folder: Path, table: Payments) -> Contender:
    product = watch(stack, folder, table, {"key": "id", "segment_by": "region"})
    check(product, table, "all")
    return Contender(lambda: check(product, table, "recent"), table.append_an_hour)


def bench_growth(folder: Path, short: Payments, long: Payments) -> bool:
    what, beside = f"a later pass, {long.rows:,} rows of history", f"{short.rows:,} rows"
    with ExitStack() as stack:
        ours, theirs = medians(later_pass(stack, folder, long), later_pass(stack, folder, short))
    return report(what, ours, beside, theirs, MOST_GROWTH)


def bench(folder: Path, rows: int = MILLION) -> bool:
    with Postgres() as postgres:
        small = Payments(postgres, "small", rows, SPAN)
        results = [bench_psql(folder, small, what) for what in BY_HAND] + [bench_soda(folder, small)]
        large = Payments(postgres, "large", 10 * rows, SPAN)
        results += [bench_psql(folder, large, what) for what in BY_HAND]
        postgres.execute("drop table large")
        results.append(bench_growth(folder, small, Payments(postgres, "long", 10 * rows, 10 * SPAN)))
    return all(results)
