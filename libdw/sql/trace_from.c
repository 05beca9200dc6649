/* Fills a scope from a FROM clause, and notes the keys of its joins. */
#include "libdw/sql/tracer.h"

static sql_shape *trace_relation(sql_tracer *t, sql_source *source)
{
    const sql_from *from = source->from;
    const sql_table *table = sql_look_up(t, from);
    if (table)
        return table->shape;
    source->is_cte = from->cte != NULL;
    if (from->cte)
        return sql_trace_cte(t, from->cte);
    return sql_unexpanded(t, from->path.items[from->path.count - 1].name, sql_new_computed(t));
}

/* An alias on joins in parentheses makes one source of them, and hides those inside. */
static sql_shape *trace_aliased_joins(sql_tracer *t, sql_scope *scope, const sql_from *from)
{
    sql_scope inner = sql_new_scope(t, scope);
    return sql_trace_from(t, &inner, from->joins) ? sql_without(t, inner.columns, NULL, &from->span) : NULL;
}

static sql_shape *trace_shape(sql_tracer *t, sql_scope *scope, sql_source *source)
{
    const sql_from *from = source->from;
    switch (from->kind) {
    case SQL_FROM_RELATION:
        return trace_relation(t, source);
    case SQL_FROM_QUERY:
        return sql_trace_query(t, from->lateral || sql_traces(t, SQL_IMPLICIT_LATERAL) ? scope : scope->outer,
                               from->query);
    case SQL_FROM_JOINS:
        return trace_aliased_joins(t, scope, from);
    default:
        return sql_trace_reshaping(t, scope, from);
    }
}

/* The columns of a scope are those of its first source until there is a second, so most are never copied. */
static void add_columns(sql_tracer *t, sql_scope *scope, sql_shape *added)
{
    if (!scope->sources.count) {
        scope->columns = added;
        return;
    }
    if (scope->sources.count == 1) {
        const sql_shape *first = scope->columns;
        scope->columns = sql_new_shape(t);
        scope->columns->fallback = first->fallback;
        sql_reserve_columns(t, scope->columns, first->count + added->count);
        for (size_t i = 0; i < first->count; i++)
            sql_add_column(t, scope->columns, first->items[i]);
    }
    sql_reserve_columns(t, scope->columns, added->count);
    for (size_t i = 0; i < added->count; i++) {
        sql_column column = added->items[i];
        column.source = (uint32_t)scope->sources.count;
        sql_add_column(t, scope->columns, column);
    }
    sql_add_fallback(t, scope->columns, added->fallback);
}

bool sql_add_source(sql_tracer *t, sql_scope *scope, const sql_from *from, bool is_product)
{
    if (from->kind == SQL_FROM_JOINS && !from->alias)
        return sql_trace_from(t, scope, from->joins);

    sql_source source = { from, .is_product = is_product };
    source.shape = from->call ? sql_trace_function(t, scope, from)
                              : sql_rename_columns(t, trace_shape(t, scope, &source), from->columns);
    if (!source.shape)
        return false;
    source.name = sql_source_name(from);
    add_columns(t, scope, source.shape);
    if (source.name)
        sql_add_column(t, &scope->source_names, (sql_column){ source.name, .source = (uint32_t)scope->sources.count });
    t->effort += DW_VECTOR_OVERHEAD * sizeof source;
    DW_PUSH(t->scratch, scope->sources, source);
    return sql_within_budget(t);
}

/* USING and NATURAL */

/* The two sides of a join are the last columns of the scope: those from `left`, and those from `right`. */
typedef struct sides {
    sql_scope *scope;
    size_t left, right;
    sql_joining joining;
} sides;

static sql_column *find_on_left(sql_tracer *t, const sides *s, const sql_name *name)
{
    sql_column *column = sql_find_from(t, s->scope->columns, name, s->left);
    return column && column < s->scope->columns->items + s->right ? column : NULL;
}

/* A side of one source has only that source to fall back on, whatever else the scope holds. */
static sql_value *resolve_on_side(sql_tracer *t, const sides *s, bool on_left, const sql_mention *key)
{
    const sql_scope *scope = s->scope;
    size_t first = on_left ? 0 : s->joining.right, end = on_left ? s->joining.right : scope->sources.count;
    if (end == first + 1 && scope->sources.items[first].shape != scope->columns) {
        sql_shape *shape = scope->sources.items[first].shape;
        return sql_resolve_in(t, shape, 0, shape->count, key);
    }
    return sql_resolve_in(t, scope->columns, on_left ? s->left : s->right, on_left ? s->right : scope->columns->count,
                          key);
}

/* Puts the merged keys in place of the columns of those names on both sides, in one pass. */
static void merge_keys(sql_tracer *t, sides *s, sql_shape *keys)
{
    sql_shape *old = s->scope->columns, *merged = sql_new_shape(t);
    bool keys_go_first = sql_traces(t, SQL_USING_GOES_FIRST);
    merged->fallback = old->fallback;
    sql_reserve_columns(t, merged, old->count + keys->count);
    for (size_t i = 0; i < s->left; i++)
        sql_add_column(t, merged, old->items[i]);
    for (size_t i = 0; i < keys->count; i++)
        if (keys_go_first || !find_on_left(t, s, keys->items[i].name))
            sql_add_column(t, merged, keys->items[i]);

    size_t right = merged->count;
    for (size_t i = s->left; i < old->count; i++) {
        const sql_column *column = &old->items[i], *key = column->name ? sql_find(t, keys, column->name) : NULL;
        if (!key || (!keys_go_first && i < s->right))
            sql_add_column(t, merged, key ? *key : *column);
        if (i < s->right)
            right = merged->count;
    }
    s->scope->columns = merged;
    s->right = right;
}

static bool add_key(sql_tracer *t, sides *s, sql_shape *keys, sql_column key, sql_value *right)
{
    if (!key.value || !right)
        return false;
    const sql_join *join = s->joining.join;
    sql_note_join_keys(t, join, key.value, right);
    key.value = sql_carried_from(t, key.value, SQL_COPIES);
    if (join->kind != SQL_SEMI && join->kind != SQL_ANTI)
        sql_add_input(t, key.value, right);
    sql_add_column(t, keys, key);
    return sql_within_budget(t);
}

static bool add_using_key(sql_tracer *t, sides *s, sql_shape *keys, const sql_mention *mention)
{
    const sql_column *left = find_on_left(t, s, mention->name);
    sql_column key = { left ? left->name : mention->name, resolve_on_side(t, s, true, mention),
                       .source = left ? left->source : 0 };
    return add_key(t, s, keys, key, key.value ? resolve_on_side(t, s, false, mention) : NULL);
}

/* Where a side's columns are not known, any of them and any of the other side's may be a key. */
static bool add_natural_keys(sql_tracer *t, sides *s, sql_shape *keys)
{
    sql_shape *columns = s->scope->columns;
    const dw_span *span = &s->joining.join->span;
    for (size_t i = s->left; i < s->right; i++, t->effort++) {
        sql_column key = columns->items[i];
        const sql_column *right = key.name ? sql_find_from(t, columns, key.name, s->right) : NULL;
        if (!right || sql_find(t, keys, key.name))
            continue;
        key.value = sql_read(t, key.value, span);
        if (!add_key(t, s, keys, key, sql_read(t, right->value, span)))
            return false;
    }
    if (sql_find_from(t, columns, NULL, s->left)) {
        sql_shape left = { columns->items + s->left, s->right - s->left };
        sql_shape right = { columns->items + s->right, columns->count - s->right };
        sql_note_join_keys(t, s->joining.join, sql_row(t, &left, span), sql_row(t, &right, span));
    }
    return true;
}

static bool trace_join_condition(sql_tracer *t, sides *s)
{
    const sql_join *join = s->joining.join;
    s->scope->first_column = s->left;
    bool traced = sql_trace_condition(t, s->scope, join->match_condition, &s->joining) &&
                  sql_trace_condition(t, s->scope, join->on, &s->joining);
    s->scope->first_column = 0;
    if (!traced || (!join->natural && !join->using.count))
        return traced;

    sql_shape *keys = sql_new_shape(t);
    if (join->natural && !add_natural_keys(t, s, keys))
        return false;
    for (size_t i = 0; i < join->using.count; i++)
        if (!add_using_key(t, s, keys, &join->using.items[i]))
            return false;
    merge_keys(t, s, keys);
    return true;
}

bool sql_trace_from(sql_tracer *t, sql_scope *scope, sql_joins joins)
{
    if (!sql_trace_deeper(t))
        return false;
    sides s = { scope, .left = scope->columns->count };
    dw_each(join, joins) {
        sql_fallback left_fallback = scope->columns->fallback;
        s.right = scope->columns->count;
        s.joining = (sql_joining){ join, scope->sources.count };
        if (join->kind == SQL_COMMA && sql_traces(t, SQL_TIGHT_JOINS))
            s.left = s.right;
        if (!sql_add_source(t, scope, join->item, join->kind == SQL_COMMA || join->kind == SQL_CROSS) ||
            !trace_join_condition(t, &s))
            return false;
        /* Nothing of the right side comes out of these. */
        if (join->kind == SQL_SEMI || join->kind == SQL_ANTI) {
            scope->columns->count = s.right;
            scope->columns->fallback = left_fallback;
            sql_forget_index(scope->columns);
        }
    }
    t->depth--;
    return true;
}
