/* The shape of a SELECT, and the uses that its clauses make. */
#include "libdw/sql/tracer.h"

/* The select list */

static bool trace_windows(sql_tracer *t, sql_scope *scope)
{
    sql_items windows = scope->select->windows;
    scope->windows = windows.count ? sql_new_shape(t) : NULL;
    for (size_t i = 0; i < windows.count; i++) {
        sql_column window = { windows.items[i].name, sql_trace_expr(t, scope, windows.items[i].expr) };
        if (!window.value)
            return false;
        sql_add_column(t, scope->windows, window);
    }
    return true;
}

static bool add_output(sql_tracer *t, sql_scope *scope, const sql_item *item, const sql_name *name)
{
    scope->saw_aggregate = false;
    sql_column column = { name, sql_trace_expr(t, scope, item->expr), .span = &item->span };
    if (!column.value)
        return false;
    column.aggregated = scope->saw_aggregate;
    if (!name) {
        const sql_expr *inner = sql_unwrap(item->expr);
        column.name = sql_make_name(t, "_col_%zu", scope->outputs->count);
        column.nickname = inner->kind == SQL_CALL   ? inner->name
                          : inner->kind == SQL_CASE ? sql_make_name(t, "case")
                                                    : NULL;
    }
    sql_add_column(t, scope->outputs, column);
    return true;
}

/* The alias can hold \0 for the name of each column. */
static const sql_name *name_for_each(sql_tracer *t, const sql_name *alias, const sql_name *column)
{
    const char *mark = alias ? strstr(alias->text, "\\0") : NULL;
    if (!mark)
        return alias ? alias : column;
    return sql_make_name(t, "%.*s%s%s", (int)(mark - alias->text), alias->text, column->text, mark + 2);
}

static bool repeat_for_each(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    sql_shape *chosen = sql_new_shape(t);
    if (!sql_expand_each(t, scope, item->each, chosen))
        return false;
    for (size_t i = 0; i < chosen->count; i++) {
        scope->each = &chosen->items[i];
        if (!scope->each->name)
            sql_add_column(t, scope->outputs, *scope->each);
        else if (!add_output(t, scope, item, name_for_each(t, item->name, scope->each->name)))
            return false;
    }
    scope->each = NULL;
    return true;
}

/* False if `shape` is NULL. */
static bool add_outputs(sql_tracer *t, sql_scope *scope, const sql_item *item, const sql_shape *shape)
{
    for (size_t i = 0; shape && i < shape->count; i++) {
        sql_column column = shape->items[i];
        column.span = &item->span;
        sql_add_column(t, scope->outputs, column);
    }
    if (shape && !item->names.count)
        sql_add_fallback(t, scope->outputs, shape->fallback);
    return shape && sql_within_budget(t);
}

static bool trace_generator(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    sql_from function = { SQL_FROM_FUNCTION, .call = item->expr, .columns = item->names };
    return add_outputs(t, scope, item, sql_trace_function(t, scope, &function));
}

static bool trace_renamed_star(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    sql_shape *shape = sql_new_shape(t);
    return sql_expand_star(t, scope, item->expr, shape) &&
           add_outputs(t, scope, item, sql_rename_columns(t, shape, item->names));
}

/* Of a struct it gives the fields, and of a list the elements. Which a table's column is, only later names can tell. */
static bool trace_unnest(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    if (!add_output(t, scope, item, item->name))
        return false;
    sql_value *value = scope->outputs->items[scope->outputs->count - 1].value;
    bool is_recursive = item->expr->first->next != NULL;
    if (value->fields && (is_recursive || value->inputs.items[0]->kind == SQL_VALUE_ROW)) {
        sql_shape *fields = sql_new_shape(t);
        sql_expand_fields(t, value, item->expr->name, fields);
        scope->outputs->count--;
        sql_forget_index(scope->outputs);
        return add_outputs(t, scope, item, fields);
    }
    if (!item->name || is_recursive)
        sql_add_fallback(t, scope->outputs, (sql_fallback){ SQL_IN_ELEMENTS, value });
    return true;
}

static bool trace_item(sql_tracer *t, sql_scope *scope, const sql_item *item)
{
    const sql_expr *expr = item->expr;
    if (expr->kind == SQL_STAR)
        return item->names.count ? trace_renamed_star(t, scope, item) : sql_expand_star(t, scope, expr, scope->outputs);
    if (item->each)
        return repeat_for_each(t, scope, item);
    bool is_generator = expr->kind == SQL_CALL && expr->name->traits & WORD_GENERATOR;
    if (item->names.count || (is_generator && !item->name && sql_traces(t, SQL_GENERATOR_COLUMNS)))
        return trace_generator(t, scope, item);
    if (is_generator && sql_is_called(expr->name, "unnest") && expr->first && sql_traces(t, SQL_UNNEST_SPREADS))
        return trace_unnest(t, scope, item);
    return add_output(t, scope, item, item->name ? item->name : sql_implied_name(expr));
}

/* `select * from cte`, which is most of what dbt projects write, can be the very shape of that CTE. */
static bool passes_cte_through(const sql_scope *scope)
{
    sql_items items = scope->select->items;
    return items.count == 1 && sql_is_plain_star(items.items[0].expr) && scope->sources.count == 1 &&
           scope->sources.items[0].is_cte;
}

static bool trace_items(sql_tracer *t, sql_scope *scope, bool may_share)
{
    sql_items items = scope->select->items;
    if (may_share && passes_cte_through(scope)) {
        scope->outputs = scope->columns;
        return true;
    }
    scope->outputs = sql_new_shape(t);
    bool starts_with_star = items.count && items.items[0].expr->kind == SQL_STAR;
    sql_reserve_columns(t, scope->outputs, items.count + (starts_with_star ? scope->columns->count : 0));
    scope->sees_aliases = sql_traces(t, SQL_LATERAL_ALIASES);
    for (size_t i = 0; i < items.count; i++)
        if (!trace_item(t, scope, &items.items[i]))
            return false;
    return true;
}

/* What comes out, after any EXCLUDE or AS VALUE. */
static sql_shape *final_shape(sql_tracer *t, sql_scope *scope, const sql_query *query)
{
    const sql_select *select = scope->select;
    sql_shape *shape = scope->outputs;
    if (select->exclude.count) {
        sql_shape *names = sql_new_shape(t);
        for (size_t i = 0; i < select->exclude.count; i++) {
            const sql_mention *name = &select->exclude.items[i]->path.items[select->exclude.items[i]->path.count - 1];
            if (!sql_resolve_in(t, shape, 0, shape->count, name))
                return NULL;
            sql_add_column(t, names, (sql_column){ name->name });
        }
        shape = sql_without(t, shape, names, &query->span);
    }
    if (!select->as_value || shape->count != 1 || !shape->items[0].name)
        return shape;
    sql_shape *fields = sql_new_shape(t);
    sql_expand_fields(t, shape->items[0].value, shape->items[0].name, fields);
    return fields;
}

/* Keys */

static bool is_ordinal(const sql_expr *key)
{
    return key->kind == SQL_NUMBER && !key->name->text[strspn(key->name->text, "0123456789")];
}

static sql_value *output_at(sql_tracer *t, const sql_scope *scope, const sql_expr *ordinal)
{
    sql_shape *outputs = scope->outputs;
    unsigned long position = strtoul(ordinal->name->text, NULL, 10);
    const sql_column *star = sql_find(t, outputs, NULL);
    size_t countable = star ? (size_t)(star - outputs->items) : outputs->count;
    if (position && position <= countable)
        return outputs->items[position - 1].value;
    /* There is no counting past an unexpanded star, so it may be any column from there on. */
    if (position && star)
        return sql_row(t, &(sql_shape){ outputs->items + countable, outputs->count - countable }, &ordinal->span);
    if (position && outputs->fallback.kind != SQL_NOWHERE)
        return sql_row(t, outputs, &ordinal->span);
    return sql_trace_fail(t, ordinal->span, DW_E_INVALID, "the select list has no column %s", ordinal->name->text);
}

/* A key is a position in the select list, an alias, an expression, or a set of keys. */
static sql_value *trace_key(sql_tracer *t, sql_scope *scope, const sql_expr *key, bool alias_wins)
{
    if (!sql_within_budget(t))
        return NULL;
    while (key->kind == SQL_PARENS)
        key = key->first;
    if (is_ordinal(key))
        return output_at(t, scope, key);
    if (sql_is_plain_star(key))
        return sql_row(t, scope->outputs, &key->span);
    if (key->kind == SQL_ROW) {
        sql_value *all = sql_new_computed(t);
        for (const sql_expr *member = key->first; member; member = member->next)
            if (!sql_add_input(t, all, trace_key(t, scope, member, alias_wins)))
                return NULL;
        return all;
    }
    bool is_bare_name = key->kind == SQL_COLUMN && key->path.count == 1;
    const sql_column *output = alias_wins && is_bare_name ? sql_find(t, scope->outputs, key->name) : NULL;
    if (!output)
        return sql_trace_expr(t, scope, key);
    sql_note_naming(t, output->value, key->path.items);
    return output->value;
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

static bool trace_grouping(sql_tracer *t, sql_scope *scope)
{
    const sql_select *select = scope->select;
    if (select->group_by.count &&
        !sql_note_use(t, trace_keys(t, scope, select->group_by, sql_traces(t, SQL_GROUP_ALIASES_WIN)),
                      DW_SQL_GROUP_KEY))
        return false;
    if (select->distinct_on.count &&
        !sql_note_use(t, trace_keys(t, scope, select->distinct_on, true), DW_SQL_GROUP_KEY))
        return false;
    if (!select->distinct && !select->group_by_all)
        return true;
    sql_value *keys = sql_new_computed(t);
    for (size_t i = 0; i < scope->outputs->count; i++)
        if (select->distinct || !scope->outputs->items[i].aggregated)
            sql_add_input(t, keys, scope->outputs->items[i].value);
    return sql_note_use(t, keys, DW_SQL_GROUP_KEY);
}

bool sql_trace_tail(sql_tracer *t, sql_scope *scope, const sql_query *query)
{
    if (query->limits.count && !sql_note_use(t, sql_trace_exprs(t, scope, query->limits), DW_SQL_FILTER))
        return false;
    if (!query->order_by.count)
        return true;
    /* Sorting alone is no use of a column, but the column has to exist. */
    sql_value *keys = trace_keys(t, scope, query->order_by, true);
    bool chooses_rows = query->limited || (query->select && query->select->distinct_on.count);
    return keys && (!chooses_rows || sql_note_use(t, keys, DW_SQL_FILTER));
}

sql_shape *sql_trace_select(sql_tracer *t, sql_scope *outer, const sql_query *query, bool may_share)
{
    const sql_select *select = query->select;
    sql_scope scope = sql_new_scope(t, outer);
    scope.select = select;
    may_share &= !select->group_by_all;
    if (!sql_trace_from(t, &scope, select->from) || !trace_windows(t, &scope) || !trace_items(t, &scope, may_share))
        return NULL;

    scope.sees_aliases = sql_traces(t, SQL_FILTER_ALIASES);
    const sql_expr *filters[] = { select->where, select->start_with, select->connect_by };
    for (size_t i = 0; i < DW_COUNT(filters); i++)
        if (!sql_trace_condition(t, &scope, filters[i], NULL))
            return NULL;

    scope.sees_aliases = sql_traces(t, SQL_HAVING_ALIASES);
    if (!sql_trace_condition(t, &scope, select->having, NULL))
        return NULL;
    scope.sees_aliases = true;
    bool traced = sql_trace_condition(t, &scope, select->qualify, NULL) && trace_grouping(t, &scope) &&
                  sql_trace_tail(t, &scope, query);
    return traced ? final_shape(t, &scope, query) : NULL;
}
