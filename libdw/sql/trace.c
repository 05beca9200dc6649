/* The way into the tracer: its limits, and the lineage that it reads off the graph. */
#include "libdw/sql/tracer.h"

/* A short text can ask for a great deal: each `select *, *` in a chain of CTEs doubles the columns. */
#define MAX_EFFORT (256 * DW_MIB)
/* More than the parser's, since a CTE is traced inside the query that reads it. Each link of a chain takes two.
 * Unoptimised and under ASan, a level can take 3 KiB of stack. */
enum { MAX_DEPTH = 1200 };

bool sql_within_budget(sql_tracer *t)
{
    return t->effort <= MAX_EFFORT || dw_fail(t->err, DW_E_LIMIT, "the query is too large to trace; split it up");
}

bool sql_trace_deeper(sql_tracer *t)
{
    if (++t->depth > MAX_DEPTH)
        return dw_fail(t->err, DW_E_LIMIT, "the chain of CTEs and subqueries is too long to trace; split it up");
    return sql_within_budget(t);
}

static bool fail_unexpanded(sql_tracer *t, const char *table)
{
    return dw_fail(t->err, DW_E_NOT_FOUND, "cannot expand *: the columns of %s are not known", table);
}

static bool list_sources(sql_tracer *t, const sql_column *column, dw_sql_output *output)
{
    if (!column->name)
        return fail_unexpanded(t, column->nickname);
    SQL_LIST(dw_sql_source) sources = { 0 };
    for (const sql_value *leaf = sql_search(t, column->value); leaf; leaf = leaf->next_leaf) {
        if (!leaf->column)
            return fail_unexpanded(t, leaf->table->id);
        SQL_APPEND(&t->sql->arena, sources, ((dw_sql_source){ leaf->table->id, leaf->column, sql_is_copied(t, leaf) }));
    }
    t->effort += SQL_LIST_OVERHEAD * sources.count * sizeof(dw_sql_source);
    *output = (dw_sql_output){ column->name, sources.items, sources.count };
    return sql_within_budget(t);
}

static bool list_outputs(sql_tracer *t, sql_shape shape, dw_sql_lineage *lineage)
{
    dw_sql_output *outputs = dw_arena_alloc(&t->sql->arena, shape.count, sizeof *outputs);
    for (size_t i = 0; i < shape.count; i++)
        if (!list_sources(t, &shape.items[i], &outputs[i]))
            return false;
    lineage->outputs = outputs;
    lineage->output_count = shape.count;
    return true;
}

static dw_sql_use use_of_leaf(const sql_tracer *t, const sql_pending_use *pending, const sql_value *leaf)
{
    dw_sql_use use = pending->use;
    /* Literals say nothing about a column that was changed on its way to them. */
    if (!sql_is_copied(t, leaf))
        use = (dw_sql_use){ .role = use.role, .join = use.join };
    use.table = leaf->table->id;
    use.column = leaf->column;
    return use;
}

/* Adds the use to the set `seen`, and says whether it was new there. */
static bool is_new_use(sql_tracer *t, json_t *seen, const sql_value *leaf, const dw_sql_use *use)
{
    dw_auto(dw_buf) key = { 0 };
    dw_buf_printf(&key, "%p %d %d %s", (const void *)leaf, (int)use->role, use->negated, use->join ? use->join : "");
    for (size_t i = 0; i < use->literal_count; i++)
        dw_buf_printf(&key, " %zu:%s", strlen(use->literals[i]), use->literals[i]);
    t->effort += key.length + SQL_LIST_OVERHEAD * sizeof *use;

    size_t before = json_object_size(seen);
    json_object_set_new_nocheck(seen, dw_buf_str(&key), json_null());
    return json_object_size(seen) > before;
}

static bool list_uses(sql_tracer *t, dw_sql_lineage *lineage)
{
    SQL_LIST(dw_sql_use) uses = { 0 };
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < t->uses.count; i++) {
        const sql_pending_use *pending = &t->uses.items[i];
        for (const sql_value *leaf = sql_search(t, pending->value); leaf; leaf = leaf->next_leaf) {
            dw_sql_use use = use_of_leaf(t, pending, leaf);
            if (use.column && is_new_use(t, seen, leaf, &use))
                SQL_APPEND(&t->sql->arena, uses, use);
            if (!sql_within_budget(t))
                return false;
        }
        if (!sql_within_budget(t))
            return false;
    }
    lineage->uses = uses.items;
    lineage->use_count = uses.count;
    return true;
}

const dw_sql_lineage *dw_sql_trace(dw_sql *sql, dw_sql_lookup_fn *lookup, void *ctx, dw_error *err)
{
    if (!sql->query)
        return dw_fail(err, DW_E_INVALID, "only a query can be traced, and this is an expression");

    dw_auto(dw_arena) scratch = { 0 };
    sql_tracer t = { .sql = sql, .scratch = &scratch, .lookup = lookup, .ctx = ctx, .err = err };
    t.ctes = dw_arena_alloc(&scratch, sql->cte_count, sizeof *t.ctes);

    sql_shape shape = { 0 };
    dw_sql_lineage *lineage = dw_arena_alloc(&sql->arena, 1, sizeof *lineage);
    bool traced =
        sql_trace_query(&t, NULL, sql->query, &shape) && list_outputs(&t, shape, lineage) && list_uses(&t, lineage);
    return traced ? lineage : NULL;
}
