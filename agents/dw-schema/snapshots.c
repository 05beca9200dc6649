#include "agents/dw-schema/snapshot.h"

#include "libdw/warehouse/warehouse.h"

json_t *get_schema_snapshot(dw_call *call, const json_t *args, dw_error *err)
{
    int64_t began = dw_monotonic();
    dw_auto(dw_warehouse) *warehouse = dw_warehouse_open(call->config, dw_json_str(args, "source"), &call->watch, err);
    json_auto_t *table =
        warehouse ? dw_warehouse_table(warehouse, dw_json_str(args, "schema"), dw_json_str(args, "table"), err) : NULL;
    if (!table)
        return NULL;
    json_t *columns = json_array();
    dw_json_each(column, dw_json_get(table, "columns"))
        json_array_append_new(
            columns, json_pack("{s:s, s:s}", "name", dw_json_str(column, "name"), "type", dw_json_str(column, "type")));
    return DW_JSON(
        { "retrievedFrom", dw_json_text("live") }, { "source", dw_json_text(dw_json_str(args, "source")) },
        { "database", dw_json_text(dw_json_str(args, "database")) },
        { "schema", dw_json_text(dw_json_str(table, "schema")) }, { "table", dw_json_text(dw_json_str(table, "name")) },
        { "columns", columns }, { "columnCount", json_integer((json_int_t)json_array_size(columns)) },
        { "retrievedAt", json_integer(dw_now()) }, { "retrievalTimeMs", json_integer(dw_monotonic() - began) });
}
