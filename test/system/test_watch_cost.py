"""What monitors scan and what they skip, the budgets, and the scores that need no query."""

from test_watch_estate import DAY, EVENTS, HOUR, START, TOTAL, checks, near

pytest_plugins = ["test_watch_estate"]


def test_the_daily_budget_covers_every_agent_and_survives_a_restart(on_postgres):
    estate = on_postgres
    estate.fill(3)
    estate.sql("create view slow as select events.* from events, pg_sleep(60)")
    estate.connection["daily_budget"] = "1s"
    estate.watch(EVENTS)
    assert "over budget" in estate.product.call_error("dw-quality", "run_quality_check", datasetId="slow", status=3)
    estate.product.run("shutdown")
    assert [outcome["status"] for outcome in estate.report()["unchecked"]] == ["over_budget"]
    assert "over budget" in estate.product.call_error(
        "dw-context-catalog", "check_freshness", assetId="events", status=3
    )
    assert "1s of 1s spent today, queries: 1; OVER BUDGET" in estate.product.run("status").stdout


def test_an_idle_day_runs_no_scan_and_the_idle_table_still_alarms(either):
    either.fill(28)
    either.sql("create view recent as select * from events")
    either.watch(EVENTS | {"table": "recent", "key": "id"}, {"table": "events"})
    either.report()
    before = either.queries()
    report = either.report()
    assert ([outcome["scanned"] for outcome in report["checked"]], either.queries()) == (["nothing"] * 2, before)
    assert [outcome["scanned"] for outcome in either.report(DAY)["checked"]] == ["nothing"] * 2
    assert either.symptoms("recent") == {"row_count": near(0, 100)}
    either.now += DAY
    either.fill(1)
    assert [outcome["scanned"] for outcome in either.report()["checked"]] == ["all"] * 2


def test_a_view_that_reads_the_clock_is_always_scanned(either):
    either.fill(3)
    either.sql("create view so_far as select * from events where at < current_timestamp")
    either.watch(EVENTS | {"table": "so_far"})
    assert [either.check()["scanned"] for _ in range(2)] == ["all", "all"]


def test_appended_rows_are_read_alone_and_their_keys_are_held_against_all_the_old(on_postgres):
    estate = on_postgres
    estate.fill(28)
    estate.watch(EVENTS | TOTAL | {"key": "id", "segment_by": "region"})
    assert estate.check()["scanned"] == "all"
    estate.fill(1, 104)
    outcome = estate.check()
    assert (outcome["scanned"], outcome["status"], checks(outcome)["total"]) == ("recent", "ok", ("ok", 1040))
    estate.fill(1)
    estate.serial, estate.now = 0, estate.now - DAY
    estate.fill(1, 2)
    assert estate.check()["scanned"] == "recent"
    assert estate.symptoms() == {"duplicate_keys": (2, 0)}


def test_a_large_table_has_its_key_searched_beside_its_scan(on_postgres):
    estate = on_postgres
    estate.sql(f"insert into events select n, '{START}', 'east', 1, 10 from generate_series(1, 100000) n")
    estate.watch(EVENTS | {"key": "id"})
    assert checks(estate.check(DAY))["duplicate_keys"] == ("ok", 0)
    estate.sql("update events set id = 1 where id < 5")
    assert checks(estate.check(DAY))["duplicate_keys"] == ("anomalous", 3)


def test_a_shift_in_the_ratio_that_lasts_with_no_cause_becomes_the_normal(estate):
    estate.model(facts="select id, at from EVENTS where party = 1")
    estate.fill(10, step=HOUR)
    estate.fill(16, step=HOUR, party=lambda n: n % 2)
    estate.build()
    estate.watch(EVENTS | {"table": "facts", "bucket": "1h"})
    replay = estate.product.ask("check", "--since", (START + 10 * HOUR).isoformat(), "--at", estate.at())
    assert [(c["metric"], c["value"], c["buckets"]) for c in replay["caught"]] == [("rows_per_input_row", 0.5, 14)]


def test_a_monitored_input_is_scanned_once_for_itself_and_its_model(estate):
    estate.model(facts="select id, at from EVENTS")
    estate.fill(12)
    estate.build()
    estate.watch(EVENTS | {"table": "facts"})
    estate.report()
    alone = estate.queries()
    estate.product.configure(estate.product.config | {"monitors": [EVENTS | {"table": "facts"}, EVENTS]})
    estate.fill(1)
    assert len(estate.report()["checked"]) == 2
    assert estate.queries() == 2 * alone


# Scores


def test_a_score_counts_only_what_was_judged(estate):
    estate.fill(28)
    estate.watch(EVENTS | TOTAL)

    def score(table="events"):
        return estate.product.call("dw-quality", "get_quality_score", datasetId=table, customerId="c")

    assert (score()["status"], score()["score"], score()["updatedAt"]) == ("never_measured", None, None)
    assert "no monitor watches it" in score("orders")["reason"]
    estate.check()
    assert (score()["score"], score()["trend"], score()["notJudged"]) == (100, "unknown", ["uniqueness"])

    estate.fill(1, regions=(None,))
    estate.check()
    before, found = estate.queries(), score()
    expected = {"volume": 100, "completeness": 80, "uniqueness": None, "freshness": 100, "accuracy": 100}
    assert (found["breakdown"], found["score"], found["trend"]) == (expected, 95, "declining")
    summary = estate.product.call("dw-quality", "get_quality_summary", datasetId="events")
    assert (summary["counts"], estate.queries()) == ({"ok": 7, "anomalous": 1}, before)


def test_a_check_heeds_the_sla(estate):
    estate.fill(2, regions=("east", "west", "west", None))
    estate.watch()
    rules = [
        {"metric": "null_rate_region", "operator": "lt", "threshold": 0.1},
        {"metric": "row_count", "operator": "gte", "threshold": 200},
    ]
    estate.product.call("dw-quality", "set_sla", datasetId="events", rules=rules)
    result = estate.product.call("dw-quality", "run_quality_check", datasetId="events")
    promised = {m["name"]: (m["value"], m["threshold"], m["passed"]) for m in result["metrics"] if m["threshold"]}
    assert promised == {"row_count": (200, 200, True), "null_rate_region": (0.25, 0.1, False)}
    assert (result["status"], result["overallScore"]) == ("failed", 50)
