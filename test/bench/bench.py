"""Memory and speed, each beside something to compare it with, in one run."""

from __future__ import annotations

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import large_project
from support.postgres import Postgres
from support.product import ROOT, Product, base_config, product_in, pss_mib

MEMORY_BUDGET_MIB = 40
LOAD_BUDGET_MIB = 200
MOST_GROWTH = 12
SMALL, LARGE = 1_500, 15_000
RUNS = 5

MONITOR = {
    "table": "raw.payments_cdc",
    "time_column": "created_at",
    "bucket": "1h",
    "metrics": {"total": "sum(amount)"},
}
BY_HAND = """
    select date_trunc('hour', created_at), count(*), sum(amount), count(id), count(merchant_id), count(region),
        count(status), count(amount), count(fee), count(created_at), count(__op), count(__offset), count(loaded_at)
    from raw.payments_cdc group by 1
"""
KEY_BY_HAND = "select count(*) - count(distinct __offset) from raw.payments_cdc"


def medians(*contenders: Callable[[], object]) -> list[float]:
    """Seconds for each, taken in turns after a warm-up, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(1 + RUNS):
        for taken, run in zip(times, contenders, strict=True):
            began = time.perf_counter()
            run()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in times]


def report(what: str, ours: float, beside: str, theirs: float, unit: str) -> None:
    print(f"{what:46}{ours:7.2f} {unit:4} {ours / theirs:5.2f} x {beside} ({theirs:.3g} {unit})", flush=True)


def idle_memory(product: Product) -> float:
    return sum(map(pss_mib, product.pids().values()))


def bench_memory(folder: Path) -> bool:
    with product_in(folder, None) as product:
        fresh = idle_memory(product)
        assert product.ask("check")["incidents"]
        used = idle_memory(product)
    report("conductor and six workers, idle, PSS", fresh, "the budget", MEMORY_BUDGET_MIB, "MiB")
    report("the same after diagnosing an incident", used, "the budget", MEMORY_BUDGET_MIB, "MiB")
    return fresh <= MEMORY_BUDGET_MIB


def bench_check(folder: Path, url: str, what: str, monitor: dict[str, object], queries: list[str]) -> None:
    config = base_config() | {"connections": {"warehouse": {"type": "postgres", "url": url}}, "monitors": [monitor]}
    psql = ["psql", url, "--quiet", "--output", os.devnull, *(f"--command={query}" for query in queries)]

    def check() -> None:
        assert product.ask("check")["checked"]

    with product_in(folder, config) as product:
        ours, theirs = medians(check, lambda: subprocess.run(psql, check=True))
    report(what, ours, "psql, by hand", theirs, "s")


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def seconds_of(product: Product, tool: str, **arguments: object) -> float:
    began = time.perf_counter()
    product.call("dw-context-catalog", tool, **arguments)
    return time.perf_counter() - began


def load_once(folder: Path) -> dict[str, float]:
    """A first load, which also stores each model's code. What any call takes is left out of its time."""
    shutil.rmtree(folder / "state", ignore_errors=True)
    with product_in(folder, base_config() | {"dbt": {"project_dir": "."}}) as product:
        worker = product.pids()["dw-context-catalog"]
        first, second = (seconds_of(product, "query_rules", assetId="landed_0") for _ in range(2))
        figures = {"load": first - second, "peak": peak_mib(worker)}
        (folder / "target/manifest.json").touch()
        seconds_of(product, "query_rules", assetId="landed_0")
        figures["reload peak"] = peak_mib(worker)
        figures["blast"] = seconds_of(product, "blast_radius_analysis", assetId="landed_0", columnName="fee")
        return figures


def bench_manifest(folder: Path) -> bool:
    for models in (SMALL, LARGE):
        large_project.write(folder / str(models) / "target", models)
    runs = [{models: load_once(folder / str(models)) for models in (SMALL, LARGE)} for _ in range(RUNS)]
    small, large = (
        {figure: statistics.median(run[models][figure] for run in runs) for figure in runs[0][models]}
        for models in (SMALL, LARGE)
    )
    megabytes = (folder / str(LARGE) / "target/manifest.json").stat().st_size / 1e6
    report(
        f"loading {LARGE:,} models in {megabytes:.0f} MB, peak RSS", large["peak"], "the budget", LOAD_BUDGET_MIB, "MiB"
    )
    report("the same through a reload", large["reload peak"], "the budget", LOAD_BUDGET_MIB, "MiB")
    report("the time of that load", large["load"], f"{SMALL:,} models", small["load"], "s")
    report("a column's blast radius in that project", large["blast"], "the load", large["load"], "s")
    return large["reload peak"] <= LOAD_BUDGET_MIB and large["load"] <= MOST_GROWTH * small["load"]


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        within_budget = bench_memory(Path(scratch))
        within_budget &= bench_manifest(Path(scratch))
        with Postgres() as postgres:
            clock = "create temp table clock as select extract(epoch from now())::bigint as now;"
            postgres.execute(clock + (ROOT / "test/live/payments.sql").read_text() + "; analyze")
            folder, url = Path(scratch), postgres.url()
            bench_check(folder, url, "a check of a million rows on PostgreSQL", dict(MONITOR), [BY_HAND])
            bench_check(folder, url, "the same with a key", {**MONITOR, "key": "__offset"}, [BY_HAND, KEY_BY_HAND])
    return 0 if within_budget else 1


if __name__ == "__main__":
    sys.exit(main())
