"""The evaluation estate shows the incidents that it is meant to show."""

import json
from pathlib import Path

import pytest

from demo.dbt import compiled_manifest
from demo.estate import EVALUATION, Estate
from demo.stories import STORIES

NOW = 1_790_000_000
DAY = 86_400
VOLUME = "select * from fct_merchant_volume order by volume_date, merchant_id"


@pytest.fixture
def estate(tmp_path: Path) -> Estate:
    return Estate.create(tmp_path / "estate", NOW)


def totals(estate: Estate) -> tuple[int, float]:
    [(volume,)] = estate.query("select sum(volume) from fct_merchant_volume")
    [(fee_rate,)] = estate.query("select avg(fee_rate) from merchant_fee_tiers")
    return volume, fee_rate


def build_after_fault(estate: Estate, story: str) -> dict[str, int]:
    estate.land(STORIES[story].fault, NOW)
    with estate.dbt() as dbt:
        return dbt.build()


def test_the_checked_in_manifest_is_what_the_project_compiles_to() -> None:
    remedy = "run: python3 -m demo.dbt etc/evaluation/analytics > etc/evaluation/manifest.json"
    assert (EVALUATION / "manifest.json").read_text() == compiled_manifest(EVALUATION / "analytics"), remedy


def test_the_manifest_alone_builds_what_dbt_builds(estate: Estate, tmp_path: Path) -> None:
    bare = Estate(tmp_path)
    bare.land_history(NOW)
    for node in json.loads((EVALUATION / "manifest.json").read_text())["nodes"].values():
        if node["resource_type"] == "model":
            bare.query(f'create table "{node["alias"]}" as {node["compiled_code"]}')

    for story in STORIES.values():
        assert all(bare.rows(mart) == estate.rows(mart) for mart in story.marts)


def test_a_later_history_agrees_about_the_past(estate: Estate, tmp_path: Path) -> None:
    later = Estate.create(tmp_path / "later", NOW + 3 * DAY + 1234)

    for mart, time_column, least_rows in [
        ("fct_payments", "created_at", 30_000),
        ("fct_charging_sessions", "started_at", 7_000),
        ("fct_charges", "created_at", 5_000),
    ]:
        shared = f"select * from {mart} where {time_column} between '2026-09-01' and '2026-09-21' order by 1"
        assert len(estate.query(shared)) > least_rows
        assert later.query(shared) == estate.query(shared)


def test_with_no_config_only_the_reread_is_found(install) -> None:
    check = install(None).ask("check")

    assert [incident["cause"]["kind"] for incident in check["incidents"]] == ["snapshot_reread"]
    assert check["unchecked"] == []


def test_the_reread_inflates_the_volume_and_cuts_fees_while_every_dbt_test_passes(estate: Estate) -> None:
    volume, fee_rate = totals(estate)

    failures = build_after_fault(estate, "debezium")

    inflated_volume, cut_fee_rate = totals(estate)
    assert inflated_volume / volume == pytest.approx(1.4, abs=0.02)
    assert cut_fee_rate < fee_rate
    assert set(failures.values()) == {0}


def test_the_dropped_field_loses_38_percent_of_sessions_while_every_dbt_test_passes(estate: Estate) -> None:
    yesterday = f"select count(*) from fct_charging_sessions where date(started_at) = date({NOW - DAY}, 'unixepoch')"
    [(sessions,)] = estate.query(yesterday)

    failures = build_after_fault(estate, "pulsar")

    [(kept,)] = estate.query(yesterday)
    assert 1 - kept / sessions == pytest.approx(0.38, abs=0.01)
    assert set(failures.values()) == {0}


def test_the_new_list_overstates_revenue_by_its_items_while_every_dbt_test_passes(estate: Estate) -> None:
    totals = "select sum(net_revenue), sum(payout) from fct_affiliate_payouts"
    [(revenue, payouts)] = estate.query(totals)

    failures = build_after_fault(estate, "dlt")

    [(overstated_revenue, overstated_payouts)] = estate.query(totals)
    [(listed, last_position)] = estate.query("select sum(amount), max(_dlt_list_idx) from charges__discounts")
    assert overstated_revenue - revenue == listed
    assert overstated_payouts > payouts and last_position > 0
    assert set(failures.values()) == {0}


def test_a_full_refresh_repairs_the_volume_only_once_the_model_keeps_one_row_per_payment(estate: Estate) -> None:
    healthy = estate.query(VOLUME)
    estate.land(STORIES["debezium"].fault, NOW)
    model = estate.project / "models/staging/stg_pay__payments.sql"
    newest = "where __offset in (select max(__offset) from payments_cdc where __op <> 'u' group by id) and"

    with estate.dbt() as dbt:
        dbt.run("stg_pay__payments+", full_refresh=True)
        assert estate.query(VOLUME) != healthy

        model.write_text(model.read_text().replace("where", newest))
        dbt.run("stg_pay__payments+", full_refresh=True)
        assert estate.query(VOLUME) == healthy
