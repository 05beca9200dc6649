/* Assets and their lineage, for callers. */
#include "agents/dw-context-catalog/catalog.h"

static const char *platform_of(const json_t *asset)
{
    if (dw_json_get(asset, "job"))
        return "airflow";
    return dw_json_is(asset, "type", "source") || dw_json_is(asset, "type", "table") ? "warehouse" : "dbt";
}

json_t *catalog_entry(const json_t *asset, const json_t *depth)
{
    json_t *entry = json_pack("{s:O}", "asset", dw_json_get(asset, "id"));
    dw_json_copy_keys(entry, asset, DW_LIST("name", "type", "materialized", "exposureType", "owner", "job"));
    dw_json_set_str(entry, "platform", platform_of(asset));
    dw_json_set_int(entry, "depth", json_integer_value(depth));
    return entry;
}

json_t *select_assets(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(catalog) c = { 0 };
    const json_t *selected =
        catalog_open(&c, call, err) ? catalog_select(&c, dw_json_str(args, "selector"), err) : NULL;
    if (!selected)
        return NULL;
    json_t *assets = json_deep_copy(selected);
    dw_json_each(asset, assets) {
        json_object_del(asset, "rawCode");
        json_object_del(asset, "compiledCode");
    }
    return json_pack("{s:o}", "assets", assets);
}

json_t *describe_asset(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(catalog) c = { 0 };
    json_t *found = catalog_open(&c, call, err) ? catalog_find(&c, dw_json_str(args, "assetId"), err) : NULL;
    if (!found)
        return NULL;
    json_t *asset = json_copy(found);
    if (dw_json_bool(args, "lineage"))
        json_object_set(asset, "lineage", catalog_lineage(&c, found));
    return asset;
}

static bool is_wanted(const json_t *asset, const json_t *args)
{
    const json_t *platforms = dw_json_get(args, "platforms");
    return (!dw_json_get(asset, "job") || dw_json_bool(args, "includeOrchestration")) &&
           (!json_array_size(platforms) || dw_json_has(platforms, platform_of(asset)));
}

/* Lists one direction, and adds its assets to `shown`. */
static json_t *list_reach(catalog *c, const json_t *start, const char *edge, const json_t *args, json_t *shown)
{
    json_auto_t *starts = json_pack("[O]", dw_json_get(start, "id"));
    json_t *entries = json_array(), *reached = catalog_walk(c, starts, edge), *depth = NULL;
    const char *id = NULL;
    json_object_foreach(reached, id, depth) {
        json_t *asset = json_object_get(c->assets, id);
        if (asset == start || json_integer_value(depth) > dw_json_int(args, "maxDepth") || !is_wanted(asset, args))
            continue;
        json_array_append_new(entries, catalog_entry(asset, depth));
        json_object_set(shown, id, asset);
    }
    return entries;
}

static void add_column_edge(json_t *edges, const json_t *shown, const json_t *from, const char *target,
                            const char *column, const char *role)
{
    if (!json_object_get(shown, dw_json_str(from, "asset")))
        return;
    json_t *edge =
        DW_JSON({ "source", dw_json_text(dw_json_str(from, "asset")) },
                { "sourceColumn", dw_json_text(dw_json_str(from, "column")) }, { "target", dw_json_text(target) },
                { "targetColumn", dw_json_text(column) }, { "role", dw_json_text(role) });
    dw_json_copy_keys(edge, from, DW_LIST("copied", "join", "literals", "negated"));
    json_array_append_new(edges, edge);
}

static void add_column_lineage(catalog *c, json_t *shown, json_t *result)
{
    json_t *edges = dw_json_get(result, "columnLineage"), *unresolved = json_object(), *asset = NULL, *sources = NULL;
    const char *id = NULL, *column = NULL;
    double models = 0;
    json_object_foreach(shown, id, asset) {
        if (!dw_json_is(asset, "type", "model"))
            continue;
        const json_t *lineage = catalog_lineage(c, asset);
        models++;
        if (dw_json_get(lineage, "unresolved"))
            json_object_set(unresolved, id, dw_json_get(lineage, "unresolved"));
        json_object_foreach(dw_json_get(lineage, "columns"), column, sources)
            dw_json_each(source, sources)
                add_column_edge(edges, shown, source, id, column, "value");
        dw_json_each(use, dw_json_get(lineage, "uses"))
            add_column_edge(edges, shown, use, id, NULL, dw_json_str(use, "role"));
    }
    /* The share of the models whose SQL could be resolved. */
    json_object_set_new(result, "columnLineageConfidence",
                        dw_json_number(1 - (double)json_object_size(unresolved) / models));
    json_object_set_new(result, "unresolved", unresolved);
}

static void add_platforms(json_t *shown, json_t *result)
{
    const char *id = NULL;
    json_t *asset = NULL;
    json_object_foreach(shown, id, asset) {
        dw_json_add(dw_json_get(result, "platformsQueried"), platform_of(asset));
        dw_json_each(edge, dw_json_get(asset, "parents")) {
            const json_t *parent = json_object_get(shown, json_string_value(edge));
            if (parent && !dw_equal(platform_of(parent), platform_of(asset)))
                json_array_append_new(
                    dw_json_get(result, "crossPlatformEdges"),
                    DW_JSON({ "source", json_incref(edge) }, { "sourcePlatform", dw_json_text(platform_of(parent)) },
                            { "target", dw_json_text(id) }, { "targetPlatform", dw_json_text(platform_of(asset)) }));
        }
    }
}

json_t *trace_lineage(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(catalog) c = { 0 };
    json_t *start = catalog_open(&c, call, err) ? catalog_find(&c, dw_json_str(args, "assetId"), err) : NULL;
    if (!start)
        return NULL;
    json_auto_t *shown = json_pack("{s:O}", dw_json_str(start, "id"), start);
    json_t *upstream = list_reach(&c, start, dw_json_is(args, "direction", "downstream") ? "" : "parents", args, shown);
    json_t *downstream =
        list_reach(&c, start, dw_json_is(args, "direction", "upstream") ? "" : "children", args, shown);
    json_int_t depth = 0;
    dw_json_each(entry, upstream)
        depth = DW_MAX(depth, dw_json_int(entry, "depth"));
    dw_json_each(entry, downstream)
        depth = DW_MAX(depth, dw_json_int(entry, "depth"));

    json_t *result = DW_JSON({ "assetId", dw_json_text(dw_json_str(start, "id")) }, { "upstream", upstream },
                             { "downstream", downstream }, { "depth", json_integer(depth) },
                             { "crossPlatformEdges", json_array() }, { "columnLineage", json_array() },
                             { "columnLineageConfidence", json_null() }, { "platformsQueried", json_array() },
                             { "platformErrors", json_incref(dw_json_get(c.graph, "warnings")) });
    add_platforms(shown, result);
    if (dw_json_bool(args, "includeColumnLineage"))
        add_column_lineage(&c, shown, result);
    return result;
}
