/* Column lineage of one model, from its compiled SQL. A model that cannot be resolved says why, and callers then
 * take all of it to depend on all of its parents. */
#include "agents/dw-context-catalog/catalog.h"

static const char *const role_names[] = {
    [DW_SQL_FILTER] = "filter", [DW_SQL_JOIN_KEY] = "join key", [DW_SQL_GROUP_KEY] = "grouping key"
};

typedef struct tracing {
    catalog *catalog;
    const json_t *model;
    json_t *inputs;
} tracing;

static json_t *stored_columns(catalog *c, const json_t *asset)
{
    dw_error ignored;
    dw_warehouse *warehouse = dw_json_get(asset, "table") ? catalog_warehouse(c, &ignored) : NULL;
    json_auto_t *table =
        warehouse ? dw_warehouse_table(warehouse, dw_json_str(asset, "schema"), dw_json_str(asset, "table"), &ignored)
                  : NULL;
    json_t *names = table ? json_array() : json_null();
    dw_json_each(column, dw_json_get(table, "columns"))
        json_array_append(names, dw_json_get(column, "name"));
    return names;
}

json_t *catalog_columns(catalog *c, const json_t *asset)
{
    const char *id = dw_json_str(asset, "id"), *name = NULL;
    if (!json_object_get(c->columns, id)) {
        json_t *traced = dw_json_get(catalog_lineage(c, asset), "columns"), *sources = NULL;
        json_t *names = traced ? json_array() : stored_columns(c, asset);
        json_object_foreach(traced, name, sources)
            json_array_append_new(names, json_string(name));
        json_object_set_new(c->columns, id, names);
    }
    return dw_json_get(c->columns, id);
}

static bool look_up(void *ctx, const dw_sql_relation *relation, dw_sql_table *table)
{
    tracing *t = ctx;
    dw_json_each(id, dw_json_get(t->model, "parents")) {
        const json_t *parent = json_object_get(t->catalog->assets, json_string_value(id));
        if (!dw_asset_is_relation(parent, relation))
            continue;
        const json_t *known = catalog_columns(t->catalog, parent);
        const char **names = dw_arena_alloc(&t->catalog->call->arena, json_array_size(known), sizeof *names);
        *table = (dw_sql_table){ json_string_value(id), known ? names : NULL, json_array_size(known) };
        dw_json_each(name, known)
            *names++ = json_string_value(name);
        dw_json_add(t->inputs, table->id);
        return true;
    }
    return false;
}

static json_t *columns_of(const dw_sql_lineage *lineage)
{
    json_t *columns = json_object();
    for (const dw_sql_output *output = lineage->outputs; output < lineage->outputs + lineage->output_count; output++) {
        json_t *sources = json_array();
        for (size_t i = 0; i < output->source_count; i++)
            json_array_append_new(sources, json_pack("{s:s, s:s, s:b}", "asset", output->sources[i].table, "column",
                                                     output->sources[i].column, "copied", output->sources[i].copied));
        json_object_set_new(columns, output->name, sources);
    }
    return columns;
}

static json_t *uses_of(const dw_sql_lineage *lineage)
{
    json_t *uses = json_array();
    for (size_t i = 0; i < lineage->use_count; i++) {
        const dw_sql_use *use = &lineage->uses[i];
        json_t *literals = use->literal_count ? json_array() : NULL;
        for (size_t j = 0; j < use->literal_count; j++)
            dw_json_add(literals, use->literals[j]);
        json_array_append_new(uses, json_pack("{s:s, s:s, s:s, s:s*, s:o*, s:o*}", "asset", use->table, "column",
                                              use->column, "role", role_names[use->role], "join", use->join, "literals",
                                              literals, "negated", use->negated ? json_true() : NULL));
    }
    return uses;
}

static json_t *trace(catalog *c, const json_t *model, dw_error *err)
{
    const char *text = dw_json_str(model, "compiledCode");
    if (!dw_json_is(model, "type", "model"))
        return dw_fail(err, DW_E_UNSUPPORTED, "it is not a model");
    if (!text)
        return dw_fail(err, DW_E_UNSUPPORTED, "the manifest has no compiled SQL for it; run `dbt compile`");
    /* Parents first, so that one query's tracing never runs inside another's. */
    dw_json_each(id, dw_json_get(model, "parents"))
        catalog_columns(c, json_object_get(c->assets, json_string_value(id)));

    json_auto_t *inputs = json_array();
    dw_auto(dw_sql) *sql = dw_sql_parse(text, dw_json_str(c->graph, "dialect"), err);
    const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, &(tracing){ c, model, inputs }, err) : NULL;
    if (!lineage)
        return NULL;
    return json_pack("{s:O, s:o, s:o}", "inputs", inputs, "columns", columns_of(lineage), "uses", uses_of(lineage));
}

json_t *catalog_lineage(catalog *c, const json_t *asset)
{
    const char *id = dw_json_str(asset, "id");
    if (!json_object_get(c->lineages, id)) {
        dw_error err;
        json_t *lineage = trace(c, asset, &err);
        json_object_set_new(c->lineages, id,
                            lineage ? lineage : json_pack("{s:o}", "unresolved", dw_json_text(err.message)));
    }
    return json_object_get(c->lineages, id);
}
