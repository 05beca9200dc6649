"""What sets the demo's stories apart: the fault, what it spoils, and the words for both."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from demo.estate import EVALUATION, Estate
from demo.owner import FORECAST_DAG, PAYOUT_DAG, REVIEW_DAG


@dataclass(frozen=True)
class Story:
    loader: str
    subject: str  # What the staging model has a row for.
    staging: str
    marts: tuple[str, ...]
    job: str  # The DAG that would act on the wrong figures.
    fault: Path
    tell_fault: Callable[[Estate], str]
    tell_figures: Callable[[Estate], str]


def _snapshot(estate: Estate) -> str:
    [(reads,)] = estate.query("select count(*) from payments_cdc where __op = 'r'")
    return f"Someone starts an incremental snapshot: {reads:,} old payments arrive again, with op 'r'."


def _volume(estate: Estate) -> str:
    [(volume,)] = estate.query("select sum(volume) from fct_merchant_volume")
    [(discounted,)] = estate.query("select count(*) from merchant_fee_tiers where tier <> 'standard'")
    return f"Volume is ${volume / 100:,.0f}, and {discounted} merchants qualify for a lower fee."


def _dropped_field(estate: Estate) -> str:
    [(region, keyless, since)] = estate.query(
        "select region, count(*), date(min(started_at)) from charging_sessions where station_id is null group by region"
    )
    [(landed,)] = estate.query(f"select count(*) from charging_sessions where started_at >= '{since}'")
    return (
        f"The {region} region's producer drops the optional station_id and adds evse_id, which FULL compatibility "
        f"allows. Of the {landed:,} sessions since {since}, {keyless:,} ({keyless / landed:.0%}) land without it."
    )


def _demand(estate: Estate) -> str:
    [(day, sessions, stations, energy)] = estate.query(
        "select demand_date, sum(session_count), count(*), sum(energy_wh) from fct_station_demand "
        "group by demand_date order by demand_date desc limit 1 offset 1"
    )
    return (
        f"For {day}, the forecast would read {sessions} sessions and {energy / 1000:,.0f} kWh at {stations} stations."
    )


def _new_list(estate: Estate) -> str:
    [(items, charges)] = estate.query("select count(*), count(distinct _dlt_parent_id) from charges__discounts")
    return (
        f"The API turns its discount object into a discounts list. The load succeeds: it makes charges__discounts, "
        f"with {items:,} rows for {charges:,} charges whose discount__amount is now null."
    )


def _payouts(estate: Estate) -> str:
    [(day, revenue, payouts)] = estate.query(
        "select revenue_date, sum(net_revenue), sum(payout) from fct_affiliate_payouts "
        "group by revenue_date order by revenue_date desc limit 1 offset 1"
    )
    return f"For {day}, net revenue is ${revenue / 100:,.0f}, and affiliates are due ${payouts / 100:,.0f}."


STORIES = {
    "debezium": Story(
        loader="Debezium",
        subject="payments",
        staging="stg_pay__payments",
        marts=("fct_payments", "fct_merchant_volume", "merchant_fee_tiers"),
        job=REVIEW_DAG,
        fault=EVALUATION / "warehouse/2-reread.sql",
        tell_fault=_snapshot,
        tell_figures=_volume,
    ),
    "pulsar": Story(
        loader="Pulsar",
        subject="charging sessions",
        staging="stg_charging__sessions",
        marts=("fct_charging_sessions", "fct_station_demand"),
        job=FORECAST_DAG,
        fault=EVALUATION / "faults/pulsar.sql",
        tell_fault=_dropped_field,
        tell_figures=_demand,
    ),
    "dlt": Story(
        loader="dlt",
        subject="charges",
        staging="stg_billing__charges",
        marts=("fct_charges", "fct_affiliate_payouts"),
        job=PAYOUT_DAG,
        fault=EVALUATION / "faults/dlt.sql",
        tell_fault=_new_list,
        tell_figures=_payouts,
    ),
}
