/* PIVOT, UNPIVOT and MATCH_RECOGNIZE. */
#include "libdw/sql/parser.h"

static sql_from *new_reshaped(sql_parser *p, const sql_from *input, sql_reshaping **reshaping)
{
    sql_from *from = sql_new_from(p);
    from->reshaping = *reshaping = dw_arena_alloc(p->arena, 1, sizeof **reshaping);
    from->span = input->span;
    (*reshaping)->input = input;
    return from;
}

/* A value or a column, or a row of them. Its alias may be a string or a number. */
static bool parse_member(sql_parser *p, sql_items *members)
{
    const sql_token *first = p->token;
    /* `a 'label'` is no typed literal. */
    bool is_labelled = sql_at_typed_literal(p) && !sql_token_is_any(first, DW_LIST("date", "datetime", "time",
                                                                                   "timestamp", "numeric", "interval"));
    sql_item member = { .expr = is_labelled ? sql_parse_named(p) : sql_parse_arithmetic(p) };
    if (!member.expr)
        return false;
    const sql_token *label = p->token + sql_at(p, "as");
    if (label->kind == TOKEN_STRING || label->kind == TOKEN_NUMBER) {
        member.name = label->name;
        p->token = label + 1;
    } else if (!sql_parse_alias(p, &member.name)) {
        return false;
    }
    member.span = sql_span_from(p, first);
    DW_PUSH(p->arena, *members, member);
    return true;
}

static bool parse_members(sql_parser *p, sql_items *members)
{
    do {
        if (!parse_member(p, members))
            return false;
    } while (sql_accept_comma(p));
    return true;
}

/* PIVOT */

static bool parse_axis_values(sql_parser *p, sql_axis *axis)
{
    if (sql_opens_subquery(p, p->token))
        return (axis->chooser = sql_parse_subquery_term(p, SQL_SUBQUERY, p->token)) != NULL;
    if (sql_token_is_name(p->token))
        return sql_parse_name(p, "an enum") != NULL;
    if (!sql_expect(p, "("))
        return false;
    if (!sql_accept(p, "any"))
        return parse_members(p, &axis->values) && sql_expect(p, ")");
    sql_expr *order = sql_node(p, SQL_OPERATION, NULL, p->token);
    axis->chooser = order;
    return (!sql_accept(p, "order by") || sql_parse_sort_keys(p, order)) && sql_expect(p, ")");
}

static bool parse_axis(sql_parser *p, sql_reshaping *pivot)
{
    sql_axis axis = { .key = sql_parse_arithmetic(p) };
    if (!axis.key || (sql_accept(p, "in") && !parse_axis_values(p, &axis)))
        return false;
    DW_PUSH(p->arena, pivot->axes, axis);
    return true;
}

static bool parse_pivot_groups(sql_parser *p, sql_reshaping *pivot)
{
    return !sql_accept(p, "group by") || sql_parse_list(p, sql_parse_expr, &pivot->keys);
}

sql_from *sql_parse_pivot(sql_parser *p, const sql_from *input)
{
    sql_reshaping *pivot = NULL;
    sql_from *from = new_reshaped(p, input, &pivot);
    from->kind = SQL_FROM_PIVOT;
    p->token += 2;
    if (!parse_members(p, &pivot->measures) || !sql_expect(p, "for"))
        return NULL;
    do {
        if (!parse_axis(p, pivot))
            return NULL;
    } while (sql_token_is_name(p->token) && !sql_at(p, "default on null"));
    if (sql_accept(p, "default on null") && !sql_parse_expr(p))
        return NULL;
    return parse_pivot_groups(p, pivot) && sql_expect(p, ")") ? from : NULL;
}

/* UNPIVOT */

sql_from *sql_parse_unpivot(sql_parser *p, const sql_from *input)
{
    sql_reshaping *unpivot = NULL;
    sql_from *from = new_reshaped(p, input, &unpivot);
    from->kind = SQL_FROM_UNPIVOT;
    p->token++;
    unpivot->keeps_rows = !sql_accept(p, "exclude nulls") && sql_accept(p, "include nulls");
    bool parsed =
        sql_expect(p, "(") &&
        (sql_at(p, "(") ? sql_parse_column_list(p, &unpivot->names) : sql_parse_mention(p, &unpivot->names)) &&
        sql_expect(p, "for") && (unpivot->key_name = sql_parse_name(p, "the name of a column")) &&
        sql_expect(p, "in (") && parse_members(p, &unpivot->measures) && sql_expect(p, ") )");
    return parsed ? from : NULL;
}

/* The same two, as queries */

static bool parse_pivot_clauses(sql_parser *p, sql_reshaping *pivot)
{
    for (bool more = sql_accept(p, "on"); more; more = sql_accept_comma(p))
        if (!parse_axis(p, pivot))
            return false;
    return (!sql_accept(p, "using") || parse_members(p, &pivot->measures)) && parse_pivot_groups(p, pivot);
}

static bool parse_unpivot_clauses(sql_parser *p, sql_reshaping *unpivot)
{
    if (!sql_expect(p, "on") || !parse_members(p, &unpivot->measures))
        return false;
    if (!sql_accept(p, "into name")) {
        unpivot->key_name = sql_word(p, "name");
        DW_PUSH(p->arena, unpivot->names, (sql_mention){ sql_word(p, "value"), p->token[-1].span });
        return true;
    }
    unpivot->key_name = sql_parse_name(p, "the name of a column");
    if (!unpivot->key_name || !(sql_accept(p, "values") || sql_expect(p, "value")))
        return false;
    do {
        if (!sql_parse_mention(p, &unpivot->names))
            return false;
    } while (sql_accept_comma(p));
    return true;
}

sql_query *sql_parse_pivot_statement(sql_parser *p)
{
    const sql_token *first = p->token++;
    const sql_from *input = sql_parse_table(p);
    if (!input)
        return NULL;
    sql_reshaping *reshaping = NULL;
    sql_from *from = new_reshaped(p, input, &reshaping);
    from->kind = *first->key == 'p' ? SQL_FROM_PIVOT : SQL_FROM_UNPIVOT;
    if (!(from->kind == SQL_FROM_PIVOT ? parse_pivot_clauses(p, reshaping) : parse_unpivot_clauses(p, reshaping)))
        return NULL;
    from->span = sql_span_from(p, first);
    return sql_select_all(p, from);
}

/* MATCH_RECOGNIZE */

static bool parse_measures(sql_parser *p, sql_reshaping *match)
{
    do {
        if (sql_token_is_name(p->token + (p->token->kind != TOKEN_END)))
            sql_accept_any(p, DW_LIST("running", "final"));
        const sql_token *first = p->token;
        sql_item measure = { .expr = sql_parse_expr(p) };
        if (!measure.expr || !sql_parse_alias(p, &measure.name))
            return false;
        measure.span = sql_span_from(p, first);
        DW_PUSH(p->arena, match->measures, measure);
    } while (sql_accept(p, ","));
    return true;
}

sql_from *sql_parse_match(sql_parser *p, const sql_from *input)
{
    sql_reshaping *match = NULL;
    sql_from *from = new_reshaped(p, input, &match);
    from->kind = SQL_FROM_MATCH;
    p->token += 2;
    if ((sql_accept(p, "partition by") && !sql_parse_list(p, sql_parse_expr, &match->keys)) ||
        (sql_accept(p, "order by") && !sql_parse_list(p, sql_parse_sort_key, &match->conditions)) ||
        (sql_accept(p, "measures") && !parse_measures(p, match)))
        return NULL;
    match->keeps_rows = sql_accept(p, "all rows per match");
    /* AFTER MATCH SKIP, PATTERN and SUBSET speak only of variables. */
    while (!sql_accept(p, "define"))
        if (!sql_skip_inert(p))
            return NULL;
    do {
        if (!sql_parse_name(p, "a pattern variable") || !sql_expect(p, "as") ||
            !sql_parse_into(p, sql_parse_expr, &match->conditions))
            return NULL;
    } while (sql_accept(p, ","));
    if (sql_accept(p, "options") && !sql_skip_inert(p))
        return NULL;
    return sql_expect(p, ")") ? from : NULL;
}
