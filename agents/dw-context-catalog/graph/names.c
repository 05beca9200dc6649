/* From what people write to assets. A name matches whole or not at all: `orders` is never `raw_orders`. */
#include <fnmatch.h>

#include "agents/dw-context-catalog/catalog.h"

enum { MOST_EXAMPLES = 5 };

static bool is_dotted(const char *name, const char *first, const char *second)
{
    size_t length = first ? strlen(first) : 0;
    return first && strncasecmp(name, first, length) == 0 && name[length] == '.' &&
           dw_equal_fold(name + length + 1, second);
}

static bool by_id(const json_t *asset, const char *name)
{
    return dw_equal_fold(dw_json_str(asset, "id"), name);
}

static bool by_ref(const json_t *asset, const char *name)
{
    return !dw_json_get(asset, "sourceName") && dw_json_get(asset, "table") &&
           dw_equal_fold(dw_json_str(asset, "name"), name);
}

static bool by_table(const json_t *asset, const char *name)
{
    return is_dotted(name, dw_json_str(asset, "schema"), dw_json_str(asset, "table")) ||
           is_dotted(name, dw_json_str(asset, "sourceName"), dw_json_str(asset, "name"));
}

static bool by_any_name(const json_t *asset, const char *name)
{
    return dw_equal_fold(dw_json_str(asset, "name"), name) || dw_equal_fold(dw_json_str(asset, "table"), name);
}

static bool by_glob(const json_t *asset, const char *pattern)
{
    return dw_json_get(asset, "table") && fnmatch(pattern, dw_json_str(asset, "name"), FNM_CASEFOLD) == 0;
}

static bool by_tag(const json_t *asset, const char *tag)
{
    return dw_json_has(dw_json_get(asset, "tags"), tag);
}

static bool by_source(const json_t *asset, const char *name)
{
    return dw_equal_fold(dw_json_str(asset, "sourceName"), name) ||
           (dw_json_get(asset, "sourceName") && by_table(asset, name));
}

typedef bool matcher(const json_t *asset, const char *name);

static json_t *matching_ids(catalog *c, matcher *matches, const char *name)
{
    json_t *ids = dw_arena_json(&c->call->arena, json_array()), *asset = NULL;
    const char *id = NULL;
    json_object_foreach(c->assets, id, asset)
        if (matches(asset, name))
            json_array_append(ids, dw_json_get(asset, "id"));
    return ids;
}

static void *unknown(catalog *c, const char *name, const json_t *tables, dw_error *err)
{
    const char *dot = strrchr(name, '.'), *id = NULL;
    dw_nearest nearest = { .wanted = dot ? dot + 1 : name };
    json_t *asset = NULL;
    dw_auto(dw_buf) advice = { 0 };
    dw_buf_puts(&advice, "name a dbt model, a unique_id, or schema.table");
    size_t examples = 0;
    json_object_foreach(c->assets, id, asset) {
        dw_nearest_offer(&nearest, dw_json_str(asset, "name"));
        if (dw_json_is(asset, "type", "model") && examples++ < MOST_EXAMPLES)
            dw_buf_printf(&advice, "%s%s", examples == 1 ? ", such as " : ", ", dw_json_str(asset, "name"));
    }
    dw_json_each(table, tables)
        dw_nearest_offer(&nearest, dw_json_str(table, "name"));
    dw_error_set(err, DW_E_NOT_FOUND, "the asset \"%.200s\" is unknown", name);
    return dw_nearest_advise(&nearest, advice.data, err);
}

static json_t *find_in_warehouse(catalog *c, const char *name, dw_error *err)
{
    dw_error why;
    dw_warehouse *warehouse = catalog_warehouse(c, &why);
    json_auto_t *tables = warehouse ? dw_warehouse_tables(warehouse, &why) : NULL;
    dw_json_each(table, tables) {
        const char *schema = dw_json_str(table, "schema"), *stored = dw_json_str(table, "name");
        json_auto_t *asset =
            DW_JSON({ "id", dw_json_format("%s.%s", schema, stored) }, { "name", dw_json_text(stored) },
                    { "type", dw_json_text("table") }, { "schema", dw_json_text(schema) },
                    { "table", dw_json_text(stored) }, { "parents", json_array() }, { "children", json_array() });
        if (by_id(asset, name) || by_any_name(asset, name))
            return dw_arena_json(&c->call->arena, dw_take(asset));
    }
    /* It may well exist, if only the warehouse could be asked. */
    if (!tables && dw_config_warehouse(c->call->config, err)) {
        unknown(c, name, NULL, err);
        return dw_fail(err, why.code, "%s (and to dbt, %s)", why.message, err->message);
    }
    return unknown(c, name, tables, err);
}

json_t *catalog_find(catalog *c, const char *name, dw_error *err)
{
    static matcher *const matchers[] = { by_id, by_ref, by_table, by_any_name };
    if (json_object_get(c->assets, name))
        return json_object_get(c->assets, name);
    for (size_t i = 0; i < DW_COUNT(matchers); i++) {
        const json_t *ids = matching_ids(c, matchers[i], name);
        if (json_array_size(ids) == 1)
            return json_object_get(c->assets, json_string_value(json_array_get(ids, 0)));
        dw_autofree char *list = dw_json_join(ids, " or ");
        if (*list)
            return dw_fail(err, DW_E_INVALID, "\"%s\" names several assets; say %s", name, list);
    }
    return find_in_warehouse(c, name, err);
}

json_t *catalog_walk(catalog *c, const json_t *starts, const char *edge)
{
    json_auto_t *distances = json_object();
    json_auto_t *queue = json_copy((json_t *)starts);
    dw_json_each(start, starts)
        dw_json_set_int(distances, json_string_value(start), 0);
    dw_json_each(id, queue) {
        dw_json_each(next, dw_json_get(json_object_get(c->assets, json_string_value(id)), edge)) {
            if (json_object_get(distances, json_string_value(next)))
                continue;
            dw_json_set_int(distances, json_string_value(next), dw_json_int(distances, json_string_value(id)) + 1);
            json_array_append(queue, next);
        }
    }
    json_t *ordered = dw_arena_json(&c->call->arena, json_object()), *asset = NULL;
    const char *id = NULL;
    json_object_foreach(c->assets, id, asset)
        if (json_object_get(distances, id))
            json_object_set(ordered, id, json_object_get(distances, id));
    return ordered;
}

/* The ids that one term names, before its + signs are followed. */
static json_t *term_ids(catalog *c, const char *term, dw_error *err)
{
    static const struct {
        const char *prefix;
        matcher *matches;
    } methods[] = { { "tag:", by_tag }, { "source:", by_source } };
    json_t *ids = strpbrk(term, "*?") ? matching_ids(c, by_glob, term) : NULL;
    for (size_t i = 0; i < DW_COUNT(methods); i++)
        if (dw_starts_with(term, methods[i].prefix))
            ids = matching_ids(c, methods[i].matches, term + strlen(methods[i].prefix));
    if (ids)
        return json_array_size(ids)
                   ? ids
                   : dw_fail(err, DW_E_NOT_FOUND, "\"%s\" selects nothing; try it with `dbt ls`", term);
    const json_t *asset = catalog_find(c, term, err);
    return asset ? dw_arena_json(&c->call->arena, json_pack("[O]", dw_json_get(asset, "id"))) : NULL;
}

static bool select_term(catalog *c, char *term, json_t *chosen, dw_error *err)
{
    bool up = dw_starts_with(term, "+"), down = dw_ends_with(term + up, "+");
    term[strlen(term) - down] = '\0';
    const json_t *ids = term_ids(c, term + up, err);
    if (!ids)
        return false;
    json_object_update(chosen, catalog_walk(c, ids, up ? "parents" : ""));
    json_object_update(chosen, catalog_walk(c, ids, down ? "children" : ""));
    return true;
}

json_t *catalog_select(catalog *c, const char *selector, dw_error *err)
{
    json_t *assets = dw_arena_json(&c->call->arena, json_array());
    if (!strpbrk(selector, "+*?:")) {
        /* A table's name may hold a space. */
        if (json_array_append(assets, catalog_find(c, selector, err)) == 0)
            return assets;
        if (!strchr(selector, ' '))
            return NULL;
    }
    json_auto_t *chosen = json_object();
    dw_autofree char *terms = dw_strdup(selector);
    for (char *rest = terms, *term; (term = strsep(&rest, " "));)
        if (*term && !select_term(c, term, chosen, err))
            return NULL;
    const char *id = NULL;
    json_t *asset = NULL;
    json_object_foreach(c->assets, id, asset)
        if (json_object_get(chosen, id) && dw_json_get(asset, "table"))
            json_array_append(assets, asset);
    return json_array_size(assets) ? assets
                                   : dw_fail(err, DW_E_NOT_FOUND, "\"%s\" selects nothing that dbt knows", selector);
}
