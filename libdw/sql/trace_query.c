/* The shape of a query: SELECT, VALUES, set operations and CTEs. */
#include "libdw/sql/tracer.h"

static bool trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte, sql_shape *shape);

static void note_group_key(sql_tracer *t, sql_value *value)
{
    sql_note_use(t, value, (dw_sql_use){ .role = DW_SQL_GROUP_KEY });
}

/* SELECT */

static bool trace_windows(sql_tracer *t, sql_scope *scope, const sql_select *select)
{
    for (size_t i = 0; i < select->windows.count; i++) {
        const sql_item *window = &select->windows.items[i];
        sql_value *value = sql_trace_expr(t, scope, window->expr);
        if (!value)
            return false;
        sql_add_column(t, &scope->windows, (sql_column){ window->name, value });
    }
    return true;
}

static bool expand_star(sql_tracer *t, sql_scope *scope, const sql_expr *star)
{
    const sql_shape *shape = sql_resolve_star(t, scope, star);
    for (size_t i = 0; shape && i < shape->count; i++) {
        sql_column column = shape->items[i];
        column.source = 0;
        sql_add_column(t, &scope->outputs, column);
    }
    return shape != NULL;
}

static bool trace_item(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    if (item->expr->kind == SQL_STAR)
        return expand_star(t, scope, item->expr);
    sql_column column = { item->name, sql_trace_expr(t, scope, item->expr) };
    if (!column.value)
        return false;

    const sql_expr *inner = sql_unwrap(item->expr);
    if (!column.name && inner->kind == SQL_COLUMN)
        column.name = inner->text;
    if (!column.name) {
        column.name = dw_arena_format(&t->sql->arena, "_col_%zu", scope->outputs.count);
        column.nickname = inner->kind == SQL_CALL ? inner->text : NULL;
    }
    sql_add_column(t, &scope->outputs, column);
    return true;
}

static bool is_ordinal(const sql_expr *key)
{
    return key->kind == SQL_NUMBER && !key->text[strspn(key->text, "0123456789")];
}

static sql_value *output_at(sql_tracer *t, const sql_scope *scope, const sql_expr *ordinal)
{
    unsigned long position = strtoul(ordinal->text, NULL, 10);
    for (size_t i = 0; position && i < scope->outputs.count; i++, t->effort++) {
        const sql_column *output = &scope->outputs.items[i];
        /* There is no counting past an unexpanded star, and a use of one names no column. */
        if (i + 1 == position || !output->name)
            return output->value;
    }
    return sql_fail(t->sql, ordinal->span.start, t->err, DW_E_INVALID, "the select list has no column %s",
                    ordinal->text);
}

/* A key is a position in the select list, an alias or an expression. Only in GROUP BY does a column hide an alias. */
static sql_value *trace_key(sql_tracer *t, sql_scope *scope, const sql_expr *key, bool alias_wins)
{
    if (!sql_within_budget(t))
        return NULL;
    if (is_ordinal(key))
        return output_at(t, scope, key);
    bool is_bare_name = key->kind == SQL_COLUMN && !key->table;
    const sql_column *output = alias_wins && is_bare_name ? sql_find_named(t, scope->outputs, key->text) : NULL;
    return output ? output->value : sql_trace_expr(t, scope, key);
}

/* Gives one value for all the keys. */
static sql_value *trace_keys(sql_tracer *t, sql_scope *scope, sql_exprs keys, bool alias_wins)
{
    sql_value *all = sql_new_computed(t);
    for (size_t i = 0; i < keys.count; i++)
        if (!sql_add_input(t, all, trace_key(t, scope, keys.items[i], alias_wins)))
            return NULL;
    return all;
}

static bool trace_group_keys(sql_tracer *t, sql_scope *scope, sql_exprs keys, bool alias_wins)
{
    if (!keys.count)
        return true;
    sql_value *all = trace_keys(t, scope, keys, alias_wins);
    if (all)
        note_group_key(t, all);
    return all != NULL;
}

static bool trace_select(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_shape *shape)
{
    const sql_select *select = query->select;
    sql_scope scope = { .outer = outer };
    if (!sql_trace_from(t, &scope, select->from) || !trace_windows(t, &scope, select))
        return false;

    scope.sees_aliases = sql_has(t->sql->dialect, SQL_LATERAL_ALIASES);
    for (size_t i = 0; i < select->items.count; i++)
        if (!trace_item(t, &scope, &select->items.items[i]))
            return false;
    *shape = scope.outputs;

    scope.sees_aliases = sql_has(t->sql->dialect, SQL_FILTER_ALIASES);
    if (!sql_trace_condition(t, &scope, select->where, NULL) || !sql_trace_condition(t, &scope, select->having, NULL))
        return false;

    scope.sees_aliases = true;
    if (!sql_trace_condition(t, &scope, select->qualify, NULL) ||
        !trace_group_keys(t, &scope, select->group_by, false) ||
        !trace_group_keys(t, &scope, select->distinct_on, true))
        return false;
    if (select->distinct)
        note_group_key(t, sql_whole_row(t, scope.outputs));
    /* Sorting is no use of a column, but the column has to exist. */
    return !query->order_by.count || trace_keys(t, &scope, query->order_by, true);
}

/* VALUES */

static bool trace_values(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_shape *shape)
{
    for (const sql_expr *cell = query->rows.items[0]->first; cell; cell = cell->next) {
        const char *name = dw_arena_format(&t->sql->arena, "column%zu", shape->count + 1);
        sql_add_column(t, shape, (sql_column){ name, sql_new_copy(t) });
    }
    sql_scope scope = { .outer = outer };
    for (size_t i = 0; i < query->rows.count; i++) {
        const sql_expr *row = query->rows.items[i], *cell = row->first;
        size_t width = 0;
        for (; cell && width < shape->count; cell = cell->next, width++)
            if (!sql_add_input(t, shape->items[width].value, sql_trace_expr(t, &scope, cell)))
                return false;
        if (cell || width < shape->count)
            return sql_fail(t->sql, row->span.start, t->err, DW_E_INVALID, "this row is not as wide as the first");
    }
    return true;
}

/* Set operations */

/* Stars in the same places are taken to hold the same columns. */
static bool line_up(sql_shape a, sql_shape b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!a.items[i].name != !b.items[i].name)
            return false;
    return a.count == b.count;
}

static bool has_star(sql_shape shape)
{
    for (size_t i = 0; i < shape.count; i++)
        if (!shape.items[i].name)
            return true;
    return false;
}

static bool merge_branch(sql_tracer *t, sql_shape shape, sql_shape branch, size_t offset)
{
    if (line_up(shape, branch)) {
        for (size_t i = 0; i < shape.count; i++)
            sql_add_input(t, shape.items[i].value, branch.items[i].value);
        return true;
    }
    if (!has_star(shape) && !has_star(branch))
        return sql_fail(t->sql, offset, t->err, DW_E_INVALID, "this branch has %zu columns, but the first has %zu",
                        branch.count, shape.count);

    /* Past a star the positions are lost, so each column may come from any that is left. */
    size_t known = 0;
    for (; known < shape.count && known < branch.count && shape.items[known].name && branch.items[known].name; known++)
        sql_add_input(t, shape.items[known].value, branch.items[known].value);
    sql_value *any = sql_new_computed(t);
    for (size_t i = known; i < branch.count; i++)
        sql_add_input(t, any, branch.items[i].value);
    for (size_t i = known; i < shape.count; i++)
        sql_add_input(t, shape.items[i].value, any);
    return true;
}

/* If it is the body of `cte`, that becomes readable after the first branch, which is how it can recur. */
static bool trace_set_operation(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte,
                                sql_shape *shape)
{
    if (query->branches.count == 1)
        return trace_query(t, outer, query->branches.items[0].query, cte, shape);

    /* An operator compares the rows of every branch up to its own. */
    size_t compared = query->branches.count;
    while (compared && !query->branches.items[compared - 1].compares_rows)
        compared--;

    for (size_t i = 0; i < query->branches.count; i++) {
        const sql_query *operand = query->branches.items[i].query;
        sql_shape branch = { 0 };
        if (!sql_trace_query(t, outer, operand, &branch))
            return false;
        for (size_t j = 0; i == 0 && j < branch.count; j++)
            sql_add_column(t, shape, (sql_column){ branch.items[j].name, sql_new_copy(t), branch.items[j].nickname });
        if (!merge_branch(t, *shape, branch, operand->span.start))
            return false;
        if (i < compared)
            note_group_key(t, sql_whole_row(t, branch));
        if (cte)
            *cte = (sql_cte_trace){ CTE_READABLE, .shape = *shape };
    }
    return true;
}

static bool trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte, sql_shape *shape)
{
    if (!sql_trace_deeper(t))
        return false;
    for (size_t i = 0; i < query->ctes.count; i++)
        t->ctes[query->ctes.items[i]->number].outer = outer;

    bool traced = false;
    *shape = (sql_shape){ 0 };
    switch (query->kind) {
    case SQL_SELECT:
        traced = trace_select(t, outer, query, shape);
        break;
    case SQL_VALUES:
        traced = trace_values(t, outer, query, shape);
        break;
    case SQL_SET_OPERATION:
        traced = trace_set_operation(t, outer, query, cte, shape);
        break;
    }
    t->depth--;
    return traced;
}

bool sql_trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_shape *shape)
{
    return trace_query(t, outer, query, NULL, shape);
}

/* A CTE is traced when it is first read, so one that nothing reads makes no uses and no errors. */
bool sql_trace_cte(sql_tracer *t, const sql_cte *cte, sql_shape *shape)
{
    sql_cte_trace *trace = &t->ctes[cte->number];
    if (trace->state == CTE_STARTED)
        return sql_fail(t->sql, cte->span.start, t->err, DW_E_INVALID, "%s reads itself before it has any rows",
                        cte->name);
    if (trace->state == CTE_UNREAD) {
        trace->state = CTE_STARTED;
        if (!trace_query(t, trace->outer, cte->query, trace, shape))
            return false;
        *trace = (sql_cte_trace){ CTE_READABLE, .shape = *shape };
    }
    *shape = trace->shape;
    return true;
}
