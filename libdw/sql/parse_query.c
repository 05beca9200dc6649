/* Queries: WITH, set operations, SELECT, VALUES, and the clauses that follow them. */
#include "libdw/sql/parser.h"

typedef sql_expr *expr_parser(sql_parser *p);

static sql_query *new_query(sql_parser *p)
{
    return dw_arena_alloc(p->arena, 1, sizeof(sql_query));
}

static bool parse_into(sql_parser *p, expr_parser *parse_one, sql_exprs *list)
{
    const sql_expr *expr = parse_one(p);
    if (expr)
        SQL_APPEND(p->arena, *list, expr);
    return expr != NULL;
}

static bool parse_list(sql_parser *p, expr_parser *parse_one, sql_exprs *list)
{
    do {
        if (!parse_into(p, parse_one, list))
            return false;
    } while (sql_accept(p, ","));
    return true;
}

/* SELECT */

static bool parse_distinct(sql_parser *p, sql_select *select)
{
    if (sql_accept(p, "distinct on ("))
        return parse_list(p, sql_parse_expr, &select->distinct_on) && sql_expect(p, ")");
    select->distinct = !sql_accept(p, "all") && sql_accept(p, "distinct");
    return true;
}

static bool parse_items(sql_parser *p, sql_select *select)
{
    do {
        const sql_token *first = p->token;
        sql_item item = { .expr = sql_accept(p, "*") ? sql_node(p, SQL_STAR, NULL, first) : sql_parse_expr(p) };
        if (!item.expr || (item.expr->kind != SQL_STAR && !sql_parse_alias(p, &item.name)))
            return false;
        item.span = sql_span_from(p, first);
        SQL_APPEND(p->arena, select->items, item);
    } while (sql_accept(p, ","));
    return true;
}

static bool parse_condition(sql_parser *p, const char *keyword, const sql_expr **condition)
{
    if (!sql_accept(p, keyword))
        return true;
    *condition = sql_parse_expr(p);
    return *condition != NULL;
}

/* ROLLUP and CUBE need no rule: they read as calls. */
static sql_expr *parse_group_key(sql_parser *p)
{
    const sql_token *first = p->token;
    if (sql_accept(p, "( )"))
        return sql_node(p, SQL_CONSTANT, NULL, first);
    if (!sql_accept(p, "grouping sets ("))
        return sql_parse_expr(p);

    sql_expr *sets = sql_node(p, SQL_OPERATION, "grouping sets", first);
    do {
        if (!sql_accept(p, "( )") && !sql_parse_operand(p, sets))
            return NULL;
    } while (sql_accept(p, ","));
    return sql_expect(p, ")") ? sql_finish(p, sets) : NULL;
}

static bool parse_group_by(sql_parser *p, sql_select *select)
{
    return !sql_accept_any(p, DW_LIST("group by distinct", "group by")) ||
           parse_list(p, parse_group_key, &select->group_by);
}

static bool parse_windows(sql_parser *p, sql_select *select)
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
        SQL_APPEND(p->arena, select->windows, window);
    } while (sql_accept(p, ","));
    return true;
}

static bool parse_select(sql_parser *p, sql_query *query)
{
    sql_select *select = dw_arena_alloc(p->arena, 1, sizeof *select);
    query->kind = SQL_SELECT;
    query->select = select;
    if (!parse_distinct(p, select) || !parse_items(p, select))
        return false;
    if (sql_accept(p, "from") && !sql_parse_from(p, &select->from))
        return false;
    if (!parse_condition(p, "where", &select->where) || !parse_group_by(p, select) ||
        !parse_condition(p, "having", &select->having))
        return false;
    /* Dialects differ on whether WINDOW comes before QUALIFY or after. */
    return parse_windows(p, select) && parse_condition(p, "qualify", &select->qualify) && parse_windows(p, select);
}

/* VALUES and set operations */

static sql_expr *parse_row(sql_parser *p)
{
    sql_expr *row = sql_node(p, SQL_OPERATION, "row", p->token);
    return sql_expect(p, "(") && sql_parse_operands(p, row) && sql_expect(p, ")") ? sql_finish(p, row) : NULL;
}

static void add_branch(sql_parser *p, sql_query *set, const sql_query *branch, bool compares_rows)
{
    set->kind = SQL_SET_OPERATION;
    SQL_APPEND(p->arena, set->branches, ((sql_branch){ branch, compares_rows }));
}

static sql_query *parse_simple_query(sql_parser *p)
{
    const sql_token *first = p->token;
    sql_query *query = new_query(p);
    if (sql_accept(p, "select")) {
        if (!parse_select(p, query))
            return NULL;
    } else if (sql_accept(p, "values")) {
        query->kind = SQL_VALUES;
        if (!parse_list(p, parse_row, &query->rows))
            return NULL;
    } else if (sql_at(p, "(")) {
        const sql_query *inner = sql_parse_subquery(p);
        if (!inner)
            return NULL;
        add_branch(p, query, inner, false);
    } else {
        return sql_unexpected(p, "a query");
    }
    query->span = sql_span_from(p, first);
    return query;
}

static sql_query *parse_chain(sql_parser *p, const char *const *operators, sql_query *(*parse_branch)(sql_parser *))
{
    const sql_token *first = p->token;
    sql_query *branch = parse_branch(p);
    if (!branch || !sql_token_is_any(p->token, operators))
        return branch;

    sql_query *set = new_query(p);
    add_branch(p, set, branch, false);
    while (sql_token_is_any(p->token, operators)) {
        bool compares_rows = !sql_at(p, "union all");
        p->token++;
        sql_accept_any(p, DW_LIST("all", "distinct"));
        branch = parse_branch(p);
        if (!branch)
            return NULL;
        add_branch(p, set, branch, compares_rows);
    }
    set->span = sql_span_from(p, first);
    return set;
}

static sql_query *parse_intersection(sql_parser *p)
{
    return parse_chain(p, DW_LIST("intersect"), parse_simple_query);
}

static sql_query *parse_set_operations(sql_parser *p)
{
    return parse_chain(p, DW_LIST("union", "except", "intersect"),
                       sql_has(p->dialect, SQL_TIGHT_INTERSECT) ? parse_intersection : parse_simple_query);
}

/* LIMIT, OFFSET and FETCH */

static bool accept_rows(sql_parser *p)
{
    return sql_accept_any(p, DW_LIST("rows", "row"));
}

static bool parse_offset(sql_parser *p, sql_query *query)
{
    if (!parse_into(p, sql_parse_expr, &query->limits))
        return false;
    accept_rows(p);
    return true;
}

static bool parse_limit(sql_parser *p, sql_query *query)
{
    if (sql_accept(p, "limit"))
        return sql_accept(p, "all") || parse_list(p, sql_parse_expr, &query->limits);
    if (!sql_accept_any(p, DW_LIST("fetch first", "fetch next")))
        return true;
    if (!accept_rows(p) && !parse_offset(p, query))
        return false;
    return sql_accept(p, "with ties") || sql_expect(p, "only");
}

static bool parse_tail(sql_parser *p, sql_query *query)
{
    if (sql_accept(p, "order by") && !parse_list(p, sql_parse_sort_key, &query->order_by))
        return false;
    if (sql_accept(p, "offset"))
        return parse_offset(p, query) && parse_limit(p, query);
    return parse_limit(p, query) && (!sql_accept(p, "offset") || parse_offset(p, query));
}

/* WITH */

typedef struct with_clause {
    bool recursive;
    sql_ctes ctes;
    json_t *positions; /* in `ctes`, by the key of the name */
} with_clause;

static void with_clause_cleanup(with_clause *with)
{
    json_decref(with->positions);
}

static bool parse_cte(sql_parser *p, with_clause *with)
{
    const sql_token *first = p->token;
    sql_cte *cte = dw_arena_alloc(p->arena, 1, sizeof *cte);
    cte->name = sql_parse_name(p, "the name of a CTE");
    if (!cte->name || !sql_parse_column_list(p, &cte->columns) || !sql_expect(p, "as"))
        return false;
    if (json_object_get(with->positions, first->key))
        return sql_fail(p->sql, first->span.start, p->err, DW_E_INVALID, "two CTEs are named %s", cte->name);
    sql_accept_any(p, DW_LIST("materialized", "not materialized"));
    cte->query = sql_parse_subquery(p);
    if (!cte->query)
        return false;

    cte->span = sql_span_from(p, first);
    cte->number = p->sql->cte_count++;
    json_object_set_new_nocheck(with->positions, first->key, json_integer((json_int_t)with->ctes.count));
    SQL_APPEND(p->arena, with->ctes, cte);
    return true;
}

static bool parse_with(sql_parser *p, with_clause *with)
{
    with->recursive = sql_accept(p, "recursive") || sql_has(p->dialect, SQL_ALWAYS_RECURSIVE);
    with->positions = json_object();
    do {
        if (!parse_cte(p, with))
            return false;
    } while (sql_accept(p, ","));
    return true;
}

/* Binds the relations of a query to its CTEs. That waits for the end of the query, since a recursive WITH may look
 * ahead; and as inner queries end first, their CTEs hide the outer ones. */
static void bind_ctes(sql_parser *p, const with_clause *with, size_t first_reference)
{
    for (size_t i = first_reference; i < p->references.count; i++) {
        sql_from *from = p->references.items[i].from;
        const char *key = p->references.items[i].key;
        const json_t *position = key && !from->cte ? json_object_get(with->positions, key) : NULL;
        if (!position)
            continue;
        const sql_cte *cte = with->ctes.items[json_integer_value(position)];
        if (with->recursive || cte->span.end <= from->span.start) {
            from->cte = cte;
            from->relation.is_cte = true;
        }
    }
}

sql_query *sql_parse_query(sql_parser *p)
{
    const sql_token *first = p->token;
    size_t first_reference = p->references.count;
    dw_auto(with_clause) with = { 0 };
    if (!sql_descend(p) || (sql_accept(p, "with") && !parse_with(p, &with)))
        return NULL;
    sql_query *query = parse_set_operations(p);
    if (!query || !parse_tail(p, query))
        return NULL;
    sql_ascend(p);

    query->span = sql_span_from(p, first);
    query->ctes = with.ctes;
    if (with.ctes.count)
        bind_ctes(p, &with, first_reference);
    return query;
}

bool sql_at_subquery(const sql_parser *p)
{
    if (!sql_at(p, "("))
        return false;
    /* In `((select 1) union ...)` the outer pair holds a query, and in `((select 1) + 1)` it does not. */
    const sql_token *inside = p->token + 1;
    for (; sql_token_is(inside, "("); inside++)
        if (!sql_token_is_any(inside + inside->reach + 1,
                              DW_LIST(")", "union", "except", "intersect", "order by", "limit", "offset", "fetch")))
            return false;
    return sql_token_is_any(inside, DW_LIST("select", "with", "values ("));
}

sql_query *sql_parse_subquery(sql_parser *p)
{
    if (p->lone_expression)
        return sql_fail(p->sql, p->token->span.start, p->err, DW_E_REFUSED, "this expression may hold no subquery");
    sql_query *query = sql_expect(p, "(") ? sql_parse_query(p) : NULL;
    return query && sql_expect(p, ")") ? query : NULL;
}
