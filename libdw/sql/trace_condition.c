/* The uses that a condition makes of columns. */
#include "libdw/sql/tracer.h"

static const struct {
    const char *name;
    bool preserves_left, preserves_right;
} join_kinds[] = {
    [SQL_COMMA] = { "cross" },
    [SQL_CROSS] = { "cross" },
    [SQL_INNER] = { "inner" },
    [SQL_LEFT] = { "left", true },
    [SQL_RIGHT] = { "right", false, true },
    [SQL_FULL] = { "full", true, true },
    [SQL_SEMI] = { "semi" },
    [SQL_ANTI] = { "anti", true },
};

static const sql_reads no_reads = { SIZE_MAX, 0 };

static void note(sql_tracer *t, sql_pending_use pending)
{
    t->effort += DW_VECTOR_OVERHEAD * sizeof pending;
    DW_PUSH(t->scratch, t->uses, pending);
}

bool sql_note_use(sql_tracer *t, sql_value *value, dw_sql_role role)
{
    if (value)
        note(t, (sql_pending_use){ value, .use.role = role });
    return value != NULL;
}

static dw_sql_use join_key(const sql_join *join, bool on_left, bool on_right)
{
    bool preserved =
        (!on_left || join_kinds[join->kind].preserves_left) && (!on_right || join_kinds[join->kind].preserves_right);
    return (dw_sql_use){ .role = DW_SQL_JOIN_KEY,
                         .join = join->asof ? "asof" : join_kinds[join->kind].name,
                         .preserved = preserved };
}

void sql_note_join_keys(sql_tracer *t, const sql_join *join, sql_value *left, sql_value *right)
{
    note(t, (sql_pending_use){ left, right, join_key(join, true, false) });
    note(t, (sql_pending_use){ right, left, join_key(join, false, true) });
}

/* Tests against literals */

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
    dw_sql_use use = { .role = DW_SQL_FILTER, .negated = negated != (test->kind == SQL_UNEQUAL) };
    size_t room = sql_operand_count(test);
    const char **literals = dw_arena_alloc(&t->sql->arena, room, sizeof *literals);
    t->effort += room * sizeof *literals;
    for (const sql_expr *operand = test->first; operand; operand = operand->next)
        if (operand != subject)
            literals[use.literal_count++] = sql_unwrap(operand)->name->text;
    use.literals = literals;
    note(t, (sql_pending_use){ value, .use = use });
    return true;
}

/* Other tests */

/* An operand of a test, and the sources that it reads. */
typedef struct side {
    const sql_expr *expr;
    sql_value *value;
    sql_reads reads;
} side;

typedef struct test {
    DW_VECTOR(side) sides;
    sql_reads reads;
    bool equates; /* it has two sides, and holds where they are equal */
} test;

static bool add_side(sql_tracer *t, sql_scope *scope, test *into, const sql_expr *expr)
{
    sql_reads before = scope->reads;
    scope->reads = no_reads;
    side added = { expr, sql_trace_expr(t, scope, expr), no_reads };
    added.reads = scope->reads;
    scope->reads = before;
    into->reads =
        (sql_reads){ DW_MIN(into->reads.lowest, added.reads.lowest), DW_MAX(into->reads.highest, added.reads.highest) };
    t->effort += DW_VECTOR_OVERHEAD * sizeof added;
    DW_PUSH(t->scratch, into->sides, added);
    return added.value != NULL;
}

static void note_keys(sql_tracer *t, const test *keys, const sql_joining *joining)
{
    for (size_t i = 0; i < keys->sides.count; i++) {
        const side *s = &keys->sides.items[i];
        dw_sql_use use = join_key(joining->join, s->reads.lowest < joining->right, s->reads.highest >= joining->right);
        note(t, (sql_pending_use){ s->value, keys->equates ? keys->sides.items[1 - i].value : NULL, use });
    }
}

/* The `a.id = b.id` that goes with `from a, b`. With (+) on one side, the other is preserved. */
static void note_product_keys(sql_tracer *t, const test *keys)
{
    const side *a = &keys->sides.items[0], *b = &keys->sides.items[1];
    bool is_outer = a->expr->kind == SQL_OPTIONAL || b->expr->kind == SQL_OPTIONAL,
         swaps = a->expr->kind == SQL_OPTIONAL;
    sql_note_join_keys(t, &(sql_join){ .kind = is_outer ? SQL_LEFT : SQL_INNER }, (swaps ? b : a)->value,
                       (swaps ? a : b)->value);
}

/* A test joins if it reads two sources. */
static void note_test(sql_tracer *t, const sql_scope *scope, const test *traced, const sql_joining *joining)
{
    bool spans_sources = traced->reads.lowest < traced->reads.highest;
    if (joining && spans_sources) {
        note_keys(t, traced, joining);
    } else if (spans_sources && traced->equates && scope->sources.items[traced->reads.highest].is_product) {
        note_product_keys(t, traced);
    } else {
        for (size_t i = 0; i < traced->sides.count; i++)
            sql_note_use(t, traced->sides.items[i].value, DW_SQL_FILTER);
    }
}

static bool trace_equality(sql_tracer *t, sql_scope *scope, const sql_expr *a, const sql_expr *b,
                           const sql_joining *joining)
{
    /* (a, b) = (c, d) is two equalities. */
    bool pairs_up = a->kind == SQL_ROW && b->kind == SQL_ROW && sql_operand_count(a) == sql_operand_count(b);
    for (a = pairs_up ? a->first : a, b = pairs_up ? b->first : b; a && b; a = pairs_up ? a->next : NULL, b = b->next) {
        test traced = { .reads = no_reads, .equates = true };
        if (!add_side(t, scope, &traced, a) || !add_side(t, scope, &traced, b))
            return false;
        note_test(t, scope, &traced, joining);
    }
    return true;
}

/* Whether its operands can be traced one by one, as they must be to tell which side of a join each is on. */
static bool is_divisible(const sql_expr *expr)
{
    static const bool divisible[] = {
        [SQL_PARENS] = true, [SQL_CAST] = true, [SQL_ROW] = true,          [SQL_EQUAL] = true,     [SQL_UNEQUAL] = true,
        [SQL_LIKE] = true,   [SQL_CALL] = true, [SQL_NOT_DISTINCT] = true, [SQL_OPERATION] = true,
    };
    return expr->first && expr->kind < DW_COUNT(divisible) && divisible[expr->kind] &&
           (expr->kind != SQL_CALL || !sql_default_position(expr));
}

static bool trace_test(sql_tracer *t, sql_scope *scope, const sql_expr *expr, const sql_joining *joining, bool negated)
{
    bool is_equality =
        expr->kind == (negated ? SQL_UNEQUAL : SQL_EQUAL) || (expr->kind == SQL_NOT_DISTINCT && !negated);
    if (is_equality && expr->first->next && expr->first->next == expr->last)
        return trace_equality(t, scope, expr->first, expr->last, joining);

    test traced = { .reads = no_reads };
    for (const sql_expr *part = expr; part; t->effort++) {
        bool splits = joining && is_divisible(part);
        if (!splits && !add_side(t, scope, &traced, part))
            return false;
        part = splits ? part->first : sql_walk_past(expr, part);
    }
    note_test(t, scope, &traced, joining);
    return true;
}

static bool trace_logic(sql_tracer *t, sql_scope *scope, const sql_expr *expr, const sql_joining *joining, bool negated)
{
    if (expr->kind == SQL_AND || expr->kind == SQL_OR || expr->kind == SQL_NOT || expr->kind == SQL_PARENS) {
        if (!sql_trace_deeper(t))
            return false;
        for (const sql_expr *operand = expr->first; operand; operand = operand->next)
            if (!trace_logic(t, scope, operand, joining, negated != (expr->kind == SQL_NOT)))
                return false;
        t->depth--;
        return true;
    }
    const sql_expr *subject = compared_with_literals(expr);
    return subject ? trace_literal_test(t, scope, expr, subject, negated)
                   : trace_test(t, scope, expr, joining, negated);
}

bool sql_trace_condition(sql_tracer *t, sql_scope *scope, const sql_expr *condition, const sql_joining *joining)
{
    scope->in_condition = true;
    bool traced = !condition || trace_logic(t, scope, condition, joining, false);
    scope->in_condition = false;
    return traced;
}
