"""Points through monitor_metrics, judged and durable, beside bare inserts of the same points into SQLite."""

from __future__ import annotations

import json
import math
import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path

from support.mcp import Client, message
from support.product import base_config, product_in

BATCH = 500
LEAST_SHARE = 0.1
# A stage is long enough to hold the loads and clean-ups that come only now and then.
STAGES = {"a new series": 40, "from 20,000 to 120,000 points": 200, "from 120,000 to 320,000 points": 400}
START, MINUTE = 1_735_689_600_000, 60_000

Point = tuple[int, int]


def traffic() -> Iterator[Point]:
    """A point a minute, which is as much history as the detector ever has to go by."""
    rng = random.Random(1)
    for n in count():
        yield START + n * MINUTE, round(rng.gauss(5000 - 3000 * math.cos(2 * math.pi * n / 1440), 70))


def bare_database(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path)
    db.executescript("""
        pragma journal_mode = wal;
        pragma synchronous = full;
        create table points (series integer, at integer, value real, primary key (series, at)) without rowid;
    """)
    return db


def seconds_to_insert(db: sqlite3.Connection, batch: list[Point]) -> float:
    began = time.perf_counter()
    with db:
        db.executemany("insert into points values (1, ?, ?)", batch)
    return time.perf_counter() - began


def seconds_to_push(client: Client, batch: list[Point]) -> float:
    points = [{"metric": "requests", "source": "gateway", "timestamp": at, "value": value} for at, value in batch]
    request = message("push", "tools/call", name="monitor_metrics", arguments={"dataPoints": points})
    line = json.dumps(request, separators=(",", ":")).encode()
    began = time.perf_counter()
    client.send(line)
    reply = client.reply_to("push")
    taken = time.perf_counter() - began
    assert reply["result"]["structuredContent"]["recorded"] == len(batch)
    return taken


def bench(folder: Path) -> bool:
    folder = folder / "pushed"
    folder.mkdir()
    points, fast_enough = traffic(), True
    with (
        product_in(folder, base_config("L1")) as product,
        Client(product, "dw-incidents") as client,
        closing(bare_database(folder / "bare.db")) as db,
    ):
        product.pids()
        client.initialize()
        for stage, batches in STAGES.items():
            # In turns, so that a busy machine slows both alike.
            batched = (list(islice(points, BATCH)) for _ in range(batches))
            times = [(seconds_to_push(client, batch), seconds_to_insert(db, batch)) for batch in batched]
            ours, bare = (BATCH / statistics.mean(taken) / 1000 for taken in zip(*times, strict=True))
            print(f"{'pushed, ' + stage:46}{ours:7.2f} k/s  {ours / bare:5.2f} x bare inserts ({bare:.3g} k/s)")
            fast_enough &= ours >= LEAST_SHARE * bare
    return fast_enough
