/* SELECT and its clauses. */
#include "libdw/sql/parser.h"

sql_item sql_star_item(sql_parser *p, const sql_star *star, dw_span span)
{
    static const sql_star plain;
    sql_expr *node = dw_arena_alloc(p->arena, 1, sizeof *node);
    *node = (sql_expr){ SQL_STAR, .span = span, .star = star ? star : &plain };
    return (sql_item){ span, node };
}

static sql_query *new_select(sql_parser *p)
{
    sql_query *query = sql_new_query(p);
    query->kind = SQL_SELECT;
    query->select = dw_arena_alloc(p->arena, 1, sizeof *query->select);
    return query;
}

sql_query *sql_select_all(sql_parser *p, const sql_from *from)
{
    sql_query *query = new_select(p);
    query->span = from->span;
    DW_PUSH(p->arena, query->select->items, sql_star_item(p, NULL, from->span));
    DW_PUSH(p->arena, query->select->from, (sql_join){ .span = from->span, .kind = SQL_COMMA, .item = from });
    return query;
}

/* The select list */

static bool parse_item_alias(sql_parser *p, sql_item *item)
{
    if (sql_at(p, "as (")) {
        p->token++;
        return sql_parse_column_list(p, &item->names);
    }
    if (item->expr->kind == SQL_STAR)
        return true;
    /* With nothing after it, a word like `end` or `offset` can start no clause. */
    if (p->token->traits & WORD_NEEDS_AS && sql_token_is_any(p->token + 1, DW_LIST(",", "from")) &&
        !sql_token_is_any(p->token, DW_LIST("asc", "desc"))) {
        item->name = p->token++->name;
        return true;
    }
    return sql_parse_alias(p, &item->name);
}

bool sql_parse_items(sql_parser *p, sql_items *items)
{
    do {
        const sql_token *first = p->token;
        sql_item item = { .name = sql_accept_prefix_alias(p) };
        p->each = NULL;
        item.expr = sql_parse_expr(p);
        if (!item.expr || (!item.name && !parse_item_alias(p, &item)))
            return false;
        item.each = p->each;
        item.span = sql_span_from(p, first);
        DW_PUSH(p->arena, *items, item);
    } while (sql_accept_comma(p));
    return true;
}

static void accept_top(sql_parser *p, sql_query *query)
{
    if (!sql_has(p->dialect, SQL_TOP) || !sql_at(p, "top"))
        return;
    const sql_token *count = p->token + 1;
    if (count->kind != TOKEN_NUMBER && !(count->reach == 2 && count[1].kind == TOKEN_NUMBER))
        return;
    p->token = sql_token_after(count);
    query->limited = true;
}

bool sql_parse_select_list(sql_parser *p, sql_query *query)
{
    sql_select *select = query->select;
    accept_top(p, query);
    if (!sql_accept(p, "distinct on ("))
        select->distinct = !sql_accept(p, "all") && sql_accept(p, "distinct");
    else if (!sql_parse_list(p, sql_parse_expr, &select->distinct_on) || !sql_expect(p, ")"))
        return false;
    accept_top(p, query);
    select->as_struct = sql_accept(p, "as struct");
    select->as_value = sql_accept(p, "as value");

    if (sql_at(p, "from") && sql_has(p->dialect, SQL_EMPTY_SELECTS))
        return true;
    return sql_parse_items(p, &select->items) && (!sql_accept(p, "exclude") || sql_parse_excluded(p, &select->exclude));
}

/* GROUP BY */

static sql_expr *parse_group_key(sql_parser *p)
{
    const sql_token *first = p->token;
    if (sql_accept(p, "( )"))
        return sql_node(p, SQL_CONSTANT, NULL, first);
    if (!sql_accept_any(p, DW_LIST("grouping sets (", "rollup (", "cube (")))
        return sql_parse_expr(p);

    sql_expr *sets = sql_node(p, SQL_ROW, NULL, first);
    if (!sql_descend(p))
        return NULL;
    do {
        if (!sql_adopt(sets, parse_group_key(p)))
            return NULL;
    } while (sql_accept_comma(p));
    sql_ascend(p);
    return sql_expect(p, ")") ? sql_finish(p, sets) : NULL;
}

static bool parse_group_by(sql_parser *p, sql_select *select)
{
    bool is_all = sql_accept_any(p, DW_LIST("all", "*"));
    /* In standard SQL, ALL is only the opposite of DISTINCT, and keys follow. */
    bool has_keys =
        sql_at(p, "(") || (sql_token_is_name(p->token) && !(p->token->traits & (WORD_NEEDS_AS | WORD_OPENS_CLAUSE)));
    select->group_by_all = is_all && !has_keys;
    if (select->group_by_all)
        return true;
    sql_accept(p, "distinct");
    if (!sql_parse_list(p, parse_group_key, &select->group_by))
        return false;
    sql_accept_any(p, DW_LIST("with rollup", "with cube"));
    return !sql_at(p, "grouping sets (") || sql_parse_into(p, parse_group_key, &select->group_by);
}

/* The other clauses */

bool sql_parse_windows(sql_parser *p, sql_select *select)
{
    if (!sql_accept(p, "window"))
        return true;
    do {
        const sql_token *first = p->token;
        sql_item window = { .name = sql_parse_name(p, "the name of a window") };
        window.expr = window.name && sql_expect(p, "as") ? sql_parse_window(p) : NULL;
        if (!window.expr)
            return false;
        window.span = sql_span_from(p, first);
        DW_PUSH(p->arena, select->windows, window);
    } while (sql_accept_comma(p));
    return true;
}

static bool parse_condition(sql_parser *p, const char *keyword, const sql_expr **condition)
{
    if (*condition || !sql_accept(p, keyword))
        return true;
    *condition = sql_parse_expr(p);
    return *condition != NULL;
}

static bool parse_connect_by(sql_parser *p, sql_select *select)
{
    if (select->connect_by || !sql_accept_any(p, DW_LIST("connect by nocycle", "connect by")))
        return true;
    sql_expr *links = sql_node(p, SQL_AND, NULL, p->token);
    select->connect_by = links;
    p->in_hierarchy = true;
    bool parsed = sql_parse_operands(p, links);
    p->in_hierarchy = false;
    return parsed;
}

/* Dialects differ on the order of these, so any will do. */
static bool parse_clauses(sql_parser *p, sql_select *select)
{
    for (const sql_token *before = NULL; p->token != before && p->token->kind == TOKEN_WORD;) {
        before = p->token;
        bool is_grouped = select->group_by.count || select->group_by_all;
        if (!parse_condition(p, "where", &select->where) || !parse_condition(p, "start with", &select->start_with) ||
            !parse_connect_by(p, select) || (!is_grouped && sql_accept(p, "group by") && !parse_group_by(p, select)) ||
            !parse_condition(p, "having", &select->having) || !sql_parse_windows(p, select) ||
            !parse_condition(p, "qualify", &select->qualify) || (sql_accept(p, "using sample") && !sql_parse_sample(p)))
            return false;
    }
    return true;
}

sql_query *sql_parse_select(sql_parser *p)
{
    size_t first_reference = p->references.count;
    const sql_token *first = p->token;
    sql_query *query = new_select(p);
    sql_select *select = query->select;

    bool from_first = sql_accept(p, "from");
    if (from_first && !sql_parse_from(p, &select->from))
        return NULL;
    if (!sql_accept(p, "select"))
        DW_PUSH(p->arena, select->items, sql_star_item(p, NULL, first->span));
    else if (!sql_parse_select_list(p, query))
        return NULL;
    if ((!from_first && sql_accept(p, "from") && !sql_parse_from(p, &select->from)) || !parse_clauses(p, select))
        return NULL;
    sql_bind_paths(p, select, first_reference);
    return query;
}
