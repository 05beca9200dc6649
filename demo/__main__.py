"""Plays one incident in a scratch folder. The product is the real one; dbt, Airflow and the owner are played here."""

from __future__ import annotations

import sys
import tempfile
import textwrap
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from demo.airflow import Airflow, Dag
from demo.estate import Estate
from demo.owner import REBUILD_DAG, REVIEW_DAG, Json, Terminal, config_with_airflow, git_apply

MARGIN = " " * 22
BEGAN = time.monotonic()


def say(who: str, what: str) -> None:
    lead = f"{time.monotonic() - BEGAN:5.1f}s  {who:<14}" if who else MARGIN
    print(textwrap.fill(what, 108, initial_indent=lead, subsequent_indent=MARGIN), flush=True)


def quote(text: str) -> None:
    print(textwrap.indent(text.rstrip(), MARGIN + "  "), flush=True)


def numbers(estate: Estate) -> str:
    [(volume,)] = estate.query("select sum(volume) from fct_merchant_volume")
    [(discounted,)] = estate.query("select count(*) from merchant_fee_tiers where tier <> 'standard'")
    return f"Volume is ${volume / 100:,.0f}, and {discounted} merchants qualify for a lower fee."


def check(terminal: Terminal) -> list[Json]:
    incidents: list[Json] = terminal.ask("check")["incidents"]
    return incidents


def break_the_estate(estate: Estate, now: int) -> None:
    print()
    estate.land_reread(now)
    [(reads,)] = estate.query("select count(*) from payments_cdc where __op = 'r'")
    say("Debezium", f"Someone starts an incremental snapshot: {reads:,} old payments arrive again, with op 'r'.")
    with estate.dbt() as dbt:
        failures = dbt.build()
    passed = sum(not count for count in failures.values())
    say("dbt", f"The hourly build runs, and {passed} of {len(failures)} tests pass. {numbers(estate)}")


def present(incident: Json) -> None:
    print()
    say("Data Workers", f"Opens {incident['id']}, {incident['severity']}, cause {incident['cause']['kind']}.")
    say("", incident["cause"]["summary"])
    say("", "It reaches " + ", ".join(entry["name"] for entry in incident["blastRadius"]) + ".")
    for proposal in incident["proposals"]:
        say("Data Workers", f"Proposes {proposal['id']}: {proposal['title']}.")
        if "nextRun" in proposal:
            say("", f"The job runs in {(proposal['nextRun'] / 1000 - time.time()) / 60:.0f} minutes.")
        if "diff" in proposal:
            quote("\n".join(line for line in proposal["diff"].splitlines() if line[0] in "+-"))
            for model in proposal["rehearsal"]["models"]:
                before, after = model["before"], model["after"]
                figure = next(name for name in after if after[name] != before[name])
                say("", f"Rehearsed {model['name']}: {figure} {before[figure]:,} -> {after[figure]:,}")


def act_as_owner(terminal: Terminal, estate: Estate, airflow: Airflow, incident: Json) -> None:
    print()
    by_kind = {proposal["kind"]: proposal for proposal in incident["proposals"]}
    for proposal in by_kind.values():
        terminal.type("approve", proposal["id"], "--as", "owner")
    say("owner", f"Approves all {len(by_kind)}, each with `conductor approve ID --as owner` and their own token.")
    airflow.dags[REVIEW_DAG].paused = True
    git_apply(estate.project, by_kind["dbt_diff"]["diff"])
    for kind in ("hold", "note", "dbt_diff"):
        terminal.type("done", by_kind[kind]["id"], "--as", "owner")
    say("owner", f"Pauses {REVIEW_DAG}, passes the note on, applies the diff, and reports these done.")


def await_end(terminal: Terminal, incident_id: str) -> str:
    deadline = time.monotonic() + 120
    while (state := terminal.ask("incidents", incident_id)["state"]) == "open" and time.monotonic() < deadline:
        time.sleep(0.2)
    return str(state)


def play(terminal: Terminal, estate: Estate, airflow: Airflow, now: int) -> None:
    say("Data Workers", f"Learns the tables' history, and finds {len(check(terminal))} incidents.")
    break_the_estate(estate, now)
    if not (incidents := check(terminal)):
        raise SystemExit("The incident was not found.")
    present(incidents[0])
    act_as_owner(terminal, estate, airflow, incidents[0])
    if (state := await_end(terminal, incidents[0]["id"])) != "resolved":
        raise SystemExit(f"The incident is {state}:\n{terminal.type('incidents', incidents[0]['id'])}")
    say("Data Workers", "Checks the rebuilt tables, resolves the incident, and writes its receipt.")
    print("\n" + terminal.type("receipt", incidents[0]["id"]), end="")


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="dataworkers-demo-") as scratch:
        now = int(time.time())
        estate = Estate.create(Path(scratch), now)
        [(payments,)] = estate.query("select count(*) from stg_pay__payments")
        say("dbt", f"Builds its models over {payments:,} payments from Debezium. {numbers(estate)}")

        def rebuild(conf: Json) -> None:
            print()
            say("Airflow", f"Gets one run of {REBUILD_DAG} from Data Workers.")
            with estate.dbt() as dbt:
                built = dbt.build(conf["select"], full_refresh=True)
            say("dbt", f"Rebuilds {conf['select'].replace(' ', ', ')}, and runs {len(built)} tests. {numbers(estate)}")

        review = Dag(REVIEW_DAG, next_run=datetime.now(timezone.utc) + timedelta(minutes=45))
        with Airflow(Dag(REBUILD_DAG, rebuild), review) as airflow:
            config = config_with_airflow(airflow.url)
            terminal = Terminal(build / "bin/conductor", estate.folder, config, airflow.password)
            try:
                play(terminal, estate, airflow, now)
            finally:
                terminal.type("shutdown")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build"))
