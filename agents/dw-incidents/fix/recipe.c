#include "agents/dw-incidents/fix/recipe.h"

#include "agents/dw-incidents/trail/columns.h"

enum { LINE_WIDTH = 88 };

json_t *recipe_new(inquiry *q, const char *why, ...)
{
    va_list args;
    va_start(args, why);
    dw_autofree char *text = dw_vformat(why, args);
    va_end(args);
    return keep(q, DW_JSON({ "why", dw_json_text(text) }, { "needs", json_array() }, { "replace", json_object() }));
}

void recipe_read_asset(inquiry *q, json_t *recipe, const json_t *asset, const json_t *table)
{
    const char *name = dw_json_str(asset, "name"), *source = dw_json_str(asset, "sourceName");
    const char *tag = source ? dw_arena_format(q->arena, "source('%s', '%s')", source, name)
                             : dw_arena_format(q->arena, "ref('%s')", name);
    json_object_set_new(recipe, "other",
                        DW_JSON({ "tag", dw_json_text(tag) }, { "sql", json_incref(dw_json_get(table, "sql")) }));
}

void recipe_read_table(inquiry *q, json_t *recipe, const json_t *source, const json_t *table)
{
    const char *stored = dw_arena_format(q->arena, "%s.%s", dw_json_str(table, "schema"), dw_json_str(table, "name"));
    const json_t *known = inquiry_asset(q, stored, &(dw_error){ 0 });
    if (dw_json_get(known, "sourceName")) {
        recipe_read_asset(q, recipe, known, table);
        return;
    }
    json_auto_t *declared = json_pack("{s:O, s:s}", "name", dw_json_get(table, "name"), "sourceName",
                                      dw_json_str_or(source, "sourceName", ""));
    recipe_read_asset(q, recipe, declared, table);
    json_object_set_new(
        dw_json_get(recipe, "other"), "declare",
        json_pack("{s:O, s:O}", "name", dw_json_get(table, "name"), "beside", dw_json_get(source, "id")));
}

static const char *qualified(inquiry *q, const json_t *recipe, const char *column)
{
    return dw_arena_format(q->arena, "%s%s", dw_json_get(recipe, "other") ? RECIPE_ALIAS "." : "",
                           name_in_sql(q, column));
}

void recipe_fall_back(inquiry *q, json_t *recipe, const char *column, const char *fallback, const char *needed)
{
    json_object_set_new(dw_json_get(recipe, "replace"), column,
                        dw_json_format("coalesce(%s, %s)", qualified(q, recipe, column), fallback));
    dw_json_add(dw_json_get(recipe, "needs"), column);
    dw_json_add(dw_json_get(recipe, "needs"), needed);
}

const char *names_in_sql(inquiry *q, const json_t *table, const json_t *names, dw_error *err)
{
    dw_auto(dw_buf) list = { 0 };
    dw_json_each(name, names) {
        const char *stored = dw_json_str(dw_table_column(table, json_string_value(name), err), "name");
        if (!stored)
            return NULL;
        if (strpbrk(stored, "{}\r\n"))
            return dw_fail(err, DW_E_UNSUPPORTED, "a column of %s has a brace or a line break in its name",
                           dw_json_str(table, "name"));
        dw_buf_separate(&list, ", ");
        dw_buf_puts(&list, name_in_sql(q, stored));
    }
    return dw_arena_text(q->arena, dw_buf_take(&list));
}

static bool passes_on_all(const repair *r, const json_t *table)
{
    dw_json_each(column, dw_json_get(table, "columns")) {
        const json_t *sources = sources_of(r->model, dw_json_str(column, "name"));
        if (!dw_json_find(sources, "asset", dw_json_str(r->input, "id")))
            return false;
    }
    return true;
}

const char *select_list_for(inquiry *q, const repair *r, const json_t *table, dw_error *err)
{
    return passes_on_all(r, table)
               ? names_in_sql(q, table, keep(q, dw_json_pluck(dw_json_get(table, "columns"), "name")), err)
               : "*";
}

const char *unused_name(inquiry *q, const repair *r, const json_t *table, const char *name)
{
    while (strcasestr(dw_json_str_or(r->model, "compiledCode", ""), name) ||
           dw_table_column(table, name, &(dw_error){ 0 }))
        name = dw_arena_format(q->arena, "%s_", name);
    return name;
}

/* The lineage knows only the branches that were compiled, so a column that the code merely mentions counts too. */
static bool is_read(inquiry *q, const repair *r, const char *column)
{
    const json_t *lineage = dw_json_get(r->model, "lineage");
    const char *input = dw_json_str(r->input, "id");
    const char *key = dw_arena_format(q->arena, "%s %s", dw_json_str(r->model, "id"), input);
    const json_t *read =
        recall(q, "read", key) ? recall(q, "read", key) : remember(q, "read", key, columns_read(q, r->model, input));
    return !dw_json_has(dw_json_get(lineage, "inputs"), input) || dw_json_has_fold(read, column) ||
           dw_has_word(dw_json_str_or(r->model, "rawCode", ""), column);
}

static const char *replacement_for(const json_t *recipe, const char *column)
{
    const char *name = NULL;
    json_t *expression = NULL;
    json_object_foreach(dw_json_get(recipe, "replace"), name, expression)
        if (dw_equal_fold(name, column))
            return json_string_value(expression);
    return NULL;
}

/* Plain columns share lines, and each new value has its own, so that it stands out in a review. */
static const char *with_new_values(inquiry *q, const repair *r, const json_t *table, const json_t *recipe)
{
    dw_auto(dw_buf) list = { 0 };
    size_t width = LINE_WIDTH;
    dw_json_each(column, dw_json_get(table, "columns")) {
        const char *name = dw_json_str(column, "name"), *replaced = replacement_for(recipe, name);
        if (!is_read(q, r, name))
            continue;
        const char *item = replaced ? dw_arena_format(q->arena, "%s as %s", replaced, name_in_sql(q, name))
                                    : qualified(q, recipe, name);
        bool breaks = replaced || width + strlen(item) > LINE_WIDTH;
        dw_buf_printf(&list, "%s%s%s", list.length ? "," : "", breaks ? "\n        " : " ", item);
        width = replaced ? LINE_WIDTH : (breaks ? 8 : width + 2) + strlen(item);
    }
    dw_autofree char *join = dw_replace(dw_json_str_or(recipe, "join", ""), "\n", "\n    ");
    return dw_arena_format(q->arena, "(\n    select%s\n    from {}%s%s\n)", dw_buf_str(&list),
                           *join ? " as " RECIPE_ALIAS "\n    " : "", join);
}

static const char *with_fewer_rows(inquiry *q, const repair *r, const json_t *table, const json_t *recipe,
                                   dw_error *err)
{
    const json_t *key = dw_json_get(recipe, "onePer");
    if (json_array_size(key) == json_array_size(dw_json_get(table, "columns")))
        return "(\n    select distinct * from {}\n)";
    json_t *order = keep(q, json_array());
    dw_json_each(name, dw_json_get(recipe, "order"))
        if (dw_table_column(table, json_string_value(name), &(dw_error){ 0 }))
            json_array_append(order, name);
    const char *partition = names_in_sql(q, table, key, err), *columns = select_list_for(q, r, table, err);
    const char *by = names_in_sql(q, table, json_array_size(order) ? order : key, err),
               *rank = unused_name(q, r, table, "copy_number");
    if (!partition || !columns || !by)
        return NULL;
    return dw_arena_format(q->arena,
                           "(\n"
                           "    select %s from (\n"
                           "        select *, %s() over (partition by %s order by %s) as %s\n"
                           "        from {}\n"
                           "    ) as copies\n"
                           "    where %s = 1\n"
                           ")",
                           columns, dw_json_bool(recipe, "keepsTies") ? "rank" : "row_number", partition, by, rank,
                           rank);
}

/* Names and values come from the warehouse. In the wrapper, a brace would be taken for a placeholder or for Jinja,
 * and a line break would end the comment. */
static bool check_plain(const json_t *table, const json_t *recipe, dw_error *err)
{
    bool plain = !strpbrk(dw_json_str(recipe, "why"), "{}\r\n\\");
    dw_json_each(column, dw_json_get(table, "columns"))
        plain = plain && !strpbrk(dw_json_str(column, "name"), "{}\r\n");
    const char *name = NULL;
    json_t *expression = NULL;
    json_object_foreach(dw_json_get(recipe, "replace"), name, expression)
        plain = plain && !strpbrk(json_string_value(expression), "{}\r\n");
    return plain ||
           dw_fail(err, DW_E_UNSUPPORTED, "a name or a value in %s has a brace, a backslash or a line break in it",
                   dw_json_str(table, "name"));
}

bool recipe_repair(inquiry *q, const json_t *damaged, repair *r, dw_error *err)
{
    const json_t *recipe = dw_json_get(damaged, "recipe");
    *r = (repair){ inquiry_asset(q, dw_json_str(damaged, "asset"), err),
                   inquiry_asset(q, dw_json_str(damaged, "input"), err), .why = dw_json_str(recipe, "why"),
                   .other = dw_json_get(recipe, "other"), .replaced = dw_json_get(recipe, "replace") };
    const json_t *table = r->model && r->input ? inquiry_table(q, r->input, err) : NULL;
    if (!table || !check_plain(table, recipe, err))
        return false;
    r->key = declared_key(q, r->model);
    r->wrapper = r->replaced ? with_new_values(q, r, table, recipe) : with_fewer_rows(q, r, table, recipe, err);
    return r->wrapper;
}
