"""A coding agent's own diff: rehearsed without running Jinja, and approved like any other."""

import difflib

import pytest

from demo.owner import git_apply
from support.shop import APPENDING, SOURCE
from support.steps import STAGING, break_and_check, by_kind, check, watch

INCIDENTS = "dw-incidents"
ONLY_CREATES = APPENDING.replace("op in ('c', 'r')", "op = 'c'")
NEWEST = APPENDING.replace(
    SOURCE, f"(select *, row_number() over (partition by id order by _offset desc) as age from {SOURCE}) as e"
).replace("op in ('c', 'r')", "age = 1")


def diff_of(new, old=APPENDING, path=STAGING):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


@pytest.fixture
def product(install, shop):
    product = watch(install, shop)
    break_and_check(product, shop)
    return product


def submit(product, diff):
    return product.call(INCIDENTS, "propose_fix", incidentId="inc-1", diff=diff, reason="Every order has its create.")


def refusal(product, diff):
    before = product.ask("proposals")
    message = product.call_error(INCIDENTS, "propose_fix", incidentId="inc-1", diff=diff, reason="Try this.")
    assert product.ask("proposals") == before
    return message


def test_a_sound_diff_is_rehearsed_approved_and_receipted(product, shop):
    proposal = submit(product, diff_of(ONLY_CREATES))
    assert (proposal["state"], proposal["rehearsal"]["passed"]) == ("pending", True)
    assert "keys and values are right" in [each["check"] for each in proposal["rehearsal"]["checks"]]
    assert "Every order has its create." in proposal["detail"]
    assert submit(product, diff_of(ONLY_CREATES))["id"] == proposal["id"]
    assert [each["state"] for each in product.ask("proposals")["proposals"]] == ["pending"] * 4

    product.act("approve", proposal["id"])
    git_apply(shop.project, proposal["diff"])
    shop.build(full_refresh=True)
    product.act("done", proposal["id"])
    assert check(product, shop) == []
    [approval] = product.ask("receipt", "inc-1")["approvals"]
    assert (approval["by"], approval["diff"]) == ("owner", proposal["diff"])
    assert "is resolved" in refusal(product, diff_of(APPENDING, ONLY_CREATES))


def test_a_dedupe_that_is_unique_but_keeps_the_stale_row_fails(product, shop):
    shop.sql("update orders set total = total - 1 where op = 'r' and id < 7")
    assert "14 rows of stg_orders differ" in refusal(product, diff_of(NEWEST))


def test_a_merge_on_a_key_that_can_be_null_fails(product, shop):
    shop.sql("update orders set store = null where id = 5")
    merging = ONLY_CREATES.replace("'incremental'", "'incremental', unique_key=['store', 'order_id']")
    assert "0 repeated and 1 null values of store, order_id" in refusal(product, diff_of(merging))


def test_a_merge_that_would_overwrite_a_value_with_a_placeholder_fails(install, shop):
    shop.write({STAGING: APPENDING.replace("total,", "total, memo,")})
    shop.sql("update orders set memo = '__debezium_unavailable_value' where op = 'u'")
    product = watch(install, shop)
    shop.reread(0.002)
    shop.build()
    check(product, shop)
    merging = NEWEST.replace("total,", "total, memo,").replace("'incremental'", "'incremental', unique_key='order_id'")
    assert "would have __debezium_unavailable_value for a value" in refusal(
        product, diff_of(merging, APPENDING.replace("total,", "total, memo,"))
    )


@pytest.mark.parametrize(
    ("diff", "words"),
    [
        (diff_of(APPENDING.replace("op in ('c', 'r')", "op in ('c', 'r') and id > 100")), "failed its rehearsal"),
        (diff_of(APPENDING.replace("select id", "delete from orders; select id")), "stg_orders cannot be run"),
        (diff_of(ONLY_CREATES.replace("'orders'", "'odrers'")), "cdc.odrers is not declared"),
        (diff_of(ONLY_CREATES.replace(SOURCE, "{{ ref('sales') }}")), "would make a cycle"),
        (diff_of("b\n", "a\n"), "does not apply to models/stg_orders.sql"),
        (diff_of("b\n", "a\n", "../config.yaml"), "lies outside the project"),
        ("Please remove the repeats.", "diff"),
        (diff_of(ONLY_CREATES.replace("store, ", "")), "would lose its column store"),
    ],
    ids=["loses keys", "writes", "unknown source", "cycle", "stale", "outside", "no diff", "drops a column"],
)
def test_an_unsound_diff_is_not_filed(product, shop, diff, words):
    assert words in refusal(product, diff)
    assert shop.rows("orders")


@pytest.mark.parametrize(
    "diff",
    [
        diff_of("{% do run_query('delete from orders') %}\n" + ONLY_CREATES),
        diff_of("{# fine #}{% set gone = run_query('delete from orders') %}\n" + ONLY_CREATES),
        diff_of(ONLY_CREATES.replace("'incremental'", "'incremental', **{'post_ho' ~ 'ok': 'delete from orders'}")),
        diff_of(ONLY_CREATES.replace("'incremental'", "'incremental', alias='orders'")),
        diff_of(ONLY_CREATES.replace("'incremental')", "'incremental') or run_query('delete from orders')")),
        diff_of(ONLY_CREATES.replace("'incremental'", "'incremental', post_hook='delete from orders'")),
        diff_of(ONLY_CREATES.replace("'incremental'", "'incremental', tags=run_query('delete from orders')")),
        diff_of(ONLY_CREATES)
        + diff_of(
            "name: shop\non-run-start: x\nvars: {orders_table: orders}\n",
            "name: shop\nvars: {orders_table: orders}\n",
            "dbt_project.yml",
        ),
        diff_of(ONLY_CREATES)
        + "--- /dev/null\n+++ b/macros/ref.sql\n@@ -0,0 +1 @@\n+{% macro ref(x) %}{% endmacro %}\n",
    ],
    ids=[
        "a statement",
        "an assignment",
        "a spliced hook",
        "an alias",
        "after the config",
        "a hook",
        "a call",
        "the project's file",
        "a macro",
    ],
)
def test_jinja_that_could_write_is_never_rehearsed_and_says_so(product, shop, diff):
    proposal = submit(product, diff)
    assert (proposal["rehearsal"]["passed"], "NOT rehearsed" in proposal["title"]) == (False, True)
    assert "Not rehearsed: " in product.run("proposals", proposal["id"]).stdout
    assert shop.rows("orders")


def test_below_level_two_nothing_is_filed(install, shop):
    product = watch(install, shop, shop.config({"table": "stg_orders", "key": ["order_id"]}, level="L1"))
    assert by_kind(break_and_check(product, shop)) == {}
    assert "needs level L2" in refusal(product, diff_of(ONLY_CREATES))


def test_the_root_cause_and_the_history_are_read_back(product, shop):
    cause = product.call(INCIDENTS, "get_root_cause", incidentId="inc-1")
    assert [(step["entity"], step["depth"]) for step in cause["causalChain"]] == [
        ("source.shop.cdc.orders", 0), ("model.shop.stg_orders", 1), ("model.shop.sales", 2),
    ]  # fmt: skip
    assert (cause["cause"]["kind"], cause["confidence"], cause["traversalDepth"]) == ("snapshot_reread", 1, 2)

    shop.write({STAGING: ONLY_CREATES})
    shop.build(full_refresh=True)
    assert check(product, shop) == []
    shop.trade(0)
    shop.build()
    check(product, shop)
    history = product.call(INCIDENTS, "get_incident_history", includeMTTRReport=True, limit=1)
    assert (history["totalIncidents"], [incident["id"] for incident in history["incidents"]]) == (2, ["inc-2"])
    assert history["byType"] == {"quality_degradation": 1, "source_delay": 1}
    first = product.ask("incidents", "inc-1")
    assert history["avgResolutionTimeMs"] == first["resolvedAt"] - first["openedAt"]
    assert history["mttrReport"]["source_stale"] == {"incidents": 1, "mttrMinutes": None}
    for arguments in ({"type": "quality_degradation"}, {"similarTo": "inc-2"}, {"toTimestamp": first["openedAt"]}):
        assert [each["id"] for each in product.call(INCIDENTS, "get_incident_history", **arguments)["incidents"]] == [
            "inc-1"
        ]


def test_a_change_to_the_incremental_branch_is_said_not_to_be_rehearsed(product):
    proposal = submit(
        product, diff_of("{# Creates alone #}\n" + ONLY_CREATES.replace("  and landed_at", "  and 1 = 0 and landed_at"))
    )
    assert proposal["title"].endswith("rehearsed only in part") and "is_incremental()" in proposal["detail"]
