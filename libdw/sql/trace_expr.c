/* The value of an expression, and the uses that a condition makes of columns. */
#include "libdw/sql/tracer.h"

static const char *const join_names[] = {
    [SQL_COMMA] = "cross", [SQL_CROSS] = "cross", [SQL_INNER] = "inner",
    [SQL_LEFT] = "left",   [SQL_RIGHT] = "right", [SQL_FULL] = "full",
};

static bool add_named_window(sql_tracer *t, sql_scope *scope, sql_value *value, const sql_expr *window)
{
    const sql_column *named = sql_find_named(t, scope->windows, window->text);
    if (!named)
        return sql_fail(t->sql, window->span.start, t->err, DW_E_NOT_FOUND, "unknown window %s", window->text);
    return sql_add_input(t, value, named->value) && sql_within_budget(t);
}

/* Adds to `value` what one node reads, apart from its operands. */
static bool add_reads(sql_tracer *t, sql_scope *scope, sql_value *value, const sql_expr *node)
{
    sql_shape rows = { 0 };
    switch (node->kind) {
    case SQL_COLUMN:
        return sql_add_input(t, value, sql_resolve_column(t, scope, node));
    case SQL_STAR: {
        const sql_shape *row = sql_resolve_star(t, scope, node);
        return row && sql_add_input(t, value, sql_whole_row(t, *row));
    }
    case SQL_WINDOW:
        return !node->text || add_named_window(t, scope, value, node);
    case SQL_SUBQUERY:
        return sql_trace_query(t, scope, node->query, &rows) && sql_add_input(t, value, sql_whole_row(t, rows));
    case SQL_EXISTS: /* what it selects does not matter, but its conditions are uses */
        return sql_trace_query(t, scope, node->query, &rows);
    default:
        return true;
    }
}

sql_value *sql_trace_expr(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    expr = sql_unwrap(expr);
    if (expr->kind == SQL_COLUMN)
        return sql_resolve_column(t, scope, expr);
    sql_value *value = sql_new_computed(t);
    for (const sql_expr *node = expr; node; node = sql_walk(expr, node))
        if (!add_reads(t, scope, value, node))
            return NULL;
    return value;
}

void sql_note_use(sql_tracer *t, sql_value *value, dw_sql_use use)
{
    SQL_APPEND(t->scratch, t->uses, ((sql_pending_use){ value, use }));
}

void sql_note_join_key(sql_tracer *t, sql_value *value, sql_join_kind kind)
{
    sql_note_use(t, value, (dw_sql_use){ .role = DW_SQL_JOIN_KEY, .join = join_names[kind] });
}

static bool is_literal(const sql_expr *expr)
{
    sql_expr_kind kind = sql_unwrap(expr)->kind;
    return kind == SQL_LITERAL || kind == SQL_NUMBER;
}

/* Of a test that compares one thing with nothing but literals: that thing. Otherwise NULL. */
static const sql_expr *compared_with_literals(const sql_expr *test)
{
    if ((test->kind != SQL_EQUAL && test->kind != SQL_UNEQUAL) || test->first == test->last)
        return NULL;
    if (is_literal(test->first) && test->first->next == test->last)
        return test->last;
    for (const sql_expr *operand = test->first->next; operand; operand = operand->next)
        if (!is_literal(operand))
            return NULL;
    return test->first;
}

static bool trace_literal_test(sql_tracer *t, sql_scope *scope, const sql_expr *test, const sql_expr *subject,
                               bool negated)
{
    sql_value *value = sql_trace_expr(t, scope, subject);
    if (!value)
        return false;
    sql_names literals = { 0 };
    for (const sql_expr *operand = test->first; operand; operand = operand->next)
        if (operand != subject)
            SQL_APPEND(&t->sql->arena, literals, sql_unwrap(operand)->text);
    dw_sql_use use = { .role = DW_SQL_FILTER, .literals = literals.items, .literal_count = literals.count };
    use.negated = negated != (test->kind == SQL_UNEQUAL);
    sql_note_use(t, value, use);
    return true;
}

/* A test joins if it reads two sources: in an ON, or as the `a.id = b.id` that goes with `from a, b`. */
static bool trace_test(sql_tracer *t, sql_scope *scope, const sql_expr *test, const sql_join *join, bool negated)
{
    scope->lowest_read = SIZE_MAX;
    scope->highest_read = 0;
    sql_value *value = sql_trace_expr(t, scope, test);
    if (!value)
        return false;

    bool spans_sources = scope->lowest_read < scope->highest_read;
    bool spans_product = spans_sources && scope->sources.items[scope->highest_read].is_product;
    if (join && spans_sources)
        sql_note_join_key(t, value, join->kind);
    else if (spans_product && test->kind == SQL_EQUAL && !negated)
        sql_note_join_key(t, value, SQL_INNER);
    else
        sql_note_use(t, value, (dw_sql_use){ .role = DW_SQL_FILTER });
    return true;
}

static bool trace_logic(sql_tracer *t, sql_scope *scope, const sql_expr *expr, const sql_join *join, bool negated)
{
    if (expr->kind == SQL_AND || expr->kind == SQL_OR || expr->kind == SQL_NOT || expr->kind == SQL_PARENS) {
        if (!sql_trace_deeper(t))
            return false;
        for (const sql_expr *operand = expr->first; operand; operand = operand->next)
            if (!trace_logic(t, scope, operand, join, negated != (expr->kind == SQL_NOT)))
                return false;
        t->depth--;
        return true;
    }
    const sql_expr *subject = compared_with_literals(expr);
    return subject ? trace_literal_test(t, scope, expr, subject, negated) : trace_test(t, scope, expr, join, negated);
}

bool sql_trace_condition(sql_tracer *t, sql_scope *scope, const sql_expr *condition, const sql_join *join)
{
    return !condition || trace_logic(t, scope, condition, join, false);
}
