"""What a pass that finds a fault, names it and rehearses its fix costs on PostgreSQL, in scans of the landed table."""

from __future__ import annotations

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from checks import AGGREGATES, END, HOURLY, MILLION, MONITOR, SPAN, Contender, medians, payments_sql, report
from support.estate import Estate
from support.postgres import Postgres
from support.product import Product, product_in

MOST_SCANS = 10
PROJECT = {
    "dbt_project.yml": "name: shop\n",
    "models/sources.yml": "version: 2\nsources: [{name: raw, schema: public, tables: [{name: landed}]}]\n",
    "models/stg_payments.sql": "select id, merchant_id, region, status, amount, fee, created_at\n"
    "from {{ source('raw', 'landed') }}\nwhere __op in ('c', 'r')\n",
    "models/fct_payments.sql": "{{ config(materialized='table') }}\nselect * from {{ ref('stg_payments') }}\n",
}
LAST_HOUR = f"created_at >= timestamptz '{END}' - interval '1 hour'"
# What each fault does to the landed table.
FAULTS = {
    "column_renamed": f"""alter table landed add column gross integer;
        update landed set gross = amount, amount = null where {LAST_HOUR}""",
    "snapshot_reread": """insert into landed
        select id, merchant_id, region, status, amount, fee, created_at, 'r' from landed where id % 5 < 2""",
}


def strike(folder: Path, postgres: Postgres, fault: str) -> Estate:
    estate = Estate(folder, postgres)
    payments = payments_sql(0, MILLION, END - SPAN, SPAN / MILLION)
    estate.sql(f"create unlogged table landed as select *, 'c' as __op from ({payments}) as payments")
    estate.sql(FAULTS[fault])
    estate.write(PROJECT)
    estate.build()
    estate.sql("analyze")
    return estate


def first_pass(stack: ExitStack, estate: Estate, fault: str) -> Contender:
    config = estate.config({"table": "fct_payments", "key": "id"} | MONITOR)
    config["dbt"] = {"project_dir": str(estate.project)}
    products: list[Product] = []

    def start_afresh() -> None:
        products.append(stack.enter_context(product_in(Path(tempfile.mkdtemp(dir=estate.folder)), config)))
        products[-1].pids()

    def diagnose() -> None:
        [incident] = products[-1].ask("check", "--at", END.isoformat())["incidents"]
        assert incident["cause"]["kind"] == fault, incident
        assert any(each.get("rehearsal", {}).get("passed") for each in incident["proposals"]), incident

    return Contender(diagnose, start_afresh)


def bench_fault(estate: Estate, fault: str) -> bool:
    scan = f"select {HOURLY}, {AGGREGATES} from landed group by 1"
    psql = ["psql", estate.connection["url"], "--output", os.devnull, "--command", scan]
    with ExitStack() as stack:
        ours, theirs = medians(first_pass(stack, estate, fault), Contender(lambda: subprocess.run(psql, check=True)))
    return report(f"check, diagnosis and rehearsal: {fault}", ours, "one scan in psql", theirs, MOST_SCANS)


def bench(folder: Path) -> bool:
    with Postgres() as postgres:
        results = [bench_fault(strike(folder / fault, postgres, fault), fault) for fault in FAULTS]
    return all(results)
