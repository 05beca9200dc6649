"""A marketplace's daily loads, as dlt would land them, under dbt projects of several shapes; and what can go wrong."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from support.estate import Estate
from support.postgres import Postgres
from support.product import Json

Rows = list[Json]
DAYS, PER_DAY, SELLERS = 29, 240, 12
TYPES = {int: "bigint", float: "double precision", str: "text"}

SOURCES = """version: 2

sources:
  - name: landing
    schema: {schema}
    tables:
      - name: sellers
      - name: purchases
        description: One row for each purchase.  # as the API sends it
        columns:
          - name: tills

      # Each till belongs to one seller.
      - name: tills
"""
SURROUNDINGS = {
    "dim_sellers": """{{ config(materialized='table') }}
select id as seller_id, grade from {{ source('landing', 'sellers') }}""",
    "traffic": """{{ config(materialized='table') }}
select zone, count(*) as visits from {{ ref('stg_purchases') }} group by 1""",
    "payouts": """{{ config(materialized='table') }}
select date(bought_at) as day, grade, count(*) as purchases, sum(net) as net, sum(coupon) as coupons
from {{ ref('fct_purchases') }}
group by 1, 2""",
}
STAGING = """select id as purchase_id, seller as seller_id, zone, state, price,
    coalesce(coupon__value, 0) as coupon, bought_at
from {0}"""
FACT = """select p.purchase_id, p.zone, s.grade, p.price - p.coupon as net, p.coupon, p.bought_at
from {{{{ ref('{0}') }}}} as p
{1} join {{{{ ref('dim_sellers') }}}} as s on s.seller_id = p.seller_id
where p.state = 'paid'"""
TABLE = "{{ config(materialized='table') }}\n\n"
PURCHASES = "{{ source('landing', 'purchases') }}"
FACT_METRICS = {"net": "sum(net)", "coupons": "sum(coupon)"}
FACT_MONITOR = {"table": "fct_purchases", "key": ["purchase_id"], "metrics": FACT_METRICS, "settle": "0s"}

# Each shape is its models, and its monitors.
SHAPES: dict[str, tuple[dict[str, str], list[Json]]] = {
    "layers, watched at the last mart": (
        {
            "base_purchases": f"with landed as (\n    select * from {PURCHASES}\n)\n\n" + STAGING.format("landed"),
            "stg_purchases": "{{ config(materialized='ephemeral') }}\nselect * from {{ ref('base_purchases') }}",
            "fct_purchases": TABLE + FACT.format("stg_purchases", "inner"),
        },
        [{"table": "payouts", "time_column": "day", "settle": "0s",
          "metrics": {"net": "sum(net)", "coupons": "sum(coupons)"}}],
    ),
    "a left join, a var() and an increment": (
        {
            "stg_purchases": "{% set table = var('purchases_table') %}\n"
            + STAGING.format("{{ source('landing', table) }}"),
            "fct_purchases": "{{ config(materialized='incremental') }}\n"
            + FACT.format("stg_purchases", "left")
            + "\n{% if is_incremental() %}\n  and p.bought_at > (select max(bought_at) from {{ this }})\n{% endif %}",
        },
        [FACT_MONITOR | {"time_column": "bought_at", "segment_by": ["zone"]}],
    ),
    "a package's model first": (
        {
            "package_purchases": f"select * from {PURCHASES}",
            "stg_purchases": STAGING.format("{{ ref('package_purchases') }}"),
            "fct_purchases": TABLE + FACT.format("stg_purchases", "inner"),
        },
        [FACT_MONITOR | {"time_column": "bought_at"},
         {"table": "landing.purchases", "time_column": "bought_at", "settle": "0s"}],
    ),
    "no time column": (
        {"stg_purchases": STAGING.format(PURCHASES), "fct_purchases": TABLE + FACT.format("stg_purchases", "inner")},
        [FACT_MONITOR],
    ),
}  # fmt: skip


class Market(Estate):
    def __init__(self, folder: Path, shape: str, postgres: Postgres | None = None, days: int = DAYS) -> None:
        super().__init__(folder, postgres)
        models, self.monitors = SHAPES[shape]
        self.serial = 0
        self.columns: dict[str, set[str]] = {}
        self.land("sellers", [{"id": n, "grade": "abc"[n % 3]} for n in range(SELLERS)])
        self.land("tills", [{"till": f"T{n}", "seller": n // 2} for n in range(2 * SELLERS)])
        self.land("purchases", [row for _ in range(days) for row in self.day()])
        self.write({f"models/{name}.sql": sql + "\n" for name, sql in (SURROUNDINGS | models).items()})
        self.write({"models/sources.yml": SOURCES.format(schema=self.schema)})
        self.write({"dbt_project.yml": "name: shop\nvars: {purchases_table: purchases}\n"})

    def day(self, count: int = PER_DAY) -> Rows:
        """A day's purchases, and the clock at its end."""
        rows, rng = [], self.rng
        for n in range(count := count + rng.randrange(10)):
            self.serial += 1
            rows.append({
                "id": self.serial, "seller": rng.randrange(SELLERS), "zone": ("north", "south", "isles")[n % 5 // 2],
                "state": "paid" if n % 10 else "void", "price": rng.randrange(500, 1500),
                "memo": f"secret-{self.serial}", "coupon__value": rng.randrange(40, 60) if n % 3 else None,
                "bought_at": f"{self.now + timedelta(days=n / count):%Y-%m-%d %H:%M:%S}",
                "_dlt_load_id": f"{self.now.timestamp() + 86400}", "_dlt_id": f"r{self.serial}",
            })  # fmt: skip
        self.now += timedelta(days=1)
        return rows

    def land(self, table: str, rows: Rows) -> None:
        """Adds the table and any new column, as a loader does."""
        kinds = {name: TYPES[type(value)] for row in rows for name, value in row.items() if value is not None}
        kinds |= {name: "timestamp" for name in kinds if name.endswith("_at")}
        if table not in self.columns:
            self.sql(f"create table {table} ({', '.join(f'{name} {kind}' for name, kind in kinds.items())})")
        for name in kinds.keys() - self.columns.setdefault(table, set(kinds)):
            self.sql(f"alter table {table} add column {name} {kinds[name]}")
        self.columns[table] |= kinds.keys()
        values = [", ".join("null" if row.get(name) is None else repr(row[name]) for name in kinds) for row in rows]
        if values:
            self.sql(f"insert into {table} ({', '.join(kinds)}) values ({'), ('.join(values)})")

    def build(self, select: str = "", *, full_refresh: bool = False) -> None:
        super().build(select, full_refresh=full_refresh)
        path = self.project / "target/manifest.json"
        manifest = json.loads(path.read_text())
        manifest["metadata"]["generated_at"] = self.at()
        for node in manifest["nodes"].values():
            node["package_name"] = "utils" if node["name"].startswith("package_") else node["package_name"]
        path.write_text(json.dumps(manifest))

    def marts(self) -> list[list[tuple[Any, ...]]]:
        return [self.rows(table) for table in ("payouts", "traffic", "dim_sellers")]

    def marts_with(self, rows: Rows) -> list[list[tuple[Any, ...]]]:
        """What the marts would be, had those rows landed. The estate is left as it was."""
        self.land("purchases", rows)
        self.build()
        marts = self.marts()
        self.sql(f"delete from purchases where id >= {rows[0]['id']}")
        self.build(full_refresh=True)
        return marts


def replace_key(_: Market, rows: Rows) -> Rows:
    return [
        row | {"seller": None, "till": f"T{2 * row['seller'] + row['id'] % 2}"} if row["zone"] == "north" else row
        for row in rows
    ]


def rename_key(_: Market, rows: Rows) -> Rows:
    return [row | {"seller": None, "vendor": row["seller"]} for row in rows]


def nest(market: Market, rows: Rows) -> Rows:
    items = [
        {"value": part, "_dlt_parent_id": row["_dlt_id"], "_dlt_list_idx": n}
        for row in rows if row["coupon__value"] for n, part in enumerate((row["coupon__value"] - 10, 10))
    ]  # fmt: skip
    market.land("purchases__coupons", items)
    return [row | {"coupon__value": None} for row in rows]


def vary(_: Market, rows: Rows) -> Rows:
    return [row | {"price": None, "price__v_text": str(row["price"])} if row["id"] % 2 else row for row in rows]


def replay(_: Market, rows: Rows) -> Rows:
    return rows + [row | {"_dlt_load_id": row["_dlt_load_id"] + "1", "_dlt_id": row["_dlt_id"] + "b"} for row in rows]


def repeat_sellers(market: Market, rows: Rows) -> Rows:
    market.sql("insert into sellers select * from sellers where id % 2 = 0")
    return rows


def edit_fact(market: Market, rows: Rows) -> Rows:
    path = market.project / "models/fct_purchases.sql"
    path.write_text(path.read_text().replace("p.price - p.coupon", "p.price - 15 * p.coupon"))
    return rows


def each(change: Callable[[Json], Json]) -> Callable[[Market, Rows], Rows]:
    return lambda _, rows: [row | change(row) for row in rows]


# Each turns a day's rows into those that land: its cause, and how.
FAULTS: dict[str, tuple[str, Callable[[Market, Rows], Rows]]] = {
    "a key is replaced": ("join_key_null", replace_key),
    "a key is renamed": ("join_key_null", rename_key),
    "an object becomes a list": ("nested_table", nest),
    "numbers come as text": ("variant_column", vary),
    "a load lands twice": ("load_replayed", replay),
    "a column is renamed": ("column_renamed", each(lambda row: {"price": None, "total": row["price"]})),
    "a value is renamed": ("enum_changed", each(lambda row: {"state": row["state"].replace("paid", "settled")})),
    "sellers repeat": ("join_fanout", repeat_sellers),
    "a model is edited": ("code_change", edit_fact),
    "sellers are unknown": ("orphan_keys", each(lambda row: {"seller": row["seller"] + 100 * (row["id"] % 2)})),
    "a column goes null": ("column_emptied", each(lambda _: {"coupon__value": None})),
    "prices come in cents": ("unit_change", each(lambda row: {"price": 100 * row["price"]})),
    "one zone's prices do": (
        "unit_change",
        each(lambda row: {"price": row["price"] * (100 if row["zone"] == "north" else 1)}),
    ),
    "a zone stops": ("segment_stopped", lambda _, rows: [row for row in rows if row["zone"] != "north"]),
    "the feed stops at nine": ("source_stale", lambda _, rows: rows[: 3 * len(rows) // 8]),
}
