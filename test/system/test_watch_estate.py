"""A table of events for the tests of monitors to shape."""

import json
from datetime import datetime, timedelta, timezone

import pytest

from support.product import base_config
from support.shop import Shop

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
START = datetime(2026, 3, 2, tzinfo=timezone.utc)  # a Monday
EVENTS = {"table": "events", "time_column": "at", "settle": "0s"}
TOTAL = {"metrics": {"total": "sum(amount)"}}


class Estate(Shop):
    """A table of events, with dbt's artifacts where a test asks for models."""

    def __init__(self, folder, install, server=None, at_type="timestamp"):
        super().__init__(folder, server)
        self.install, self.product, self.now, self.serial = install, None, START, 0
        self.sql(f"create table events (id bigint, at {at_type}, region text, party integer, amount integer)")
        self.stamp = lambda at: repr(f"{at:%Y-%m-%d %H:%M:%S}")
        self.models = False

    def trade(self, count=None, op="c"):
        """The shop's own orders are not needed."""

    def fill(self, buckets, rows=100, step=DAY, regions=("east", "west"), party=lambda n: 1):
        """`rows` may be a function of the bucket's start."""
        values = []
        for _ in range(buckets):
            count = rows(self.now) if callable(rows) else rows
            for n in range(count):
                self.serial += 1
                at = self.stamp(self.now + step * (n + 0.5) / count)
                region = regions[n % len(regions)]
                label = "null" if region is None else "'" + region.replace("'", "''") + "'"
                values.append(f"({self.serial}, {at}, {label}, {party(n)}, 10)")
            self.now += step
        if values:
            self.sql("insert into events values " + ", ".join(values))

    def model(self, **models):
        source = {"name": "raw", "schema": self.schema, "tables": [{"name": "events"}]}
        for path in (self.project / "models").glob("*.sql"):
            path.unlink()
        self.write({"models/sources.yml": json.dumps({"sources": [source]})})
        for name, sql in models.items():
            self.write({f"models/{name}.sql": sql.replace("EVENTS", "{{ source('raw', 'events') }}")})
        self.models = True

    def built(self, at):
        """Builds every model, and dates the run."""
        self.build()
        nodes = json.loads((self.project / "target/manifest.json").read_text())["nodes"]
        results = [{"unique_id": node, "status": "success"} for node in nodes]
        run = {"metadata": {"generated_at": f"{at:%Y-%m-%dT%H:%M:%SZ}"}, "args": {"which": "run"}, "results": results}
        (self.project / "target/run_results.json").write_text(json.dumps(run))

    def watch(self, *monitors, **settings):
        config = base_config("L1") | {"connections": {"warehouse": self.connection}, "monitors": list(monitors)}
        self.product = self.install(config | ({"dbt": {"project_dir": "shop"}} if self.models else {}) | settings)

    def report(self, later=timedelta()):
        return self.product.ask("check", "--at", (self.now + later).isoformat())

    def check(self, later=timedelta()):
        """The first table's outcome."""
        report = self.report(later)
        assert report["unchecked"] == []
        return report["checked"][0]

    def symptoms(self, table="events"):
        """{metric, or (metric, segment): (value, expected)}"""
        found = self.product.call("dw-quality", "get_quality_summary", datasetId=table)["anomalies"]
        return {
            (s["metric"], s["segment"]["value"]) if "segment" in s else s["metric"]: (s["value"], s["expected"])
            for s in found
        }

    def queries(self):
        return self.product.ask("status")["connections"][0]["budget"]["queries"]


def checks(outcome):
    return {c["metric"]: (c["status"], c.get("value")) for c in outcome["checks"] if "segment" not in c}


def near(value, expected):
    return (pytest.approx(value), pytest.approx(expected, rel=0.05))


@pytest.fixture
def estate(tmp_path, install):
    return Estate(tmp_path, install)


@pytest.fixture
def either(tmp_path, install, server):
    return Estate(tmp_path, install, server)


@pytest.fixture
def on_postgres(tmp_path, install, postgres):
    return Estate(tmp_path, install, postgres)
