/* Calls: what follows their arguments, and windows. */
#include "libdw/sql/parser.h"

void sql_skip_sort_order(sql_parser *p)
{
    if (sql_at(p, "using") && p->token[1].kind == TOKEN_OPERATOR)
        p->token += 2;
    sql_accept_any(p, DW_LIST("asc", "desc"));
    sql_accept_any(p, DW_LIST("nulls first", "nulls last"));
}

sql_expr *sql_parse_sort_key(sql_parser *p)
{
    sql_expr *key = sql_parse_expr(p);
    if (key)
        sql_skip_sort_order(p);
    return key;
}

bool sql_parse_sort_keys(sql_parser *p, sql_expr *parent)
{
    do {
        if (!sql_adopt(parent, sql_parse_sort_key(p)))
            return false;
    } while (sql_accept_comma(p));
    return true;
}

/* Windows */

static const char *const frame_units[] = { "rows", "range", "groups", NULL };
static const char *const partitionings[] = { "partition by", "distribute by", "cluster by", NULL };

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
        window->name = sql_parse_name(p, "a window");
        return window->name ? sql_finish(p, window) : NULL;
    }
    if (sql_token_is_name(p->token) && !sql_token_is(p->token + 1, "by") && !sql_token_is_any(p->token, frame_units))
        window->name = p->token++->name;
    if (sql_accept_any(p, partitionings) && !sql_parse_operands(p, window))
        return NULL;
    if (sql_accept_any(p, DW_LIST("order by", "sort by")) && !sql_parse_sort_keys(p, window))
        return NULL;
    return parse_frame(p, window) && sql_expect(p, ")") ? sql_finish(p, window) : NULL;
}

/* Calls */

/* Up to the closing parenthesis. */
static bool parse_modifier(sql_parser *p, sql_expr *call)
{
    sql_expr *modifier = sql_node(p, SQL_MODIFIER, NULL, p->token);
    sql_adopt(call, modifier);
    return sql_parse_sort_keys(p, modifier) && sql_expect(p, ")");
}

static bool parse_suffixes(sql_parser *p, sql_expr *call)
{
    if (sql_accept(p, "within group ( order by") && !parse_modifier(p, call))
        return false;
    if (sql_accept_any(p, DW_LIST("filter ( where", "filter (")) && !parse_modifier(p, call))
        return false;
    if (sql_token_is_any(p->token, DW_LIST("from first", "from last")) &&
        sql_token_is_any(p->token + 2, DW_LIST("over", "ignore nulls", "respect nulls")))
        p->token += 2;
    sql_accept_any(p, DW_LIST("ignore nulls", "respect nulls"));
    if (!sql_at(p, "over") || sql_token_ends_list(p->token + 1))
        return true;
    p->token++;
    return sql_adopt(call, sql_parse_window(p));
}

/* named_struct('a', x, 'b', y) keeps only x and y, with labels. */
static void label_by_pairs(sql_expr *call)
{
    for (const sql_expr *key = call->first; key; key = key->next->next)
        if (key->kind != SQL_LITERAL || !key->next)
            return;
    sql_expr *key = call->first;
    call->first = call->last = NULL;
    call->kind = SQL_STRUCT;
    while (key) {
        sql_expr *value = key->next;
        value->label = key->name;
        key = dw_take(value->next);
        sql_adopt(call, value);
    }
}

/* Some calls are other ways to write what has a node of its own. */
static void recognise(sql_expr *call)
{
    static const struct {
        const char *name;
        sql_expr_kind kind;
        size_t operands; /* 0 for any number */
    } synonyms[] = {
        { "if", SQL_CASE, 3 },
        { "iff", SQL_CASE, 3 },
        { "iif", SQL_CASE, 3 },
        { "isnull", SQL_IS_NULL, 1 },
        { "struct", SQL_STRUCT },
        { "struct_pack", SQL_STRUCT },
        { "row", SQL_ROW },
        { "isnotnull", SQL_IS_NOT_NULL, 1 },
        { "equal_null", SQL_NOT_DISTINCT, 2 },
    };
    for (size_t i = 0; i < DW_COUNT(synonyms); i++)
        if (sql_is_called(call->name, synonyms[i].name) &&
            (!synonyms[i].operands || sql_operand_count(call) == synonyms[i].operands))
            call->kind = synonyms[i].kind;
    if (sql_is_called(call->name, "named_struct"))
        label_by_pairs(call);
}

sql_expr *sql_parse_call(sql_parser *p, const sql_token *first, sql_expr *subject)
{
    sql_expr *call = sql_node(p, SQL_CALL, p->token[-1].name ? p->token[-1].name : first->name, first);
    sql_adopt(call, subject);
    if (!sql_parse_arguments(p, call) || (p->token->kind == TOKEN_WORD && !parse_suffixes(p, call)))
        return NULL;
    recognise(call);
    return sql_finish(p, call);
}
