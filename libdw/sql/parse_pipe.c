/* Pipe syntax, rewritten as ordinary queries. Operators gather in one `select *` for as long as they can, since the
 * aliases of its tables stay visible until one changes the columns. */
#include "libdw/sql/parser.h"

/* Parses an operator into `query`, a `select *`. Gives the query that the next operator applies to. */
typedef sql_query *operator_parser(sql_parser *p, sql_query *query);

static sql_from *as_table(sql_parser *p, const sql_query *query)
{
    sql_from *from = sql_new_from(p);
    *from = (sql_from){ SQL_FROM_QUERY, .span = query->span, .query = query };
    return from;
}

static bool is_open(const sql_query *query)
{
    const sql_select *select = query->select;
    return select && select->items.count == 1 && sql_is_plain_star(select->items.items[0].expr) && select->from.count &&
           !select->distinct && !select->group_by.count && !select->group_by_all && !query->limited;
}

/* An order that no LIMIT followed decides nothing, and its names may be gone once the columns change. */
static sql_select *clear_items(sql_query *query)
{
    query->order_by = (sql_exprs){ 0 };
    query->select->items = (sql_items){ 0 };
    return query->select;
}

static sql_query *pipe_select(sql_parser *p, sql_query *query)
{
    sql_select *select = clear_items(query);
    return sql_parse_select_list(p, query) && sql_parse_windows(p, select) ? query : NULL;
}

static sql_query *pipe_extend(sql_parser *p, sql_query *query)
{
    return sql_parse_items(p, &query->select->items) && sql_parse_windows(p, query->select) ? query : NULL;
}

static sql_star *new_star(sql_parser *p, sql_query *query)
{
    sql_star *star = dw_arena_alloc(p->arena, 1, sizeof *star);
    sql_select *select = clear_items(query);
    DW_PUSH(p->arena, select->items, sql_star_item(p, star, p->token[-1].span));
    return star;
}

static sql_query *pipe_set(sql_parser *p, sql_query *query)
{
    sql_star *star = new_star(p, query);
    do {
        const sql_token *first = p->token;
        sql_item item = { .name = first->name };
        if (!sql_parse_mention(p, &item.names) || !sql_expect(p, "=") || !(item.expr = sql_parse_expr(p)))
            return NULL;
        item.span = sql_span_from(p, first);
        DW_PUSH(p->arena, star->replace, item);
    } while (sql_accept_comma(p));
    return query;
}

static sql_query *pipe_drop(sql_parser *p, sql_query *query)
{
    sql_star *star = new_star(p, query);
    do {
        if (!sql_parse_excluded(p, &star->except))
            return NULL;
    } while (sql_accept_comma(p));
    return query;
}

static sql_query *pipe_rename(sql_parser *p, sql_query *query)
{
    sql_star *star = new_star(p, query);
    do {
        if (!sql_parse_renaming(p, &star->rename))
            return NULL;
    } while (sql_accept_comma(p));
    return query;
}

static sql_query *pipe_where(sql_parser *p, sql_query *query)
{
    sql_expr *both = sql_node(p, SQL_AND, NULL, p->token);
    sql_adopt(both, (sql_expr *)query->select->where);
    query->select->where = both;
    return sql_parse_operand(p, both) ? query : NULL;
}

static bool parse_sorted_items(sql_parser *p, sql_items *items)
{
    do {
        if (!sql_parse_items(p, items))
            return false;
        sql_skip_sort_order(p);
    } while (sql_accept_comma(p));
    return true;
}

/* The keys come out first. */
static sql_query *pipe_aggregate(sql_parser *p, sql_query *query)
{
    const char *const *groupings = DW_LIST("group by", "group and order by");
    sql_select *select = clear_items(query);
    sql_items aggregates = { 0 };
    if (!sql_token_is_any(p->token, groupings) && !parse_sorted_items(p, &aggregates))
        return NULL;
    if (sql_accept_any(p, groupings) && !parse_sorted_items(p, &select->items))
        return NULL;
    for (size_t i = 0; i < select->items.count; i++)
        DW_PUSH(p->arena, select->group_by, select->items.items[i].expr);
    for (size_t i = 0; i < aggregates.count; i++)
        DW_PUSH(p->arena, select->items, aggregates.items[i]);
    return query;
}

static sql_query *pipe_distinct(DW_UNUSED sql_parser *p, sql_query *query)
{
    query->select->distinct = true;
    return query;
}

/* AS, PIVOT, UNPIVOT and TABLESAMPLE are what they are after any table. */
static sql_query *pipe_suffix(sql_parser *p, sql_query *query)
{
    const sql_token *first = --p->token;
    const sql_from *from = sql_parse_table_suffixes(p, as_table(p, query), first);
    if (from && p->token == first)
        return sql_unexpected(p, "a pipe operator");
    return from ? sql_select_all(p, from) : NULL;
}

static sql_query *pipe_set_operation(sql_parser *p, const sql_query *query)
{
    sql_query *set = sql_new_query(p);
    sql_branch branch = { query };
    set->kind = SQL_SET_OPERATION;
    DW_PUSH(p->arena, set->branches, branch);
    if (!sql_parse_set_operator(p, &branch))
        return NULL;
    do {
        branch.query = sql_parse_subquery(p);
        if (!branch.query)
            return NULL;
        DW_PUSH(p->arena, set->branches, branch);
    } while (sql_accept_comma(p));
    return set;
}

static sql_query *parse_operator(sql_parser *p, sql_query *query)
{
    static const struct {
        const char *keyword;
        operator_parser *parse;
    } operators[] = {
        { "aggregate", pipe_aggregate }, { "as", pipe_suffix },      { "distinct", pipe_distinct },
        { "drop", pipe_drop },           { "extend", pipe_extend },  { "pivot", pipe_suffix },
        { "rename", pipe_rename },       { "select", pipe_select },  { "set", pipe_set },
        { "tablesample", pipe_suffix },  { "unpivot", pipe_suffix }, { "where", pipe_where },
        { "window", pipe_extend },
    };
    if (sql_at_set_operator(p->token))
        return pipe_set_operation(p, query);
    if (!is_open(query))
        query = sql_select_all(p, as_table(p, query));
    for (size_t i = 0; i < DW_COUNT(operators); i++)
        if (sql_accept(p, operators[i].keyword))
            return operators[i].parse(p, query);

    const sql_token *first = p->token;
    if (!sql_parse_joins(p, &query->select->from) || !sql_parse_tail(p, query))
        return NULL;
    return p->token > first ? query : sql_unexpected(p, "a pipe operator");
}

sql_query *sql_parse_pipes(sql_parser *p, sql_query *query)
{
    size_t start = query->span.start;
    while (query && sql_accept(p, "|>")) {
        query = parse_operator(p, query);
        if (query)
            query->span = (dw_span){ start, p->token[-1].span.end };
    }
    return query;
}
