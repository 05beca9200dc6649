/* Reads dbt's manifest.json into assets. */
#include "agents/dw-context-catalog/catalog.h"
#include "libdw/base/file.h"

#define MANIFEST_MAX_BYTES (256 * DW_MIB)

/* Our key, and where the manifest has it: in the node or in its config. A later row fills what is still missing. */
static const struct {
    const char *ours, *section, *theirs;
} fields[] = {
    { "name", NULL, "name" },
    { "type", NULL, "resource_type" },
    { "schema", NULL, "schema" },
    { "table", NULL, "identifier" },
    { "table", NULL, "alias" },
    { "path", NULL, "original_file_path" },
    { "tags", NULL, "tags" },
    { "sourceName", NULL, "source_name" },
    { "loadedAtField", NULL, "loaded_at_field" },
    { "exposureType", NULL, "type" },
    { "owner", NULL, "owner" },
    { "rawCode", NULL, "raw_code" },
    { "rawCode", NULL, "raw_sql" },
    { "compiledCode", NULL, "compiled_code" },
    { "compiledCode", NULL, "compiled_sql" },
    { "materialized", "config", "materialized" },
    { "strategy", "config", "incremental_strategy" },
    { "fullRefresh", "config", "full_refresh" },
};

static bool is_asset(const json_t *node)
{
    static const char *const types[] = { "model", "source", "seed", "snapshot", "exposure" };
    for (size_t i = 0; i < DW_COUNT(types); i++)
        if (dw_json_is(node, "resource_type", types[i]))
            return dw_json_str(node, "name");
    return false;
}

static json_t *as_names(json_t *value)
{
    json_t *names = json_array();
    dw_json_add(names, json_string_value(value));
    dw_json_each(name, value)
        dw_json_add(names, json_string_value(name));
    return names;
}

static json_t *asset_of(const char *id, const json_t *node, const char *project, const char *target)
{
    json_t *asset = json_pack("{s:s, s:[], s:[], s:[], s:[]}", "id", id, "parents", "children", "keys", "notNull");
    for (size_t i = 0; i < DW_COUNT(fields); i++) {
        json_t *value = dw_json_get(fields[i].section ? dw_json_get(node, fields[i].section) : node, fields[i].theirs);
        if (value && !dw_json_get(asset, fields[i].ours))
            json_object_set(asset, fields[i].ours, value);
    }
    if (!dw_json_is(asset, "type", "model"))
        return asset;

    const char *package = dw_json_str_or(node, "package_name", "");
    json_object_set_new(asset, "owned", json_boolean(!project || dw_equal(package, project)));
    json_auto_t *key = as_names(dw_json_get(dw_json_get(node, "config"), "unique_key"));
    if (json_array_size(key))
        json_object_set(asset, "uniqueKey", key);
    /* `dbt test` and partial runs write a manifest without the SQL of what they did not compile. */
    dw_autofree char *compiled = dw_format("%s/compiled/%s/%s", target, package, dw_json_str_or(asset, "path", ""));
    dw_auto(dw_buf) sql = { 0 };
    if (!dw_json_get(asset, "compiledCode") && dw_file_read(compiled, DW_SQL_MAX_BYTES, &sql, &(dw_error){ 0 }))
        dw_json_set_str(asset, "compiledCode", sql.data);
    return asset;
}

static json_t *parents_of(const json_t *node)
{
    return dw_json_get(dw_json_get(node, "depends_on"), "nodes");
}

/* What a test promises of its asset. One that covers only some rows promises nothing. */
static void note_test(json_t *assets, const json_t *test)
{
    const json_t *metadata = dw_json_get(test, "test_metadata"), *arguments = dw_json_get(metadata, "kwargs");
    json_t *asset = json_object_get(
        assets, dw_json_str_or(test, "attached_node", json_string_value(json_array_get(parents_of(test), 0))));
    if (!asset || dw_json_get(dw_json_get(test, "config"), "where"))
        return;
    if (dw_json_is(metadata, "name", "not_null"))
        dw_json_add(dw_json_get(asset, "notNull"), dw_json_str(arguments, "column_name"));
    json_auto_t *key = as_names(
        dw_json_get(arguments, dw_json_is(metadata, "name", "unique") ? "column_name" : "combination_of_columns"));
    if (json_array_size(key))
        json_array_append(dw_json_get(asset, "keys"), key);
}

/* Moves an asset from `nodes` to `assets`, after its parents. Taking it out first also ends a cycle. */
static void place(json_t *assets, json_t *nodes, const char *id, const char *project, const char *target)
{
    json_auto_t *node = json_incref(json_object_get(nodes, id));
    if (!is_asset(node))
        return;
    json_t *asset = asset_of(id, node, project, target);
    json_object_set_new(nodes, id, json_null());
    dw_json_each(edge, parents_of(node)) {
        place(assets, nodes, json_string_value(edge), project, target);
        json_t *parent = json_object_get(assets, json_string_value(edge));
        if (parent && !dw_json_has(dw_json_get(asset, "parents"), json_string_value(edge))) {
            json_array_append(dw_json_get(asset, "parents"), edge);
            json_array_append(dw_json_get(parent, "children"), dw_json_get(asset, "id"));
        }
    }
    json_object_set_new(assets, id, asset);
}

static json_t *read_manifest(const char *path, dw_error *err)
{
    dw_auto(dw_buf) text = { 0 };
    if (!dw_file_read(path, MANIFEST_MAX_BYTES, &text, err))
        return dw_fail(err, DW_E_UNAVAILABLE, "dbt's manifest: %s; run `dbt compile`, or check dbt.project_dir",
                       err->message);
    size_t bom = dw_bom_length(text.data);
    json_error_t problem;
    json_auto_t *manifest =
        json_loadb(text.data + bom, text.length - bom, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (!manifest)
        return dw_fail(err, DW_E_UNAVAILABLE,
                       "%s is half-written or damaged (%s, at byte %d); wait for dbt to finish, or run `dbt compile`",
                       path, problem.text, problem.position);
    if (!json_is_object(json_object_get(manifest, "nodes")) || !dw_json_get(manifest, "metadata"))
        return dw_fail(err, DW_E_UNAVAILABLE,
                       "%s is not a dbt manifest: it lacks `nodes` or `metadata`; run `dbt compile`", path);
    return dw_take(manifest);
}

json_t *manifest_load(const char *path, dw_error *err)
{
    json_auto_t *manifest = read_manifest(path, err);
    if (!manifest)
        return NULL;
    const json_t *metadata = dw_json_get(manifest, "metadata");
    dw_autofree char *target = dw_path_folder(path);
    json_t *nodes = dw_json_get(manifest, "nodes"), *assets = json_object(), *node = NULL;
    json_object_update(nodes, dw_json_get(manifest, "sources"));
    json_object_update(nodes, dw_json_get(manifest, "exposures"));
    const char *id = NULL;
    json_object_foreach(nodes, id, node)
        place(assets, nodes, id, dw_json_str(metadata, "project_name"), target);
    json_object_foreach(nodes, id, node)
        if (dw_json_is(node, "resource_type", "test"))
            note_test(assets, node);
    return json_pack("{s:o, s:s?}", "assets", assets, "dialect", dw_json_str(metadata, "adapter_type"));
}
