/* Recognises the defaults that hide a null: after one, bad data looks like a plausible value. */
#include "libdw/sql/tracer.h"

/* A fallback to another column, or to NULL, makes nothing up. */
static bool is_default(const sql_expr *expr)
{
    expr = sql_unwrap(expr);
    while (expr->kind == SQL_FIELD)
        expr = sql_unwrap(expr->first);
    return expr->kind != SQL_COLUMN && expr->kind != SQL_POSITION && expr->kind != SQL_NULL;
}

/* coalesce(a, coalesce(b, c)) is no more a default than coalesce(a, b, c). */
static bool supplies_default(const sql_expr *expr)
{
    const sql_expr *inner = sql_unwrap(expr);
    bool coalesces = inner->kind == SQL_CALL && inner->name->traits & WORD_COALESCES;
    return coalesces ? sql_default_position(inner) > 0 : is_default(expr);
}

size_t sql_default_position(const sql_expr *call)
{
    const sql_name *name = call->name;
    if (name->traits & WORD_COALESCES) {
        size_t position = 0, last = 0;
        for (const sql_expr *argument = call->first; argument; argument = argument->next, position++)
            if (position && supplies_default(argument))
                last = position;
        return last;
    }
    if (sql_is_called(name, "nvl2"))
        return sql_operand_count(call) == 3 && is_default(call->last);
    if (sql_is_called(name, "decode"))
        for (const sql_expr *match = call->first ? call->first->next : NULL; match && match->next;
             match = match->next->next)
            if (match->kind == SQL_NULL && is_default(match->next))
                return 1;
    return sql_is_called(name, "zeroifnull");
}

/* CASE */

static bool reads(sql_tracer *t, const sql_expr *expr, const sql_name *name)
{
    for (const sql_expr *node = expr; node; node = sql_walk(expr, node), t->effort++)
        if (node->kind == SQL_COLUMN && sql_same(node->name, name))
            return true;
    return false;
}

/* The names of the columns that a CASE does more with than test for null. */
static sql_shape *worked_on(sql_tracer *t, const sql_expr *expr)
{
    sql_shape *names = sql_new_shape(t);
    for (const sql_expr *node = expr; node; t->effort++) {
        if (node->kind == SQL_COLUMN && !sql_find(t, names, node->name))
            sql_add_column(t, names, (sql_column){ node->name });
        bool is_null_test = node->kind == SQL_IS_NULL || node->kind == SQL_IS_NOT_NULL;
        node = is_null_test ? sql_walk_past(expr, node) : sql_walk(expr, node);
    }
    return names;
}

typedef struct masking {
    sql_tracer *t;
    sql_scope *scope;
    const sql_expr *whole;
    sql_value *value;
    sql_shape *worked_on; /* NULL until it is needed */
} masking;

static bool mask(const masking *m, const sql_expr *column)
{
    sql_value *masked = sql_computed_from(m->t, sql_resolve_path(m->t, m->scope, column));
    if (masked)
        masked->effect = SQL_MASKS;
    return sql_add_input(m->t, m->value, masked);
}

/* A column that is only tested makes a flag, which hides nothing. */
static bool mask_tested(masking *m, const sql_expr *test)
{
    if (!m->worked_on)
        m->worked_on = worked_on(m->t, m->whole);
    for (const sql_expr *node = test; node; node = sql_walk(test, node))
        if (node->kind == SQL_COLUMN && sql_find(m->t, m->worked_on, node->name) && !mask(m, node))
            return false;
    return sql_within_budget(m->t);
}

/* Goes through the tests that AND, OR and NOT combine. `wanted` is the kind that sends a null to a default. */
static bool mask_null_tests(masking *m, const sql_expr *test, sql_expr_kind wanted)
{
    if (test->kind == wanted)
        return mask_tested(m, test);
    if (test->kind == SQL_NOT)
        wanted = wanted == SQL_IS_NULL ? SQL_IS_NOT_NULL : SQL_IS_NULL;
    else if (test->kind != SQL_AND && test->kind != SQL_OR && test->kind != SQL_PARENS)
        return true;
    if (!sql_trace_deeper(m->t))
        return false;
    for (const sql_expr *operand = test->first; operand; operand = operand->next)
        if (!mask_null_tests(m, operand, wanted))
            return false;
    m->t->depth--;
    return true;
}

bool sql_add_case_masks(sql_tracer *t, sql_scope *scope, const sql_expr *expr, sql_value *value)
{
    masking m = { t, scope, expr, value };
    bool has_default = sql_operand_count(expr) % 2 && is_default(expr->last);
    for (const sql_expr *test = expr->first; test && test->next; test = test->next->next) {
        const sql_expr *result = sql_unwrap(test->next);
        if ((is_default(result) && !mask_null_tests(&m, test, SQL_IS_NULL)) ||
            (has_default && !mask_null_tests(&m, test, SQL_IS_NOT_NULL)))
            return false;
        /* In `case when x > 0 then x else 0 end`, a null fails the test. */
        bool is_guarded =
            has_default && result->kind == SQL_COLUMN && test->kind != SQL_IS_NULL && reads(t, test, result->name);
        if (is_guarded && !mask(&m, result))
            return false;
    }
    return true;
}
