/* Blast radius follows columns and their roles. A wrong value reaches what is computed from it. A wrong join, filter
 * or grouping key, or wrong rows, reach every column downstream. A model that reads neither is left out.
 *
 * Damage is kept as {id: true} where an asset's rows are wrong, and {id: [column]} where only those columns are. */
#include "agents/dw-context-catalog/catalog.h"

static bool is_wrong(const json_t *damage, const json_t *read)
{
    return dw_json_has_fold(json_object_get(damage, dw_json_str(read, "asset")), dw_json_str(read, "column"));
}

/* Why the asset's rows are wrong; NULL if they are not. */
static const char *why_rows_are_wrong(catalog *c, const json_t *asset, const json_t *damage)
{
    dw_arena *arena = &c->call->arena;
    dw_json_each(edge, dw_json_get(asset, "parents")) {
        const char *id = json_string_value(edge), *name = dw_json_str(json_object_get(c->assets, id), "name");
        if (!json_object_get(damage, id))
            continue;
        if (json_is_true(json_object_get(damage, id)) || !dw_json_is(asset, "type", "model"))
            return dw_arena_format(arena, "it reads %s", name);
        const json_t *lineage = catalog_lineage(c, asset);
        if (!dw_json_has(dw_json_get(lineage, "inputs"), id))
            return dw_arena_format(arena, "it reads %s, and its columns could not be traced: %s", name,
                                   dw_json_str_or(lineage, "unresolved", "its SQL does not name that table"));
        dw_json_each(use, dw_json_get(lineage, "uses"))
            if (dw_json_is(use, "asset", id) && is_wrong(damage, use))
                return dw_arena_format(arena, "%s.%s is its %s", name, dw_json_str(use, "column"),
                                       dw_json_str(use, "role"));
    }
    return NULL;
}

static bool reads_damage(const json_t *asset, const json_t *damage)
{
    dw_json_each(parent, dw_json_get(asset, "parents"))
        if (json_object_get(damage, json_string_value(parent)))
            return true;
    return false;
}

/* Records the asset's damage, and returns its entry; NULL if it is unharmed. */
static json_t *spread_to(catalog *c, const json_t *asset, const json_t *depth, json_t *damage)
{
    if (!reads_damage(asset, damage))
        return NULL;
    const char *why = why_rows_are_wrong(c, asset, damage), *name = NULL;
    json_auto_t *columns = json_array();
    json_t *sources = NULL;
    json_object_foreach(why ? NULL : dw_json_get(catalog_lineage(c, asset), "columns"), name, sources)
        dw_json_each(source, sources)
            if (is_wrong(damage, source))
                dw_json_add(columns, name);
    if (!why && !json_array_size(columns))
        return NULL;
    json_object_set(damage, dw_json_str(asset, "id"), why ? json_true() : columns);
    json_t *entry = catalog_entry(asset, depth);
    dw_json_set_str(entry, "because", why ? why : "these columns are computed from the change");
    if (!why)
        json_object_set(entry, "columns", columns);
    return entry;
}

static json_t *spread(catalog *c, json_t *damage)
{
    json_auto_t *starts = json_array();
    json_t *affected = json_array(), *value = NULL;
    const char *id = NULL;
    json_object_foreach(damage, id, value)
        dw_json_add(starts, id);
    json_t *reached = catalog_walk(c, starts, "children");
    json_object_foreach(reached, id, value)
        if (json_integer_value(value) > 0)
            json_array_append_new(affected, spread_to(c, json_object_get(c->assets, id), value, damage));
    return affected;
}

static json_t *damage_of_column(catalog *c, const json_t *asset, const char *column, dw_error *err)
{
    const json_t *known = catalog_columns(c, asset);
    if (!known)
        return json_true(); /* a misspelt column cannot be told from an unread one, so all of the asset counts */
    dw_nearest nearest = { .wanted = column };
    dw_json_each(name, known) {
        if (dw_equal_fold(json_string_value(name), column))
            return json_pack("[O]", name);
        dw_nearest_offer(&nearest, json_string_value(name));
    }
    dw_error_set(err, DW_E_NOT_FOUND, "the column %s is unknown in %s", column, dw_json_str(asset, "name"));
    return dw_nearest_advise(&nearest, "get_schema_snapshot lists its columns", err);
}

/* The first model whose file the diff changes; all of them go into `damage`. */
static json_t *damage_of_diff(catalog *c, const char *diff, json_t *damage, dw_error *err)
{
    json_t *first = NULL, *asset = NULL;
    dw_autofree char *lines = dw_strdup(diff);
    for (char *rest = lines, *line; (line = strsep(&rest, "\r\n\t"));) {
        if (!dw_starts_with(line, "--- ") && !dw_starts_with(line, "+++ "))
            continue;
        const char *id = NULL;
        json_object_foreach(c->assets, id, asset) {
            const char *path = dw_json_is(asset, "type", "model") ? dw_json_str(asset, "path") : NULL;
            if (!path || !dw_ends_with(line + 4, path) || !strchr("/ ", line[strlen(line) - strlen(path) - 1]))
                continue;
            json_object_set(damage, id, json_true());
            first = first ? first : asset;
        }
    }
    return first
               ? first
               : dw_fail(err, DW_E_NOT_FOUND, "prDiff changes no model's file, so its impact is unknown; pass assetId");
}

static json_t *find_origin(catalog *c, const json_t *args, json_t *damage, dw_error *err)
{
    const char *column = dw_json_str(args, "columnName");
    if (!dw_json_get(args, "assetId"))
        return dw_json_get(args, "prDiff") ? damage_of_diff(c, dw_json_str(args, "prDiff"), damage, err)
                                           : dw_fail(err, DW_E_INVALID, "assetId or prDiff is required");
    json_t *asset = catalog_find(c, dw_json_str(args, "assetId"), err);
    if (!asset)
        return NULL;
    json_t *wrong =
        column && !dw_json_is(args, "changeType", "table_drop") ? damage_of_column(c, asset, column, err) : json_true();
    return json_object_set_new(damage, dw_json_str(asset, "id"), wrong) == 0 ? asset : NULL;
}

typedef struct tally {
    json_int_t models, dashboards, pipelines;
    json_t *listed, *by_depth, *consumers;
} tally;

/* All of it is counted, so that maxDepth shortens the lists but never softens the verdict. */
static tally count(const json_t *affected, int64_t max_depth)
{
    tally t = { .listed = json_array(), .by_depth = json_object(), .consumers = json_array() };
    dw_json_each(entry, affected) {
        bool acts = dw_json_get(entry, "job") || dw_json_is(entry, "exposureType", "application") ||
                    dw_json_is(entry, "exposureType", "ml");
        bool shows = !acts && dw_json_is(entry, "type", "exposure");
        ++*(acts ? &t.pipelines : shows ? &t.dashboards : &t.models);
        if (dw_json_int(entry, "depth") > max_depth)
            continue;
        dw_short_text depth = dw_figure(dw_json_num(entry, "depth"));
        if (!json_object_get(t.by_depth, depth.text))
            json_object_set_new(t.by_depth, depth.text, json_array());
        json_array_append(json_object_get(t.by_depth, depth.text), dw_json_get(entry, "asset"));
        json_array_append(t.listed, entry);
        if (acts || shows)
            json_array_append(t.consumers, entry);
    }
    return t;
}

static void add_verdict(json_t *result, const json_t *origin, const tally *t)
{
    const struct {
        bool holds;
        const char *severity, *recommendation;
    } verdicts[] = {
        { t->pipelines, "critical",
          "Jobs or applications act on this data. Hold them, and agree the change with their owners first." },
        { t->dashboards, "high",
          "Reports show this data. Tell their owners, and rebuild the models in the order listed." },
        { t->models, "medium", "Only dbt models read this. Rebuild them in the order listed." },
        { dw_json_is(origin, "type", "table"), "unknown",
          "dbt does not know this table, so its readers are unknown. Declare it as a source." },
        { true, "low", "Nothing that dbt or the config's `jobs` know of reads this." },
    };
    size_t i = 0;
    while (!verdicts[i].holds)
        i++;
    dw_json_set_str(result, "severity", verdicts[i].severity);
    dw_json_set_str(result, "recommendation", verdicts[i].recommendation);
}

json_t *blast_radius_analysis(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(catalog) c = { 0 };
    json_auto_t *damage = json_object();
    const json_t *origin = catalog_open(&c, call, err) ? find_origin(&c, args, damage, err) : NULL;
    if (!origin)
        return NULL;
    json_auto_t *affected = spread(&c, damage);
    tally t = count(affected, dw_json_int(args, "maxDepth"));
    json_t *result =
        json_pack("{s:s, s:s}", "assetId", dw_json_str(origin, "id"), "assetName", dw_json_str(origin, "name"));
    add_verdict(result, origin, &t);
    json_object_update_new(result, DW_JSON({ "downstreamCount", json_integer((json_int_t)json_array_size(affected)) },
                                           { "modelsAffected", json_integer(t.models) },
                                           { "dashboardsAffected", json_integer(t.dashboards) },
                                           { "pipelinesAffected", json_integer(t.pipelines) },
                                           { "estimatedUsersAffected", json_null() }, { "affected", t.listed },
                                           { "affectedByDepth", t.by_depth }, { "affectedConsumers", t.consumers },
                                           { "warnings", json_incref(dw_json_get(c.graph, "warnings")) }));
    return result;
}
