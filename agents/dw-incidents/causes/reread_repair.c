/* The repair drops a snapshot read whose key is already there, and nothing else: creates, updates and deletes pass
 * as before, so the model gives what it would have given had there been no snapshot. Keeping each key's newest event
 * instead would be wrong, since that may be an update, which such a model filters out. */
#include "agents/dw-incidents/causes/reread.h"
#include "agents/dw-incidents/fix/model_sql.h"

static const char *names_in_sql(inquiry *q, const json_t *table, const json_t *names, dw_error *err)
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

static const char *one_name_in_sql(inquiry *q, const json_t *table, const char *name, dw_error *err)
{
    return names_in_sql(q, table, keep(q, json_pack("[s]", name)), err);
}

/* A model that passes on all of its input would pass on the helper column too, so there the columns are listed. */
static const char *select_list(inquiry *q, const repair *r, const json_t *table, dw_error *err)
{
    json_auto_t *passed_on = json_array();
    const char *output = NULL;
    json_t *sources = NULL, *all = keep(q, json_array());
    json_object_foreach(dw_json_get(dw_json_get(r->model, "lineage"), "columns"), output, sources)
        dw_json_each(source, sources)
            if (dw_json_is(source, "asset", dw_json_str(r->input, "id")) &&
                dw_equal_fold(dw_json_str(source, "column"), output))
                dw_json_add(passed_on, output);
    dw_json_each(column, dw_json_get(table, "columns"))
        json_array_append(all, dw_json_get(column, "name"));
    return json_array_size(passed_on) < json_array_size(all) ? "*" : names_in_sql(q, table, all, err);
}

static const char *unused_name(inquiry *q, const repair *r, const json_t *table, const char *name)
{
    while (strcasestr(dw_json_str_or(r->model, "compiledCode", ""), name) ||
           dw_table_column(table, name, &(dw_error){ 0 }))
        name = dw_arena_format(q->arena, "%s_", name);
    return name;
}

bool reread_repair(inquiry *q, const json_t *damaged, repair *r, dw_error *err)
{
    const json_t *log = dw_json_get(damaged, "input");
    *r = (repair){ inquiry_asset(q, dw_json_str(damaged, "asset"), err),
                   inquiry_asset(q, dw_json_str(log, "asset"), err), .key = dw_json_get(damaged, "key"),
                   .may_merge = dw_json_bool(damaged, "mayMerge") };
    const json_t *table = r->model && r->input ? inquiry_table(q, r->input, err) : NULL;
    if (!table)
        return false;
    const char *key = names_in_sql(q, table, dw_json_get(log, "key"), err),
               *op = one_name_in_sql(q, table, dw_json_str(log, "op"), err);
    const char *order = dw_json_get(log, "order") ? one_name_in_sql(q, table, dw_json_str(log, "order"), err) : "";
    const char *columns = select_list(q, r, table, err), *rank = unused_name(q, r, table, "arrival_rank");
    if (!key || !op || !order || !columns)
        return false;
    r->why = dw_arena_format(q->arena,
                             "A snapshot sends old rows again, as op 'r': keep such a row only if its %s is new.", key);
    r->wrapper =
        dw_arena_format(q->arena,
                        "(\n"
                        "    select %s from (\n"
                        "        select *, row_number() over (\n"
                        "            partition by %s order by case %s when 'c' then 0 when 'r' then 1 else 2 end%s%s\n"
                        "        ) as %s\n"
                        "        from {}\n"
                        "    ) as events\n"
                        "    where %s <> 'r' or %s = 1\n"
                        ")",
                        columns, key, op, *order ? ", " : "", order, rank, op, rank);
    return true;
}
