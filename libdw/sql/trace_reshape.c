/* The columns that come out of PIVOT, UNPIVOT and MATCH_RECOGNIZE. */
#include "libdw/sql/tracer.h"

typedef struct reshaper {
    sql_tracer *t;
    sql_scope scope; /* of the input */
    const sql_from *from;
    const sql_reshaping *how;
    sql_shape *consumed; /* the columns of the input that do not come out as they are */
} reshaper;

/* The part of a dotted name that is the column: the first that is no table. */
static const sql_name *column_of(reshaper *r, sql_mentions path)
{
    size_t used = 1;
    while (used < path.count && sql_find_source(r->t, &r->scope, (sql_mentions){ path.items, used }))
        used++;
    return path.items[used - 1].name;
}

static sql_value *consume(reshaper *r, const sql_expr *expr)
{
    for (const sql_expr *node = expr; node; node = sql_walk(expr, node), r->t->effort++)
        if (node->kind == SQL_COLUMN)
            sql_add_column(r->t, r->consumed, (sql_column){ column_of(r, node->path) });
    return sql_trace_expr(r->t, &r->scope, expr);
}

static sql_shape *unconsumed(reshaper *r)
{
    return sql_without(r->t, r->scope.columns, r->consumed, &r->from->span);
}

static const char *written(const reshaper *r, const sql_expr *expr)
{
    return sql_make_name(r->t, "%.*s", (int)(expr->span.end - expr->span.start), r->t->sql->text + expr->span.start)
        ->text;
}

/* The GROUP BY or PARTITION BY, as columns. */
static sql_shape *trace_keys(reshaper *r)
{
    sql_shape *shape = sql_new_shape(r->t);
    for (size_t i = 0; i < r->how->keys.count; i++) {
        const sql_expr *key = r->how->keys.items[i];
        sql_column column = { sql_implied_name(key), sql_trace_expr(r->t, &r->scope, key) };
        if (!sql_note_use(r->t, column.value, DW_SQL_GROUP_KEY))
            return NULL;
        if (column.name)
            sql_add_column(r->t, shape, column);
    }
    return shape;
}

/* PIVOT */

static const char *value_text(const reshaper *r, const sql_expr *value)
{
    const sql_expr *inner = sql_unwrap(value);
    bool is_plain = inner->kind == SQL_LITERAL || inner->kind == SQL_NUMBER || inner->kind == SQL_COLUMN;
    return is_plain && !sql_traces(r->t, SQL_PIVOT_KEEPS_QUOTES) ? inner->name->text : written(r, value);
}

static const sql_name *value_name(const reshaper *r, const sql_item *value)
{
    if (value->name)
        return value->name;
    if (value->expr->kind != SQL_ROW || !value->expr->first)
        return sql_make_name(r->t, "%s", value_text(r, value->expr));
    const sql_name *name = NULL;
    for (const sql_expr *part = value->expr->first; part && sql_within_budget(r->t); part = part->next)
        name = sql_make_name(r->t, "%s%s%s", name ? name->text : "", name ? "_" : "", value_text(r, part));
    return name ? name : sql_make_name(r->t, "row");
}

/* `measure` is NULL where rows are counted. */
static const sql_name *pivoted_name(const reshaper *r, const sql_name *value, const sql_item *measure)
{
    const char *alias = measure && measure->name ? measure->name->text : NULL;
    bool is_alone = !measure || r->how->measures.count == 1;
    if (sql_traces(r->t, SQL_PIVOT_PREFIXES)) {
        bool needs_underscore = alias || (*value->text >= '0' && *value->text <= '9');
        return sql_make_name(r->t, "%s%s%s", alias ? alias : "", needs_underscore ? "_" : "", value->text);
    }
    if (is_alone && (!alias || sql_traces(r->t, SQL_PIVOT_BARE_VALUES)))
        return value;
    return sql_make_name(r->t, "%s_%s", value->text, alias ? alias : written(r, measure->expr));
}

/* Adds a name for each value, after `prefix` unless that is NULL. */
static void add_value_names(const reshaper *r, const sql_name *prefix, sql_items values, sql_shape *names)
{
    for (size_t i = 0; i < values.count && sql_within_budget(r->t); i++) {
        const sql_name *name = value_name(r, &values.items[i]);
        if (prefix)
            name = sql_make_name(r->t, "%s_%s", prefix->text, name->text);
        sql_add_column(r->t, names, (sql_column){ name });
    }
}

/* Every way to take one value of each axis, as names. None if the data decides them. */
static sql_shape *combinations(const reshaper *r)
{
    sql_shape *names = NULL;
    dw_each(axis, r->how->axes) {
        sql_shape *longer = sql_new_shape(r->t);
        if (!names)
            add_value_names(r, NULL, axis->values, longer);
        for (size_t i = 0; names && i < names->count; i++)
            add_value_names(r, names->items[i].name, axis->values, longer);
        names = longer;
    }
    return names;
}

/* One for each aggregate, computed from it and from the keys. Without any, rows are counted. */
static sql_shape *trace_cells(reshaper *r)
{
    sql_tracer *t = r->t;
    sql_value *keys = sql_new_computed(t);
    dw_each(axis, r->how->axes) {
        if (!sql_add_input(t, keys, consume(r, axis->key)) ||
            (axis->chooser && !sql_note_use(t, sql_trace_expr(t, &r->scope, axis->chooser), DW_SQL_FILTER)))
            return NULL;
    }
    sql_shape *cells = sql_new_shape(t);
    for (size_t i = 0; i < r->how->measures.count; i++) {
        sql_column cell = { r->how->measures.items[i].name,
                            sql_computed_from(t, consume(r, r->how->measures.items[i].expr)) };
        if (!cell.value)
            return NULL;
        sql_add_input(t, cell.value, keys);
        sql_add_column(t, cells, cell);
    }
    if (!cells->count)
        sql_add_column(t, cells, (sql_column){ .value = keys });
    return cells;
}

static sql_shape *trace_pivot(reshaper *r)
{
    sql_tracer *t = r->t;
    const sql_shape *cells = trace_cells(r);
    sql_shape *shape = !cells ? NULL : r->how->keys.count ? trace_keys(r) : unconsumed(r);
    if (!shape)
        return NULL;
    sql_note_use(t, sql_row(t, shape, &r->from->span), DW_SQL_GROUP_KEY);

    /* Dialects differ on the odd names, so any that is not listed is taken for a pivoted column. */
    sql_value *any_cell = sql_computed_from(t, sql_row(t, cells, &r->from->span));
    shape->fallback = (sql_fallback){ SQL_IN_ELEMENTS, any_cell };
    const sql_shape *values = combinations(r);
    if (!values || !values->count)
        sql_add_column(t, shape,
                       (sql_column){ .value = any_cell, .nickname = sql_make_name(t, "a PIVOT without a list") });
    for (size_t i = 0; values && i < values->count; i++) {
        for (size_t j = 0; j < cells->count && sql_within_budget(t); j++) {
            const sql_item *measure = r->how->measures.count ? &r->how->measures.items[j] : NULL;
            sql_add_column(t, shape,
                           (sql_column){ pivoted_name(r, values->items[i].name, measure), cells->items[j].value });
        }
    }
    return shape;
}

/* UNPIVOT */

/* Adds a column, a row of columns or all that a star covers to the values that come out. */
static bool unpivot_member(reshaper *r, const sql_expr *member, const sql_shape *values)
{
    sql_tracer *t = r->t;
    if (member->kind == SQL_EACH || member->kind == SQL_STAR) {
        sql_value *row = sql_trace_expr(t, &r->scope, member);
        for (size_t i = 0; row && i < row->fields->count; i++) {
            sql_add_column(t, r->consumed, row->fields->items[i]);
            sql_add_input(t, values->items[i % values->count].value, row->fields->items[i].value);
        }
        return row != NULL;
    }
    bool is_row = member->kind == SQL_ROW;
    size_t position = 0;
    for (const sql_expr *part = is_row ? member->first : member; part; part = is_row ? part->next : NULL)
        if (!sql_add_input(t, values->items[position++ % values->count].value, consume(r, part)))
            return false;
    return true;
}

static sql_shape *trace_unpivot(reshaper *r)
{
    sql_tracer *t = r->t;
    sql_shape *values = sql_new_shape(t);
    for (size_t i = 0; i < r->how->names.count; i++)
        sql_add_column(t, values, (sql_column){ r->how->names.items[i].name, sql_new_carrier(t, SQL_COPIES) });
    for (size_t i = 0; i < r->how->measures.count; i++)
        if (!unpivot_member(r, r->how->measures.items[i].expr, values))
            return NULL;
    if (!r->how->keeps_rows)
        sql_note_use(t, sql_row(t, values, &r->from->span), DW_SQL_FILTER);

    sql_shape *shape = unconsumed(r);
    sql_column key = { r->how->key_name, sql_new_computed(t) };
    bool key_goes_last = sql_traces(t, SQL_UNPIVOT_VALUES_FIRST);
    if (!key_goes_last)
        sql_add_column(t, shape, key);
    for (size_t i = 0; i < values->count; i++)
        sql_add_column(t, shape, values->items[i]);
    if (key_goes_last)
        sql_add_column(t, shape, key);
    return shape;
}

/* MATCH_RECOGNIZE */

static sql_shape *trace_match(reshaper *r)
{
    sql_tracer *t = r->t;
    r->scope.any_qualifier = true;
    sql_shape *shape = trace_keys(r);
    if (!shape)
        return NULL;
    if (r->how->keeps_rows)
        shape = unconsumed(r);
    r->scope.outputs = shape;
    dw_each(measure, r->how->measures) {
        sql_column column = { measure->name, sql_computed_from(t, sql_trace_expr(t, &r->scope, measure->expr)) };
        if (!column.value)
            return NULL;
        if (!column.name)
            column.name = sql_make_name(t, "_col_%zu", shape->count);
        sql_add_column(t, shape, column);
    }
    return sql_note_use(t, sql_trace_exprs(t, &r->scope, r->how->conditions), DW_SQL_FILTER) ? shape : NULL;
}

sql_shape *sql_trace_reshaping(sql_tracer *t, sql_scope *outer, const sql_from *from)
{
    reshaper r = { t, sql_new_scope(t, outer), from, from->reshaping, sql_new_shape(t) };
    if (!sql_trace_deeper(t) || !sql_add_source(t, &r.scope, r.how->input, false))
        return NULL;
    sql_shape *shape = from->kind == SQL_FROM_PIVOT     ? trace_pivot(&r)
                       : from->kind == SQL_FROM_UNPIVOT ? trace_unpivot(&r)
                                                        : trace_match(&r);
    t->depth--;
    return sql_within_budget(t) ? shape : NULL;
}
