#include "agents/dw-context-catalog/catalog.h"
#include "libdw/agent/agent.h"

#define ASSET_ID                                                                                                       \
    "assetId", DW_STRING, "A dbt name, a unique_id, or schema.table.",                                                 \
        .aliases = DW_LIST("assetIdentifier", "tableIdentifier", "datasetId")
#define MAX_DEPTH "maxDepth", DW_INTEGER, "How many steps away to list.", .min = 1, .max = 1000, .dflt = "1000"

static const dw_arg blast_radius_args[] = {
    { ASSET_ID },
    { "columnName", DW_STRING, "Follow this column alone." },
    { "changeType", DW_STRING, "What changes. Only table_drop differs from the rest: it overrides columnName.",
      .choices =
          DW_LIST("column_drop", "column_rename", "column_type_change", "table_drop", "model_refactor", "pr_diff") },
    { "prDiff", DW_STRING, "Instead of assetId: a unified diff, whose changed models count whole.", .max = 4 * DW_MIB },
    { MAX_DEPTH },
    { 0 },
};

static const dw_arg trace_args[] = {
    { ASSET_ID, .required = true },
    { "direction", DW_STRING, .choices = DW_LIST("upstream", "downstream", "both"), .dflt = "\"both\"" },
    { "includeColumnLineage", DW_BOOLEAN, "List the edges between columns, with their roles.", .dflt = "true" },
    { "includeOrchestration", DW_BOOLEAN, "List the jobs that read the data.", .dflt = "true" },
    { "platforms", DW_ARRAY, "List only assets of these: warehouse, dbt, airflow.",
      .of = DW_ARGS({ .type = DW_STRING }) },
    { MAX_DEPTH },
    { 0 },
};

static const dw_tool tools[] = {
    { .name = "blast_radius_analysis",
      .summary = "List the models, reports and jobs that a wrong or changed table or column reaches. Each comes with "
                 "the reason.",
      .effect = DW_READ,
      .args = blast_radius_args,
      .handler = blast_radius_analysis },
    { .name = "trace_cross_platform_lineage",
      .summary = "Trace an asset from the raw tables, through dbt, to the reports and jobs that read it.",
      .effect = DW_READ,
      .args = trace_args,
      .handler = trace_lineage },
    { .name = "select_assets",
      .summary = "The assets that a name or a dbt selector stands for, parents first.",
      .effect = DW_READ,
      .internal = true,
      .args = DW_ARGS({ "selector", DW_STRING, .required = true, .max = DW_MIB }),
      .handler = select_assets },
    { .name = "describe_asset",
      .summary = "One asset, with its code, and its column lineage if asked.",
      .effect = DW_READ,
      .internal = true,
      .args = DW_ARGS({ ASSET_ID, .required = true }, { "lineage", DW_BOOLEAN }),
      .handler = describe_asset },
    { 0 },
};

int main(int argc, char **argv)
{
    static const dw_agent agent = { "dw-context-catalog",
                                    "What feeds what: dbt's assets, their columns, and the jobs that read them.",
                                    tools };
    return dw_agent_main(&agent, argc, argv);
}
