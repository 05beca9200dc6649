#include "agents/dw-schema/snapshot.h"
#include "libdw/agent/agent.h"

static const dw_arg snapshot_args[] = {
    { "source", DW_STRING, "A warehouse connection of the config: its name, or its type if it is the only one.",
      .required = true },
    { "table", DW_STRING, "The table or view.", .required = true },
    { "schema", DW_STRING, "Its schema; by default the first that has it." },
    { "database", DW_STRING, "Accepted; the connection decides the database." },
    { "live", DW_BOOLEAN, "Accepted; the warehouse is always read." },
    { 0 },
};

static const dw_tool tools[] = {
    { .name = "get_schema_snapshot",
      .summary = "List a table's columns and their types, as the warehouse has them now.",
      .effect = DW_READ,
      .args = snapshot_args,
      .handler = get_schema_snapshot },
    { 0 },
};

int main(int argc, char **argv)
{
    static const dw_agent agent = { "dw-schema", "The schemas of the tables in the warehouse.", tools };
    return dw_agent_main(&agent, argc, argv);
}
