"""What is called a snapshot re-read, and what is not."""

import pytest

from support.shop import APPENDING, RAW_MONITOR, SALES_MONITOR, SOURCE, STAGING_MONITOR, Shop
from support.steps import NEWEST_PER_KEY, STAGING, break_and_check, by_kind, check, watch


def test_a_model_that_has_not_run_yet_is_caught_before_it_does(install, shop):
    product = watch(install, shop)
    shop.reread()
    [incident] = check(product, shop)
    assert "its next build gives" in incident["cause"]["evidence"][1]["claim"]
    assert (incident["severity"], list(by_kind(incident))) == ("high", ["dbt_diff", "run_plan", "note"])
    assert [each["state"] for each in check(product, shop)] == ["open"]


@pytest.mark.parametrize(
    "sql", [NEWEST_PER_KEY, APPENDING.replace("'incremental'", "'incremental', unique_key='order_id'")]
)
def test_a_reread_that_the_models_withstand_pages_nobody(install, shop, sql):
    shop.write({STAGING: sql})
    product = watch(install, shop)
    incident = break_and_check(product, shop)
    assert (incident["severity"], incident["blastRadius"], incident["proposals"]) == ("info", [], [])
    assert check(product, shop) == []


def test_a_backfill_of_new_keys_is_not_called_a_reread(install, shop):
    product = watch(install, shop, shop.config(SALES_MONITOR))
    shop.trade(400, op="r")
    shop.build()
    [incident] = check(product, shop)
    assert (incident["cause"]["kind"], incident["severity"]) == ("no_pipeline_cause", "low")
    assert any("as in a backfill" in evidence["claim"] for evidence in incident["cause"]["evidence"])

    assert product.act("dismiss", incident["id"], "--reason", "expected")["state"] == "dismissed"
    assert check(product, shop) == []


def test_an_old_snapshot_does_not_explain_a_new_burst(install, shop):
    shop.write({STAGING: NEWEST_PER_KEY})
    shop.reread()
    for _ in range(5):
        shop.trade()
    product = watch(install, shop, shop.config(RAW_MONITOR))
    shop.trade(400)
    assert [incident["cause"]["kind"] for incident in check(product, shop)] == ["no_pipeline_cause"]


def test_an_unrelated_fault_is_an_incident_of_its_own(install, shop):
    product = watch(install, shop, shop.config(STAGING_MONITOR))
    shop.trade(0)
    shop.reread()
    shop.build()
    incidents = {incident["cause"]["kind"]: incident for incident in check(product, shop)}
    assert set(incidents) == {"snapshot_reread", "source_stale"}
    assert incidents["source_stale"]["brief"]["howMuch"].startswith("row_count of stg_orders is 0 where 10")


def causes(incidents):
    return [incident["cause"]["kind"] for incident in incidents]


@pytest.mark.parametrize("monitor", [STAGING_MONITOR | {"key": ["store", "order_id"]}, SALES_MONITOR])
def test_a_new_tenant_whose_ids_overlap_is_not_called_a_reread(tmp_path, install, server, monitor):
    shop = Shop(tmp_path, server)
    product = watch(install, shop, shop.config(monitor))
    theirs = [[order[0], 9, *other[2:]] for order, other in zip(shop.orders, shop.orders[500:1900], strict=False)]
    shop.land(theirs, "r", -1)
    shop.build()
    assert causes(check(product, shop)) == ["unknown"]


def test_a_reread_is_not_blamed_for_what_remains_without_it(install, shop):
    shop.land(shop.orders[:1], "r", -24 * 20)
    product = watch(install, shop, shop.config(SALES_MONITOR))
    shop.trade()
    shop.sql(f"update orders set total = 100 * total where id >= {len(shop.orders) - 100}")
    shop.build()
    found = check(product, shop)
    assert causes(found) == ["unit_change"], [(each["title"], each["symptoms"]) for each in found]


def test_a_snapshot_in_steps_too_small_to_alarm_adds_up(install, shop):
    product = watch(install, shop, shop.config(SALES_MONITOR))
    found = []
    for step in range(3):
        shop.land(shop.orders[step:2000:25], "r", -1 + step / 10)
        shop.build()
        found.append(causes(check(product, shop)))
    assert (found[0], found[2]) == ([], ["snapshot_reread"])


def test_a_reread_of_rows_that_the_raw_table_has_shed_is_found_in_the_model(tmp_path, install, server):
    shop = Shop(tmp_path, server)
    product = watch(install, shop, shop.config(STAGING_MONITOR))
    shop.sql("delete from orders where id < 1500")
    incident = break_and_check(product, shop)
    assert "no longer holds" in incident["cause"]["summary"]
    assert not by_kind(incident)["run_plan"]["reversible"]


def test_stale_snapshot_rows_that_overwrite_updates_are_not_called_harmless(install, shop):
    shop.write({STAGING: NEWEST_PER_KEY})
    shop.land([[*order[:2], 0, *order[3:]] for order in shop.orders[:10]], "u", -24 * 10)
    incident = break_and_check(watch(install, shop, shop.config(RAW_MONITOR)), shop)
    assert (incident["severity"], list(by_kind(incident))) == ("medium", ["note"])
    assert "they change its sum of total" in incident["remarks"][0]


def test_a_log_without_its_op_is_harmless_where_its_readers_keep_one_row_per_key(install, shop):
    events = f"select id, store, total, placed_at, _offset from {SOURCE} where op <> 'd'"
    shop.write({"models/events.sql": events, STAGING: NEWEST_PER_KEY.replace(SOURCE, "{{ ref('events') }}")})
    assert break_and_check(watch(install, shop), shop)["severity"] == "info"


def test_a_dismissed_anomaly_that_gets_much_worse_is_reported_again(install, shop):
    product = watch(install, shop, shop.config(RAW_MONITOR))
    shop.trade(250)
    [busy_day] = check(product, shop)
    product.act("dismiss", busy_day["id"])
    assert break_and_check(product, shop)["cause"]["kind"] == "snapshot_reread"


def test_tombstones_and_deletes_are_not_null_rows(tmp_path, install, server):
    shop = Shop(tmp_path, server)
    product = watch(install, shop)
    shop.trade()
    landed = f"{shop.now:%Y-%m-%d}"
    for op in ("'d'", "null"):
        shop.sql(
            f"insert into orders (id, op, landed_at) select id, {op}, max(landed_at) from orders "
            f"where id > 2800 and landed_at < '{landed}' group by id"
        )
    shop.build()
    [incident] = check(product, shop)
    assert (incident["severity"], incident["title"]) == (
        "low",
        "orders has more deletes than usual, and nothing is broken",
    )


def test_an_op_inside_a_json_payload_is_found_in_the_model_that_unpacks_it(install, shop):
    fields = ["id", "store", "total", "placed_at", "op"]
    packed = ", ".join(f"'{field}', {field}" for field in fields)
    shop.sql(f"create view topic as select json_object({packed}) as payload, _offset, landed_at from orders")
    unpacked = ", ".join(f"json_extract(payload, '$.{field}') as {field}" for field in fields)
    shop.write(
        {
            "models/topic.yml": "sources: [{name: kafka, schema: main, tables: [{name: topic}]}]",
            "models/events.sql": f"select {unpacked}, _offset, landed_at from {{{{ source('kafka', 'topic') }}}}",
            STAGING: APPENDING.replace(SOURCE, "{{ ref('events') }}"),
        }
    )
    incident = break_and_check(watch(install, shop, shop.config(STAGING_MONITOR)), shop)
    assert (incident["cause"]["kind"], incident["cause"]["asset"]) == ("snapshot_reread", "source.shop.kafka.topic")
    assert by_kind(incident)["dbt_diff"]["rehearsal"]["passed"]
