#include "agents/dw-quality/series.h"
#include "agents/dw-quality/tools.h"
#include "libdw/agent/agent.h"

#define AT "at", DW_INTEGER, .required = true
#define SYMPTOMS "symptoms", DW_ARRAY, .required = true

static const dw_arg check_args[] = {
    { "datasetId", DW_STRING, "A dbt name, a unique_id, or schema.table.", .required = true, .min = 1 },
    { "metrics", DW_ARRAY, "Which kinds to measure; all by default. The row count always is.",
      .of = DW_ARGS(
          { .type = DW_STRING, .choices = DW_LIST("row_count", "volume", "null_rate", "uniqueness", "freshness") }) },
    { "columns", DW_ARRAY, "Which columns to measure; all by default.", .max = 500,
      .of = DW_ARGS({ .type = DW_STRING }) },
    { "source", DW_STRING, "A warehouse connection of the config: its name, or its type if it is the only one." },
    { "schema", DW_STRING, "The table's schema, where datasetId has none." },
    { "database", DW_STRING, "Accepted; the connection decides the database." },
    { 0 },
};

static const dw_tool tools[] = {
    { .name = "run_quality_check",
      .summary = "Measure a table's rows, null rates, key uniqueness and freshness in its warehouse. Rates are "
                 "fractions of 1 and "
                 "freshness is in hours; thresholds come from dbt's tests and the table's monitor.",
      .effect = DW_READ,
      .timeout = DW_SCAN_TIMEOUT,
      .args = check_args,
      .handler = run_quality_check },
    { .name = "set_sla",
      .summary = "Set hard limits on a dataset's measured or pushed metrics, and try them on its newest values. A "
                 "value that breaks one opens an incident, even while its series is still learning.",
      .effect = DW_RECORD,
      .args = set_sla_args,
      .handler = set_sla },
    { .name = "get_anomalies",
      .summary = "The anomalies in the metric history, newest first: what was measured, what was expected, and when.",
      .effect = DW_READ,
      .args = get_anomalies_args,
      .handler = get_anomalies },
    { .name = "check_monitor",
      .summary = "Measure and judge the tables of one monitor, as of a time.",
      .effect = DW_RECORD,
      .internal = true,
      .timeout = DW_SCAN_TIMEOUT,
      .args = DW_ARGS({ "monitor", DW_OBJECT, .required = true }, { AT }),
      .handler = check_monitor },
    { .name = "judge_points",
      .summary = "Record and judge the points that monitor_metrics has checked.",
      .effect = DW_RECORD,
      .internal = true,
      .args = DW_ARGS({ "dataPoints", DW_ARRAY, .required = true }),
      .handler = judge_points },
    { .name = "list_symptoms",
      .summary = "The anomalies that are in no incident yet.",
      .effect = DW_READ,
      .internal = true,
      .handler = list_symptoms },
    { .name = "acknowledge_symptoms",
      .summary = "Mark symptoms as dealt with.",
      .effect = DW_RECORD,
      .internal = true,
      .args = DW_ARGS({ SYMPTOMS }),
      .handler = acknowledge_symptoms },
    { .name = "recheck_symptoms",
      .summary = "Whether symptoms are gone. `instead` maps assets to queries that stand in for their tables. The "
                 "history of the "
                 "`rebuilt` assets must be as it was, or lower by at most the factor `inflation`.",
      .effect = DW_READ,
      .internal = true,
      .timeout = DW_SCAN_TIMEOUT,
      .args = DW_ARGS({ SYMPTOMS }, { AT }, { "instead", DW_OBJECT }, { "rebuilt", DW_ARRAY, .max = 100000 },
                      { "inflation", DW_NUMBER, .dflt = "1" }),
      .handler = recheck_symptoms },
    { .name = "relearn_history",
      .summary = "Have the next pass learn the history of rebuilt and verified tables afresh.",
      .effect = DW_RECORD,
      .internal = true,
      .args = DW_ARGS({ "assets", DW_ARRAY, .required = true, .max = 100000 }),
      .handler = relearn_history },
    { 0 },
};

int main(int argc, char **argv)
{
    static const dw_agent agent = { "dw-quality", "Monitors, metric history, and checks that run in the warehouse.",
                                    tools };
    return dw_agent_main(&agent, argc, argv);
}
