/* Calls: their arguments, what follows an aggregate, and windows. */
#include "libdw/sql/parser.h"

sql_expr *sql_parse_sort_key(sql_parser *p)
{
    sql_expr *key = sql_parse_expr(p);
    if (key) {
        sql_accept_any(p, DW_LIST("asc", "desc"));
        sql_accept_any(p, DW_LIST("nulls first", "nulls last"));
    }
    return key;
}

static bool parse_order_by(sql_parser *p, sql_expr *parent)
{
    if (!sql_accept(p, "order by"))
        return true;
    do {
        if (!sql_adopt(parent, sql_parse_sort_key(p)))
            return false;
    } while (sql_accept(p, ","));
    return true;
}

/* Windows */

static const char *const frame_units[] = { "rows", "range", "groups", NULL };

static bool parse_frame_bound(sql_parser *p, sql_expr *window)
{
    if (sql_accept(p, "current row"))
        return true;
    if (!sql_accept(p, "unbounded") && !sql_adopt(window, sql_parse_arithmetic(p)))
        return false;
    return sql_accept_any(p, DW_LIST("preceding", "following")) || sql_unexpected(p, "PRECEDING or FOLLOWING");
}

static bool parse_frame(sql_parser *p, sql_expr *window)
{
    if (!sql_accept_any(p, frame_units))
        return true;
    if (sql_accept(p, "between") && !(parse_frame_bound(p, window) && sql_expect(p, "and")))
        return false;
    if (!parse_frame_bound(p, window))
        return false;
    sql_accept_any(p, DW_LIST("exclude current row", "exclude group", "exclude ties", "exclude no others"));
    return true;
}

sql_expr *sql_parse_window(sql_parser *p)
{
    sql_expr *window = sql_node(p, SQL_WINDOW, NULL, p->token);
    if (!sql_accept(p, "(")) {
        window->text = sql_parse_name(p, "a window");
        return window->text ? sql_finish(p, window) : NULL;
    }
    if (sql_token_is_name(p->token) && !sql_at(p, "partition by") && !sql_token_is_any(p->token, frame_units))
        window->text = p->token++->text;
    if (sql_accept(p, "partition by") && !sql_parse_operands(p, window))
        return NULL;
    return parse_order_by(p, window) && parse_frame(p, window) && sql_expect(p, ")") ? sql_finish(p, window) : NULL;
}

/* Arguments */

static bool parse_plain_arguments(sql_parser *p, sql_expr *call)
{
    if (sql_at(p, ")") || sql_accept(p, "*"))
        return true;
    sql_accept_any(p, DW_LIST("distinct", "all"));
    do {
        sql_accept(p, "variadic");
        bool is_named = sql_token_is_name(p->token) && sql_token_is_any(p->token + 1, DW_LIST("=>", ":="));
        if (is_named)
            p->token += 2;
        if (!sql_parse_operand(p, call))
            return false;
    } while (sql_accept(p, ","));
    return parse_order_by(p, call);
}

/* substring(a from 1 for 2) */
static bool parse_worded_arguments(sql_parser *p, sql_expr *call)
{
    do {
        if (!sql_parse_operand(p, call))
            return false;
    } while (sql_accept_any(p, DW_LIST(",", "from", "for", "placing")));
    return true;
}

/* extract(year from a), where `year` is no column. */
static bool parse_extract_arguments(sql_parser *p, sql_expr *call)
{
    if (p->token->kind == TOKEN_STRING)
        p->token++;
    else if (!sql_parse_label(p, "a part of a date"))
        return false;
    return sql_expect(p, "from") && sql_parse_operand(p, call);
}

/* position(a in b) */
static bool parse_position_arguments(sql_parser *p, sql_expr *call)
{
    return sql_adopt(call, sql_parse_arithmetic(p)) && (sql_accept(p, ",") || sql_expect(p, "in")) &&
           sql_parse_operands(p, call);
}

/* trim(leading 'x' from a), or trim(from a) */
static bool parse_trim_arguments(sql_parser *p, sql_expr *call)
{
    sql_accept_any(p, DW_LIST("both", "leading", "trailing"));
    sql_accept(p, "from");
    return parse_worded_arguments(p, call);
}

/* Functions with a syntax of their own. */
static const struct {
    const char *name;
    bool (*parse)(sql_parser *p, sql_expr *call);
} special_arguments[] = {
    { "extract", parse_extract_arguments },   { "overlay", parse_worded_arguments },
    { "position", parse_position_arguments }, { "substring", parse_worded_arguments },
    { "trim", parse_trim_arguments },
};

static bool parse_arguments(sql_parser *p, sql_expr *call, const sql_token *first)
{
    /* any(select ...) and array(select ...) share their parentheses with the query. */
    if (sql_at_subquery(p))
        return sql_adopt(call, sql_parse_subquery_term(p, SQL_SUBQUERY, p->token));

    bool (*parse)(sql_parser *, sql_expr *) = parse_plain_arguments;
    for (size_t i = 0; i < DW_COUNT(special_arguments); i++)
        if (first + 1 == p->token && sql_token_is(first, special_arguments[i].name))
            parse = special_arguments[i].parse;
    return sql_expect(p, "(") && parse(p, call) && sql_expect(p, ")");
}

sql_expr *sql_parse_call(sql_parser *p, const sql_token *first)
{
    sql_expr *call = sql_node(p, SQL_CALL, p->token[-1].text, first);
    if (!parse_arguments(p, call, first))
        return NULL;
    if (sql_accept(p, "within group (") && !(parse_order_by(p, call) && sql_expect(p, ")")))
        return NULL;
    if (sql_accept(p, "filter ( where") && !(sql_parse_operand(p, call) && sql_expect(p, ")")))
        return NULL;
    sql_accept_any(p, DW_LIST("ignore nulls", "respect nulls"));
    if (sql_accept(p, "over") && !sql_adopt(call, sql_parse_window(p)))
        return NULL;
    return sql_finish(p, call);
}
