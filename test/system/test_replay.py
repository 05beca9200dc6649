"""`conductor check --since`."""

import os
import pty
import subprocess

from test_watch_estate import DAY, EVENTS, START, Estate

from support.product import BIN


def troubled(estate):
    """Five quiet weeks, but for two days without the west, and one with a repeated key."""
    estate.fill(24, 200)
    estate.fill(2, 100, regions=("east",))
    estate.fill(4, 200)
    estate.serial -= 1
    estate.fill(5, 200)
    estate.watch(EVENTS | {"segment_by": "region", "key": "id"}, {"table": "events"})
    return ("check", "--since", (START + 21 * DAY).isoformat(), "--at", estate.at())


def test_a_replay_lists_what_would_have_been_caught_and_keeps_nothing(tmp_path, install, server):
    estate = Estate(tmp_path, install, server)
    replay = troubled(estate)
    ledger = estate.product.pids() and estate.product.ask("audit", "verify")
    report = estate.product.ask(*replay)
    caught = [
        (c["metric"], c.get("segment", {}).get("value"), c["from"] / 1000, c["buckets"], c["value"])
        for c in report["caught"]
    ]
    outage, repeat = (START + 24 * DAY).timestamp(), (START + 30 * DAY).timestamp()
    assert caught == [
        ("row_count", None, outage, 2, 100),
        ("row_count", "west", outage, 2, 0),
        ("duplicate_keys", None, repeat, 1, 1),
    ]
    assert sorted(outcome["status"] for outcome in report["checked"]) == ["anomalous", "no_history"]
    assert estate.queries() == 3  # the scan, and two to count and place the repeat

    assert estate.product.ask("audit", "verify") == ledger
    assert not {"quality.db", "readings.db"} & {path.name for path in estate.product.state.iterdir()}
    assert "skipped" not in estate.report(-20 * DAY)


def test_a_terminal_gets_a_progress_bar_and_the_findings_in_words(tmp_path, install):
    estate = Estate(tmp_path, install)
    replay = troubled(estate)
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [BIN / "conductor", *replay],
        env=estate.product.env,
        stdout=subprocess.PIPE,
        stderr=theirs,
        text=True,
        check=True,
    )
    progress = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert "/2 replaying events" in progress and "..........] " in progress
    assert "2026-03-26 00:00 UTC events: row_count where region is west was 0, and" in " ".join(done.stdout.split())


def test_a_replay_needs_a_time_in_the_last_year(tmp_path, install):
    estate = Estate(tmp_path, install)
    estate.watch(EVENTS)
    for since, advice in [
        ("monday", "is not a time"),
        ("2999-01-01T00:00:00Z", "before now"),
        ("2001-01-01T00:00:00Z", "366"),
    ]:
        assert advice in estate.product.error("check", "--since", since, status=2)
