/* Changes, in the light of dlt's history. */
#include "agents/dw-schema/dlt.h"
#include "agents/dw-schema/scan.h"

#define VARIANT_MARK "__v_"

static dlt_table table_of(const dataset *d, const char *name)
{
    return name ? dlt_find_table(dw_json_get(d->notes, "dlt"), name) : (dlt_table){ 0 };
}

static bool came_after(const json_t *entry, const json_t *other)
{
    return dw_json_int(entry, "since") > dw_json_int(other, "since");
}

void dlt_recall(changes *list, change like, const dataset *d)
{
    dlt_table t = table_of(d, like.table), parent = table_of(d, dw_json_str(t.table, "parent"));
    if (parent.table && came_after(t.table, parent.table))
        changes_add(list, like)->kind = TABLE_CREATED;
    like.kind = COLUMN_ADDED;
    dw_json_each(column, t.table ? dw_json_get(d->columns, like.table) : NULL) {
        like.column = dw_json_str(column, "name");
        like.new_type = dw_json_str(column, "type");
        const json_t *entry = dlt_find_column(t, like.column);
        if (came_after(entry, t.table) || dw_json_bool(entry, "variant"))
            changes_add(list, like);
    }
}

/* A name that dlt had to shorten no longer says which column it is a variant of; then the whole table counts. */
static void explain_variant(change *c, const dataset *d, dw_arena *arena)
{
    const char *mark = NULL;
    for (const char *next = c->column; (next = strcasestr(next, VARIANT_MARK)); next++)
        mark = next;
    const char *stem = dw_arena_strndup(arena, c->column, mark ? (size_t)(mark - c->column) : 0);
    const json_t *columns = dw_json_get(d->columns, c->table), *base = columns_find(columns, stem);
    c->kind = VARIANT_ADDED;
    c->origin = dw_json_str_or(base, "name", "some other column");
    c->doubtful = !base;
    c->reaches = dw_arena_json(arena, base ? json_pack("[s]", c->origin) : dw_json_pluck(columns, "name"));
}

/* Whether the column held what the list now does: discount__amount, discounts__amount or discount, for discounts. */
static bool is_replaced_by(const char *column, const char *list)
{
    static const char *const plurals[][2] = { { "", "" }, { "s", "" }, { "es", "" }, { "ies", "y" }, { "_list", "" } };
    for (size_t i = 0; i < DW_COUNT(plurals); i++) {
        size_t length = strlen(list), ending = strlen(plurals[i][0]);
        if (length <= ending || !dw_equal_fold(list + length - ending, plurals[i][0]))
            continue;
        dw_autofree char *single = dw_format("%.*s%s", (int)(length - ending), list, plurals[i][1]);
        if (strncasecmp(column, single, strlen(single)) == 0 &&
            (!column[strlen(single)] || dw_starts_with(column + strlen(single), "__")))
            return true;
    }
    return false;
}

static void explain_nesting(scan *s, change *c, const dataset *d, const char *parent)
{
    dw_arena *arena = &s->call->arena;
    json_t *table = dw_arena_json(arena, dw_warehouse_table(s->warehouse, d->schema, parent, &(dw_error){ 0 }));
    json_t *replaced = dw_arena_json(arena, json_array());
    size_t lead = strlen(parent) + strlen("__");
    dw_json_each(column, strlen(c->table) > lead ? dw_json_get(table, "columns") : NULL)
        if (is_replaced_by(dw_json_str(column, "name"), c->table + lead))
            json_array_append(replaced, dw_json_get(column, "name"));
    c->kind = TABLE_NESTED;
    c->origin = dw_json_str_or(table, "name", parent);
    c->asset = dw_json_str_or(d->assets, c->origin, dw_arena_format(arena, "%s.%s", d->schema, c->origin));
    c->reaches = replaced;
}

void dlt_explain(scan *s, const dataset *d, change *first)
{
    json_auto_t *loads = json_object();
    for (change *c = first; c; c = c->next) {
        dlt_table t = table_of(d, c->table);
        const json_t *entry = c->kind == TABLE_CREATED  ? t.table
                              : c->kind == COLUMN_ADDED ? dlt_find_column(t, c->column)
                                                        : NULL;
        if (!entry)
            continue;
        if (dw_json_bool(entry, "variant"))
            explain_variant(c, d, &s->call->arena);
        if (dw_json_str(entry, "parent"))
            explain_nesting(s, c, d, dw_json_str(entry, "parent"));
        c->dlt = dw_arena_json(&s->call->arena, dlt_version_of(t, entry));
        const char *hash = dw_json_str_or(c->dlt, "versionHash", "");
        dw_error why;
        if (!json_object_get(loads, hash) &&
            json_object_set_new(loads, hash, dlt_load_of(s->warehouse, d->schema, hash, &why)) != 0) {
            json_object_set_new(loads, hash, json_pack("{s:s}", "load", "unknown"));
            scan_note_unchecked(s, dw_arena_format(&s->call->arena, "dlt's loads in %s", d->schema), &why);
        }
        json_object_update(c->dlt, json_object_get(loads, hash));
    }
}
