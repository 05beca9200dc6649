/* The value of an expression. */
#include "libdw/sql/tracer.h"

typedef sql_value *node_tracer(sql_tracer *t, sql_scope *scope, const sql_expr *node);

static node_tracer *tracer_for(const sql_expr *node);

/* Computed from whatever it reads. Chains of operators can be very long, so it walks them without recursion. */
static sql_value *trace_operands(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    sql_value *value = sql_new_computed(t);
    for (const sql_expr *node = expr->first; node; t->effort++) {
        if (!tracer_for(node)) {
            node = sql_walk(expr, node);
            continue;
        }
        if (!sql_add_input(t, value, sql_trace_expr(t, scope, node)))
            return NULL;
        node = sql_walk_past(expr, node);
    }
    return value;
}

/* An operand that only steers, such as a condition or an index, gives the result none of its fields. */
static bool add_operand(sql_tracer *t, sql_scope *scope, sql_value *value, const sql_expr *operand, bool carried)
{
    if (operand->kind == SQL_LITERAL || operand->kind == SQL_NUMBER || operand->kind == SQL_NULL)
        return true;
    sql_value *input = sql_trace_expr(t, scope, operand);
    bool is_opaque = !input || input->kind == SQL_VALUE_OPAQUE || value->kind == SQL_VALUE_OPAQUE;
    return sql_add_input(t, value, carried || is_opaque ? input : sql_computed_from(t, input));
}

static sql_value *trace_call(sql_tracer *t, sql_scope *scope, const sql_expr *call)
{
    unsigned traits = call->name->traits;
    bool carries_all = traits & (WORD_CARRIES_ALL | WORD_COALESCES);
    sql_value *value =
        carries_all || traits & WORD_CARRIES_FIRST ? sql_new_carrier(t, SQL_COMPUTES) : sql_new_computed(t);
    size_t masked_count = sql_default_position(call);
    sql_value *masked = masked_count ? sql_new_carrier(t, SQL_MASKS) : NULL;
    sql_add_input(t, value, masked);

    size_t position = 0;
    for (const sql_expr *operand = call->first; operand; operand = operand->next, position++)
        if (!add_operand(t, scope, position < masked_count ? masked : value, operand, carries_all || !position))
            return NULL;
    if (masked && masked->fields && value->kind == SQL_VALUE_CARRIER)
        value->fields = masked->fields;

    scope->saw_aggregate |= (traits & WORD_AGGREGATE) != 0;
    if (traits & WORD_GENERATOR)
        sql_note_use(t, value, DW_SQL_FILTER);
    return value;
}

static sql_value *trace_case(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    sql_value *value = sql_new_carrier(t, SQL_COMPUTES);
    size_t position = 0;
    for (const sql_expr *operand = expr->first; operand; operand = operand->next, position++)
        if (!add_operand(t, scope, value, operand, position % 2 || !operand->next))
            return NULL;
    return sql_add_case_masks(t, scope, expr, value) ? value : NULL;
}

/* An array and its elements have the same fields. */
static sql_value *trace_elements(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    sql_value *value = sql_new_carrier(t, SQL_COMPUTES);
    for (const sql_expr *operand = expr->first; operand; operand = operand->next)
        if (!add_operand(t, scope, value, operand, expr->kind == SQL_ARRAY || operand == expr->first))
            return NULL;
    return value;
}

static sql_value *trace_field(sql_tracer *t, sql_scope *scope, const sql_expr *field)
{
    sql_value *value = sql_pick(t, sql_trace_expr(t, scope, field->first), field->name);
    if (value && value->kind != SQL_VALUE_OPAQUE) {
        sql_mention *mention = dw_arena_alloc(t->scratch, 1, sizeof *mention);
        *mention = (sql_mention){ field->name, field->span };
        sql_note_naming(t, value, mention);
    }
    return value;
}

static sql_value *trace_struct(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    sql_shape *fields = sql_new_shape(t);
    for (const sql_expr *operand = expr->first; operand; operand = operand->next) {
        if (operand->kind == SQL_STAR) {
            if (!sql_expand_star(t, scope, operand, fields))
                return NULL;
            continue;
        }
        sql_column field = { operand->label ? operand->label : sql_implied_name(operand),
                             sql_trace_expr(t, scope, operand) };
        if (!field.value)
            return NULL;
        if (!field.name)
            field.name = sql_make_name(t, "_field_%zu", fields->count + 1);
        sql_add_column(t, fields, field);
    }
    return sql_row(t, fields, &expr->span);
}

static sql_value *trace_star(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    if (expr->kind == SQL_EACH && scope->each)
        return scope->each->value;
    sql_shape *shape = sql_new_shape(t);
    bool expanded = (expr->kind == SQL_EACH ? sql_expand_each : sql_expand_star)(t, scope, expr, shape);
    return expanded ? sql_row(t, shape, &expr->span) : NULL;
}

static sql_value *trace_position(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    unsigned long position = strtoul(expr->name->text, NULL, 10);
    const sql_source *source = expr->path.count ? sql_find_source(t, scope, expr->path) : NULL;
    const sql_shape *shape = source ? source->shape : scope->columns;
    for (size_t i = 0; i < shape->count; i++, t->effort++) {
        const sql_column *column = &shape->items[i];
        if (!column->name)
            return sql_computed_from(t, sql_read(t, column->value, &expr->span));
        if (i + 1 == position)
            return sql_read(t, column->value, &expr->span);
    }
    return sql_new_computed(t); /* a parameter after all */
}

static sql_value *trace_window(sql_tracer *t, sql_scope *scope, const sql_expr *window)
{
    scope->saw_aggregate = true;
    if (!window->name)
        return trace_operands(t, scope, window);
    const sql_column *named = sql_find(t, scope->windows, window->name);
    if (!named)
        return sql_trace_fail(t, window->span, DW_E_NOT_FOUND, "unknown window %s", window->name->text);
    sql_value *value = sql_computed_from(t, named->value);
    return sql_add_input(t, value, trace_operands(t, scope, window)) ? value : NULL;
}

static sql_value *trace_subquery(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    const sql_shape *rows = sql_trace_query(t, scope, expr->query);
    if (!rows)
        return NULL;
    /* What EXISTS selects does not matter, but its conditions are uses. */
    if (expr->kind == SQL_EXISTS)
        return sql_new_computed(t);
    const sql_query *first = expr->query;
    while (first->branches.count)
        first = first->branches.items[0].query;
    bool is_struct = first->select && (first->select->as_struct || first->select->as_value);
    bool is_scalar = rows->count == 1 && rows->items[0].name && !is_struct;
    return sql_carried_from(t, is_scalar ? rows->items[0].value : sql_row(t, rows, &expr->span), SQL_COMPUTES);
}

/* NULL for a node that is just computed from its operands. */
static node_tracer *tracer_for(const sql_expr *node)
{
    static node_tracer *const tracers[] = {
        [SQL_COLUMN] = sql_resolve_path, [SQL_POSITION] = trace_position, [SQL_STAR] = trace_star,
        [SQL_EACH] = trace_star,         [SQL_FIELD] = trace_field,       [SQL_SUBSCRIPT] = trace_elements,
        [SQL_ARRAY] = trace_elements,    [SQL_STRUCT] = trace_struct,     [SQL_CASE] = trace_case,
        [SQL_CALL] = trace_call,         [SQL_WINDOW] = trace_window,     [SQL_SUBQUERY] = trace_subquery,
        [SQL_EXISTS] = trace_subquery,
    };
    return node->kind < DW_COUNT(tracers) ? tracers[node->kind] : NULL;
}

/* A cast can give the fields of a struct new names, so it then leaves them behind. */
static sql_value *cast(sql_tracer *t, sql_value *input, const sql_name *type)
{
    sql_value *value = sql_carried_from(t, input, SQL_COPIES);
    if (!value)
        return NULL;
    value->type = type;
    if (value->fields) {
        value->kind = SQL_VALUE_OPAQUE;
        value->fields = NULL;
    }
    return value;
}

sql_value *sql_trace_expr(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    while (expr->kind == SQL_PARENS)
        expr = expr->first;
    const sql_name *type = expr->kind == SQL_CAST ? expr->name : NULL;
    expr = sql_unwrap(expr);

    if (!sql_trace_deeper(t))
        return NULL;
    node_tracer *trace = tracer_for(expr);
    sql_value *value = (trace ? trace : trace_operands)(t, scope, expr);
    t->depth--;
    return type ? cast(t, value, type) : value;
}

sql_value *sql_trace_exprs(sql_tracer *t, sql_scope *scope, sql_exprs exprs)
{
    sql_value *all = sql_new_computed(t);
    for (size_t i = 0; i < exprs.count; i++)
        if (!sql_add_input(t, all, sql_trace_expr(t, scope, exprs.items[i])))
            return NULL;
    return all;
}
