"""Mutes, dismissals, and incidents that were marked as expected."""

import time

from support.product import TOKENS
from support.shop import RAW_MONITOR, SALES_MONITOR, STAGING_MONITOR
from support.steps import check, watch


def day(product, shop, count=None, factor=1):
    """A day whose every tenth order is `factor` times as large, which no known cause explains."""
    first = len(shop.orders)
    shop.trade(count)
    shop.sql(f"update orders set total = total * {factor} where id >= {first} and id % 10 = 0")
    shop.build()
    return [(incident["cause"]["kind"], incident["severity"]) for incident in check(product, shop)]


def test_a_planned_migration_is_muted_by_selector_until_the_mute_expires(install, shop):
    product = watch(install, shop, shop.config(STAGING_MONITOR, SALES_MONITOR))
    product.act("mute", "stg_orders+", "--for", "1h", "--reason", "migration")
    assert "stg_orders+ is muted until" in product.run("status").stdout
    shop.reread()
    assert day(product, shop, 0) == []

    product.act("mute", "stg_orders+", "--for", "1ms")
    time.sleep(0.01)
    assert product.ask("status")["mutes"] == []
    # The empty day has passed, but the repeated keys are still there.
    assert day(product, shop) == [("snapshot_reread", "high")]


def test_a_mute_covers_only_its_assets_and_its_persons_domains(install, shop):
    config = shop.config(SALES_MONITOR)
    config["domains"] = {"raw": {"owner": "deputy", "assets": ["orders"]}} | config["domains"]
    product = watch(install, shop, config)
    product.act("mute", "stg_orders", "--for", "1h")
    product.act("mute", "sales", "--for", "1h", by="deputy")
    assert day(product, shop, 0) == [("source_stale", "high")]

    def refusal(*args, by="owner", status=1):
        return product.error(*args, "--as", by, token=TOKENS[by], status=status)

    assert "neither owns a domain" in refusal("mute", "sales", "--for", "1h", by="bystander")
    assert "at most" in refusal("mute", "sales", "--for", "31d", status=2)
    assert "is not muted" in refusal("unmute", "orders")
    assert product.act("unmute", "sales")["state"] == "lifted"


def test_a_dismissed_shift_that_goes_on_opens_no_new_incident(install, shop):
    product = watch(install, shop, shop.config(RAW_MONITOR))
    assert day(product, shop, 0) == [("source_stale", "high")]
    product.act("dismiss", "inc-1")
    assert [day(product, shop, 0) for _ in range(3)] == [[]] * 3


def test_month_end_does_not_page_again_once_it_is_marked_expected(install, shop):
    product = watch(install, shop, shop.config(SALES_MONITOR))

    def skip_to(month, date):
        while (shop.now.month, shop.now.day) != (month, date):
            shop.trade()

    skip_to(3, 31)
    assert day(product, shop, factor=50) == [("unknown", "medium")]
    product.act("dismiss", "inc-1", "--expected")
    skip_to(4, 15)
    assert day(product, shop, factor=50) == [("unknown", "medium")]
    product.act("dismiss", "inc-2")
    skip_to(4, 30)
    assert day(product, shop, factor=55) == [("unknown", "info")]
    assert "like inc-1, which was marked as expected" in product.ask("incidents", "inc-3")["remarks"][0]
