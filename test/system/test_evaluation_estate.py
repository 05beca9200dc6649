"""The evaluation estate shows the incident that it is meant to show."""

import json
from pathlib import Path

import pytest

from demo.dbt import compiled_manifest
from demo.estate import EVALUATION, Estate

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


def test_the_checked_in_manifest_is_what_the_project_compiles_to() -> None:
    remedy = "run: python3 -m demo.dbt etc/evaluation/analytics > etc/evaluation/manifest.json"
    assert (EVALUATION / "manifest.json").read_text() == compiled_manifest(EVALUATION / "analytics"), remedy


def test_the_manifest_alone_builds_what_dbt_builds(estate: Estate, tmp_path: Path) -> None:
    bare = Estate(tmp_path)
    bare.run_script("1-history.sql", NOW)
    for node in json.loads((EVALUATION / "manifest.json").read_text())["nodes"].values():
        if node["resource_type"] == "model":
            bare.query(f'create table "{node["alias"]}" as {node["compiled_code"]}')

    assert bare.query(VOLUME) == estate.query(VOLUME)


def test_a_later_history_agrees_about_the_past(estate: Estate, tmp_path: Path) -> None:
    later = Estate.create(tmp_path / "later", NOW + 3 * DAY + 1234)
    shared = "select * from fct_payments where created_at between '2026-09-01' and '2026-09-21' order by payment_id"

    assert len(estate.query(shared)) > 30_000
    assert later.query(shared) == estate.query(shared)


def test_the_reread_inflates_the_volume_and_cuts_fees_while_every_dbt_test_passes(estate: Estate) -> None:
    volume, fee_rate = totals(estate)

    estate.land_reread(NOW)
    with estate.dbt() as dbt:
        failures = dbt.build()

    inflated_volume, cut_fee_rate = totals(estate)
    assert inflated_volume / volume == pytest.approx(1.4, abs=0.02)
    assert cut_fee_rate < fee_rate
    assert set(failures.values()) == {0}


def test_a_full_refresh_repairs_the_volume_only_once_the_model_keeps_one_row_per_payment(estate: Estate) -> None:
    healthy = estate.query(VOLUME)
    estate.land_reread(NOW)
    model = estate.project / "models/staging/stg_pay__payments.sql"
    newest = "where __offset in (select max(__offset) from payments_cdc where __op <> 'u' group by id) and"

    with estate.dbt() as dbt:
        dbt.run("stg_pay__payments+", full_refresh=True)
        assert estate.query(VOLUME) != healthy

        model.write_text(model.read_text().replace("where", newest))
        dbt.run("stg_pay__payments+", full_refresh=True)
        assert estate.query(VOLUME) == healthy
