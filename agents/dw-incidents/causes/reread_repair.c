/* The repair drops a snapshot read whose key is already there, and nothing else: creates, updates and deletes pass
 * as before, so the model gives what it would have given had there been no snapshot. Keeping each key's newest event
 * instead would be wrong, since that may be an update, which such a model filters out. */
#include "agents/dw-incidents/causes/reread.h"
#include "agents/dw-incidents/fix/recipe.h"

static const char *one_name_in_sql(inquiry *q, const json_t *table, const char *name, dw_error *err)
{
    return names_in_sql(q, table, keep(q, json_pack("[s]", name)), err);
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
    const char *columns = select_list_for(q, r, table, err), *rank = unused_name(q, r, table, "arrival_rank");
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
