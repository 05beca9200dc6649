/* Fills a scope from a FROM clause, and notes the keys of its joins. */
#include "libdw/sql/tracer.h"

static sql_shape unexpanded(sql_tracer *t, const char *name, sql_value *value)
{
    sql_shape shape = { 0 };
    sql_add_column(t, &shape, (sql_column){ .value = value, .nickname = name });
    return shape;
}

/* Applies the (a, b) after an alias. From an unexpanded star on, nobody can say which column a name takes. */
static bool rename_columns(sql_tracer *t, sql_shape *shape, sql_names names, size_t offset)
{
    if (!names.count)
        return true;
    sql_shape renamed = { 0 };
    size_t used = 0;
    for (; used < names.count && used < shape->count && shape->items[used].name; used++)
        sql_add_column(t, &renamed, (sql_column){ names.items[used], shape->items[used].value });
    if (used < names.count && used == shape->count)
        return sql_fail(t->sql, offset, t->err, DW_E_INVALID, "%zu names are given for %zu columns", names.count,
                        shape->count);

    sql_shape rest = { shape->items + used, shape->count - used };
    sql_value *any = sql_whole_row(t, rest);
    for (size_t i = used; i < names.count; i++)
        sql_add_column(t, &renamed, (sql_column){ names.items[i], any });
    for (size_t i = 0; i < rest.count; i++)
        sql_add_column(t, &renamed, rest.items[i]);
    *shape = renamed;
    return true;
}

static bool trace_relation(sql_tracer *t, const sql_from *from, sql_shape *shape)
{
    dw_sql_table known = { 0 };
    if (t->lookup && t->lookup(t->ctx, &from->relation, &known))
        *shape = sql_table_shape(t, &known, from->relation.name);
    else if (from->cte)
        return sql_trace_cte(t, from->cte, shape) &&
               rename_columns(t, shape, from->cte->columns, from->cte->span.start);
    else
        *shape = unexpanded(t, from->relation.name, sql_new_computed(t));
    return true;
}

/* The names of a function's columns: those written, then those it has of itself. None if we know of neither. */
static sql_names function_columns(sql_tracer *t, const sql_from *from)
{
    const sql_table_function *function = t->sql->dialect->table_functions;
    while (function->name && !dw_equal_fold(function->name, from->call->text))
        function++;

    sql_names names = { 0 };
    for (size_t i = 0; i < from->declared.count; i++)
        SQL_APPEND(t->scratch, names, from->declared.items[i]);
    if (function->name && !function->columns)
        SQL_APPEND(t->scratch, names, from->alias ? from->alias : function->name);
    for (const char *const *name = function->columns; name && *name; name++)
        SQL_APPEND(t->scratch, names, *name);
    if (function->name && from->ordinality)
        SQL_APPEND(t->scratch, names, "ordinality");

    if (from->columns.count >= names.count)
        return from->columns;
    for (size_t i = 0; i < from->columns.count; i++)
        names.items[i] = from->columns.items[i];
    return names;
}

/* Every column is computed from every argument. */
static bool trace_function(sql_tracer *t, sql_scope *scope, const sql_from *from, sql_shape *shape)
{
    sql_value *arguments = sql_trace_expr(t, scope, from->call);
    if (!arguments)
        return false;
    sql_names names = function_columns(t, from);
    if (!names.count)
        *shape = unexpanded(t, from->call->text, arguments);
    /* The alias of a function with one column names that column too. */
    const char *nickname = names.count == 1 ? from->alias : NULL;
    for (size_t i = 0; i < names.count; i++)
        sql_add_column(t, shape, (sql_column){ names.items[i], arguments, nickname });
    return true;
}

/* An alias on joins in parentheses makes one source of them, and hides those inside. */
static bool trace_aliased_joins(sql_tracer *t, sql_scope *scope, const sql_from *from, sql_shape *shape)
{
    sql_scope inner = { .outer = scope };
    if (!sql_trace_from(t, &inner, from->joins))
        return false;
    *shape = inner.columns;
    return true;
}

static bool trace_shape(sql_tracer *t, sql_scope *scope, const sql_from *from, sql_shape *shape)
{
    bool traced = false;
    switch (from->kind) {
    case SQL_FROM_FUNCTION:
        return trace_function(t, scope, from, shape);
    case SQL_FROM_RELATION:
        traced = trace_relation(t, from, shape);
        break;
    case SQL_FROM_QUERY:
        traced = sql_trace_query(t, from->lateral ? scope : scope->outer, from->query, shape);
        break;
    case SQL_FROM_JOINS:
        traced = trace_aliased_joins(t, scope, from, shape);
        break;
    }
    return traced && rename_columns(t, shape, from->columns, from->span.start);
}

static bool add_item(sql_tracer *t, sql_scope *scope, const sql_join *join)
{
    const sql_from *from = join->item;
    if (from->kind == SQL_FROM_JOINS && !from->alias)
        return sql_trace_from(t, scope, from->joins);

    sql_source source = { .name = from->alias, .is_product = join->kind == SQL_COMMA || join->kind == SQL_CROSS };
    if (!from->alias) {
        source.name = from->relation.name;
        source.schema = from->relation.schema;
    }
    if (!trace_shape(t, scope, from, &source.shape))
        return false;
    for (size_t i = 0; i < source.shape.count; i++) {
        sql_column column = source.shape.items[i];
        column.source = scope->sources.count;
        sql_add_column(t, &scope->columns, column);
    }
    SQL_APPEND(t->scratch, scope->sources, source);
    return sql_within_budget(t);
}

/* USING and NATURAL */

/* The two sides of a join are the last columns of the scope: those from `left`, and those from `right`. */
typedef struct sides {
    sql_scope *scope;
    size_t left, right;
} sides;

static sql_shape left_side(const sides *s)
{
    return (sql_shape){ s->scope->columns.items + s->left, s->right - s->left };
}

static sql_shape right_side(const sides *s)
{
    return (sql_shape){ s->scope->columns.items + s->right, s->scope->columns.count - s->right };
}

static void remove_column(sql_shape *shape, sql_column *column)
{
    shape->count--;
    memmove(column, column + 1, (size_t)(shape->items + shape->count - column) * sizeof *column);
}

static void insert_column(sql_tracer *t, sql_shape *shape, size_t position, sql_column column)
{
    sql_add_column(t, shape, column);
    memmove(shape->items + position + 1, shape->items + position, (shape->count - 1 - position) * sizeof column);
    shape->items[position] = column;
}

/* Replaces the column `name` of each side with one that comes from both. `rank` is its place among the keys. */
static bool merge_key(sql_tracer *t, sides *s, const sql_join *join, const char *name, size_t rank)
{
    sql_column merged = { name, sql_new_copy(t), .source = s->scope->sources.count - 1 };
    if (!sql_add_input(t, merged.value, sql_resolve_in(t, left_side(s), name, join->span.start)) ||
        !sql_add_input(t, merged.value, sql_resolve_in(t, right_side(s), name, join->span.start)))
        return false;
    sql_note_join_key(t, merged.value, join->kind);

    sql_shape *columns = &s->scope->columns;
    sql_column *left = sql_find_named(t, left_side(s), name), *right = sql_find_named(t, right_side(s), name);
    size_t position = s->left + rank;
    if (right)
        remove_column(columns, right);
    if (left) {
        merged.name = left->name;
        merged.source = left->source;
        if (!sql_has(t->sql->dialect, SQL_USING_GOES_FIRST))
            position = (size_t)(left - columns->items);
        remove_column(columns, left);
        s->right--;
    }
    insert_column(t, columns, DW_MIN(position, s->right), merged);
    s->right++;
    return true;
}

/* The keys of a natural join, as far as the columns of its sides are known. */
static bool find_shared_names(sql_tracer *t, const sides *s, sql_names *names)
{
    sql_shape left = left_side(s);
    for (size_t i = 0; i < left.count; i++) {
        if (left.items[i].name && sql_find_named(t, right_side(s), left.items[i].name))
            SQL_APPEND(t->scratch, *names, left.items[i].name);
        if (!sql_within_budget(t))
            return false;
    }
    return true;
}

static bool trace_join_condition(sql_tracer *t, sides *s, const sql_join *join)
{
    sql_names keys = join->using;
    if (join->natural && !find_shared_names(t, s, &keys))
        return false;
    for (size_t i = 0; i < keys.count; i++)
        if (!merge_key(t, s, join, keys.items[i], i))
            return false;

    s->scope->first_column = s->left;
    bool traced = sql_trace_condition(t, s->scope, join->on, join);
    s->scope->first_column = 0;
    return traced;
}

bool sql_trace_from(sql_tracer *t, sql_scope *scope, sql_joins joins)
{
    if (!sql_trace_deeper(t))
        return false;
    sides s = { scope, .left = scope->columns.count };
    for (size_t i = 0; i < joins.count; i++) {
        const sql_join *join = &joins.items[i];
        s.right = scope->columns.count;
        if (join->kind == SQL_COMMA && sql_has(t->sql->dialect, SQL_TIGHT_JOINS))
            s.left = s.right;
        if (!add_item(t, scope, join) || !trace_join_condition(t, &s, join))
            return false;
    }
    t->depth--;
    return true;
}
