"""However the project is written, the diff gives the marts that it would have had without the snapshot."""

from dataclasses import dataclass, field

import pytest

from demo.owner import git_apply
from support.shop import APPENDING, SALES, SALES_MONITOR, SOURCE, Shop

STAGING = "models/stg_orders.sql"
BASE = "{{ ref('base_orders') }}"
EPHEMERAL = "{{ config(materialized='ephemeral') }}\n"


@dataclass
class Shape:
    files: dict
    in_diff: tuple = ()
    patched: tuple = ("stg_orders",)
    renamed: dict = field(default_factory=dict)
    not_in_diff: tuple = ()
    recreated: bool = False


SHOUTING = """{{
    config(
        materialized="incremental",
        tags=["orders"],
    )
}}

SELECT o.id AS order_id, o.store, o.total, o.placed_at, o.landed_at
  FROM {{ source("cdc", "orders") }} o
 WHERE o.op IN ('c', 'r')
{%- if is_incremental() %}
   AND o.landed_at > (SELECT MAX(landed_at) FROM {{ this }})
{%- endif %}""".replace("\n", "\r\n")

LOOPING = """{{ config(materialized='incremental') }}
{% set columns = ['store', 'total', 'placed_at', 'landed_at'] %}
{# The source is {{ named }} by a variable. #}
with source as (
    select * from {{ source('cdc', var('orders_table')) }}
    {% if is_incremental() %}
    where landed_at > (select max(landed_at) from {{ this }})
    {% else %}
    where placed_at > '2020-01-01'
    {% endif %}
)
select {% for column in columns %}{{ column }}, {% endfor %}id as order_id
from source where op = 'c' or op = 'r' -- the end
"""

QUOTED = APPENDING.replace("select id", 'select "Order No"').replace("where op", 'where "Change Kind"')
UNIQUE_KEY_IN_SOURCE = "models: [{name: stg_orders, columns: [{name: order_id, tests: [unique]}]}]"

SHAPES = {
    "plain": Shape({}, ("unique_key='order_id'", "partition by id", ", _offset")),
    "upper case, CRLF and no last newline": Shape(
        {STAGING: SHOUTING}, ('+        unique_key="order_id",\r\n', "PARTITION BY id", "+  ) o\r\n")
    ),
    "loops, variables and an else": Shape({STAGING: LOOPING}),
    "a shared macro names the source": Shape(
        {
            "macros/landed.sql": "{% macro landed(name) %}{{ source('cdc', name) }}{% endmacro %}",
            STAGING: APPENDING.replace(SOURCE, "{{ landed('orders') }}"),
        },
        ("+        from {{ landed('orders') }}",),
    ),
    "materialized by the project": Shape(
        {
            "dbt_project.yml": "name: shop\nmodels: {shop: {+materialized: incremental}}\n",
            STAGING: APPENDING.partition("\n\n")[2],
        },
        ("+{{ config(unique_key='order_id') }}",),
    ),
    "a view": Shape({STAGING: APPENDING.replace("'incremental'", "'view'")}),
    "behind a base view": Shape(
        {"models/base_orders.sql": f"select * from {SOURCE}", STAGING: APPENDING.replace(SOURCE, BASE)}, (BASE,)
    ),
    "behind an ephemeral": Shape(
        {"models/base_orders.sql": f"{EPHEMERAL}select * from {SOURCE}", STAGING: APPENDING.replace(SOURCE, BASE)},
        (BASE,),
    ),
    "an ephemeral on the way to the mart": Shape(
        {
            "models/big_orders.sql": EPHEMERAL + "select * from {{ ref('stg_orders') }} where total > 0",
            "models/sales.sql": SALES.replace("stg_orders", "big_orders"),
        }
    ),
    "itself an ephemeral": Shape({STAGING: APPENDING.replace("'incremental'", "'ephemeral'")}),
    "a star": Shape(
        {STAGING: APPENDING.replace("id as order_id, store, total, placed_at, landed_at", "*")},
        ("select id, store, total, memo, placed_at, op, _offset, landed_at from (",),
    ),
    "deleted and created again": Shape({}, not_in_diff=("unique_key",), recreated=True),
    "a hashed key": Shape(
        {STAGING: APPENDING.replace("id as order_id", "'o-' || id as order_id")}, not_in_diff=("unique_key",)
    ),
    "joined to several lines": Shape(
        {STAGING: APPENDING.replace(SOURCE, f"{SOURCE} cross join (select 1 as line union select 2) as lines")},
        not_in_diff=("unique_key",),
    ),
    "updates are let in, and filtered by value": Shape(
        {STAGING: APPENDING.replace("op in ('c', 'r')", "op <> 'd' and memo = 'private'")}, not_in_diff=("unique_key",)
    ),
    "two readers": Shape({"models/stg_twin.sql": APPENDING}, patched=("stg_orders", "stg_twin")),
    "summed straight from the source": Shape(
        {
            "models/sales.sql": SALES.replace("{{ ref('stg_orders') }}", f"{SOURCE} where op <> 'u'"),
            STAGING: "select 1",
        },
        patched=("sales",),
    ),
    "names that need quotes": Shape(
        {STAGING: QUOTED, "models/models.yml": UNIQUE_KEY_IN_SOURCE},
        ('partition by "Order No"', 'case "Change Kind"', ', "offset"'),
        renamed={"id": "Order No", "op": "Change Kind", "_offset": "offset"},
    ),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_diff_restores_the_marts(tmp_path, install, server, shape):
    shop = Shop(tmp_path, server, shape.renamed)
    shop.write(shape.files)
    for op in "dc" if shape.recreated else "":
        shop.land(shop.orders[5::50], op, -2)
    shop.build()
    truth = shop.rows("sales")
    product = install(shop.config(SALES_MONITOR))
    assert product.ask("check", "--at", shop.at())["incidents"] == []

    shop.reread()
    shop.build()
    assert shop.rows("sales") != truth
    [incident] = product.ask("check", "--at", shop.at())["incidents"]
    assert (incident["cause"]["kind"], incident["remarks"]) == ("snapshot_reread", []), incident["cause"]
    [diff] = [proposal["diff"] for proposal in incident["proposals"] if proposal["kind"] == "dbt_diff"]
    assert [line for line in diff.splitlines() if line.startswith("+++")] == [
        f"+++ b/models/{name}.sql" for name in shape.patched
    ]
    assert [part for part in shape.in_diff if part not in diff] == [], diff
    assert [part for part in shape.not_in_diff if part in diff] == []

    git_apply(shop.project, diff)
    shop.build(full_refresh=True)
    assert shop.rows("sales") == truth
    assert product.ask("check", "--at", shop.at())["incidents"] == []

    # The next snapshot does no harm, and an ordinary run still agrees with a full refresh.
    shop.trade()
    shop.reread(1)
    shop.build()
    assert set(truth) < set(shop.rows("sales"))
    assert product.ask("check", "--at", shop.at())["incidents"] == []
