/* Queries: WITH, set operations, VALUES, and the clauses that follow them. */
#include "libdw/sql/parser.h"

sql_query *sql_new_query(sql_parser *p)
{
    return dw_arena_alloc(p->arena, 1, sizeof(sql_query));
}

/* Simple queries */

/* A row of one cell can go without parentheses. */
static sql_expr *parse_row(sql_parser *p)
{
    sql_expr *row = sql_node(p, SQL_ROW, NULL, p->token);
    if (!sql_accept_any(p, DW_LIST("(", "row (")))
        return sql_parse_operand(p, row) ? sql_finish(p, row) : NULL;
    return sql_parse_operands(p, row) && sql_expect(p, ")") ? sql_finish(p, row) : NULL;
}

sql_query *sql_parse_values(sql_parser *p)
{
    const sql_token *first = p->token++;
    sql_query *query = sql_new_query(p);
    query->kind = SQL_VALUES;
    for (;; p->token++) {
        if (!sql_parse_into(p, parse_row, &query->rows))
            return NULL;
        if (!sql_at(p, ",") || sql_token_ends_list(p->token + 1))
            break;
    }
    sql_accept_comma(p);
    query->span = sql_span_from(p, first);
    return query;
}

static bool allows_subquery(sql_parser *p)
{
    return !p->lone_expression ||
           sql_fail(p->sql, p->token->span.start, p->err, DW_E_REFUSED, "this expression may hold no subquery");
}

sql_query *sql_parse_table_query(sql_parser *p)
{
    if (!allows_subquery(p))
        return NULL;
    p->token++;
    const sql_from *from = sql_descend(p) ? sql_parse_bare_table(p) : NULL;
    sql_ascend(p);
    return from ? sql_select_all(p, from) : NULL;
}

/* A branch with a WITH of its own counts as one in parentheses. */
static sql_query *parse_enclosed_query(sql_parser *p)
{
    sql_branch only = { sql_at(p, "with") ? sql_parse_query(p) : sql_parse_subquery(p) };
    if (!only.query)
        return NULL;
    sql_query *query = sql_new_query(p);
    query->kind = SQL_SET_OPERATION;
    DW_PUSH(p->arena, query->branches, only);
    return query;
}

/* Each starts at its phrase. */
static const struct query_form {
    const char *phrase;
    sql_query *(*parse)(sql_parser *p);
    sql_feature feature;
} forms[] = {
    { "select", sql_parse_select },
    { "(", parse_enclosed_query },
    { "with", parse_enclosed_query, SQL_TABLE_SUFFIXES },
    { "values", sql_parse_values },
    { "table", sql_parse_table_query },
    { "from", sql_parse_select, SQL_FROM_FIRST },
    { "pivot", sql_parse_pivot_statement, SQL_PIVOT_STATEMENTS },
    { "pivot_wider", sql_parse_pivot_statement, SQL_PIVOT_STATEMENTS },
    { "unpivot", sql_parse_pivot_statement, SQL_PIVOT_STATEMENTS },
    { 0 },
};

static const struct query_form *form_at(const sql_parser *p, const sql_token *token)
{
    for (const struct query_form *form = forms; form->phrase; form++)
        if (sql_token_is(token, form->phrase) && sql_has(p->dialect, form->feature))
            return form;
    return NULL;
}

static sql_query *parse_simple_query(sql_parser *p)
{
    const sql_token *first = p->token;
    const struct query_form *form = form_at(p, first);
    sql_query *query = form ? form->parse(p) : sql_unexpected(p, "a query");
    if (query)
        query->span = sql_span_from(p, first);
    return query;
}

/* Set operations */

/* The operator itself, past any words that say how its columns pair up. */
static const sql_token *past_pairing(const sql_token *token)
{
    token += sql_token_is_any(token, DW_LIST("full", "left", "inner"));
    return token + sql_token_is(token, "outer");
}

bool sql_at_set_operator(const sql_token *token)
{
    return token->kind == TOKEN_WORD &&
           sql_token_is_any(past_pairing(token), DW_LIST("union", "except", "intersect", "minus"));
}

static bool at_intersect(const sql_token *token)
{
    return sql_token_is(past_pairing(token), "intersect");
}

bool sql_parse_set_operator(sql_parser *p, sql_branch *branch)
{
    const sql_token *first = p->token, *keyword = past_pairing(first);
    branch->compares_rows = !sql_token_is(keyword, "union all");
    p->token = keyword + 1;
    sql_accept_any(p, DW_LIST("all", "distinct"));

    bool is_inner = sql_token_is(first, "inner") || (first == keyword && sql_at(p, "corresponding"));
    branch->by_name = sql_accept_any(p, DW_LIST("by name", "corresponding", "strict corresponding"));
    branch->drops_left = is_inner;
    branch->drops_right = is_inner || sql_token_is(first, "left");
    return !branch->by_name || !sql_accept_any(p, DW_LIST("on", "by")) || sql_parse_column_list(p, &branch->only);
}

/* Goes on from the first branch, which may be NULL after a failure. */
static sql_query *parse_chain(sql_parser *p, sql_query *query, bool (*at_operator)(const sql_token *),
                              sql_query *(*parse_next)(sql_parser *))
{
    if (!query || !at_operator(p->token))
        return query;

    sql_query *set = sql_new_query(p);
    set->kind = SQL_SET_OPERATION;
    DW_PUSH(p->arena, set->branches, (sql_branch){ query });
    while (at_operator(p->token)) {
        sql_branch branch = { 0 };
        if (!sql_parse_set_operator(p, &branch) || !(branch.query = parse_next(p)))
            return NULL;
        DW_PUSH(p->arena, set->branches, branch);
    }
    set->span = (dw_span){ query->span.start, p->token[-1].span.end };
    return set;
}

static sql_query *parse_intersection(sql_parser *p)
{
    return parse_chain(p, parse_simple_query(p), at_intersect, parse_simple_query);
}

static sql_query *parse_branch(sql_parser *p)
{
    return sql_has(p->dialect, SQL_TIGHT_INTERSECT) ? parse_intersection(p) : parse_simple_query(p);
}

/* ORDER BY, LIMIT, OFFSET and FETCH */

static const char *const orderings[] = {
    "order by", "order siblings by", "sort by", "cluster by", "distribute by", NULL
};

static bool parse_ordering(sql_parser *p, sql_query *query)
{
    if (!sql_at(p, "all") || sql_token_is(p->token + 1, "("))
        return sql_parse_list(p, sql_parse_sort_key, &query->order_by);
    DW_PUSH(p->arena, query->order_by, sql_star_item(p, NULL, p->token++->span).expr);
    sql_skip_sort_order(p);
    return true;
}

static bool parse_count(sql_parser *p, sql_query *query)
{
    query->limited = true;
    if (!sql_token_is_any(p->token, DW_LIST("row only", "rows only", "row with", "rows with")) &&
        !sql_parse_list(p, sql_parse_expr, &query->limits))
        return false;
    sql_accept_any(p, DW_LIST("%", "percent"));
    sql_accept_any(p, DW_LIST("rows", "row"));
    return true;
}

bool sql_parse_tail(sql_parser *p, sql_query *query)
{
    for (bool parsed = true; parsed;) {
        if (p->token->kind != TOKEN_WORD)
            return true;
        if (sql_accept_any(p, orderings)) {
            parsed = parse_ordering(p, query);
        } else if (sql_accept_any(p, DW_LIST("limit all", "limit null"))) {
            continue;
        } else if (sql_accept_any(p, DW_LIST("limit", "offset"))) {
            parsed = parse_count(p, query);
        } else if (sql_accept_any(p, DW_LIST("fetch first", "fetch next", "fetch"))) {
            parsed = parse_count(p, query);
            sql_accept_any(p, DW_LIST("with ties", "only"));
        } else {
            return !query->select || sql_parse_windows(p, query->select);
        }
    }
    return false;
}

/* WITH */

/* What these name is the CTE's own, so only the columns that they add matter. */
static bool parse_search_and_cycle(sql_parser *p, sql_cte *cte)
{
    while (sql_accept_any(p, DW_LIST("search depth first by", "search breadth first by", "cycle"))) {
        while (!sql_accept(p, "set"))
            if (!sql_skip_inert(p))
                return false;
        if (!sql_parse_mention(p, &cte->added))
            return false;
        if (sql_accept(p, "to") && !(sql_parse_term(p) && sql_expect(p, "default") && sql_parse_term(p)))
            return false;
        if (sql_accept(p, "using") && !sql_parse_mention(p, &cte->added))
            return false;
    }
    return true;
}

static const sql_cte *parse_cte(sql_parser *p, const sql_token *with)
{
    const sql_token *first = p->token;
    size_t first_reference = p->references.count;
    sql_cte *cte = dw_arena_alloc(p->arena, 1, sizeof *cte);
    cte->name = sql_parse_name(p, "the name of a CTE");
    if (!cte->name || (!sql_opens_subquery(p, p->token) && !sql_parse_column_list(p, &cte->columns)))
        return NULL;
    if (sql_accept(p, "using key") && !sql_skip_inert(p))
        return NULL;
    if (!sql_at(p, "(") && !sql_expect(p, "as"))
        return NULL;
    sql_accept_any(p, DW_LIST("materialized", "not materialized"));
    cte->query = sql_parse_subquery(p);
    if (!cte->query || !parse_search_and_cycle(p, cte))
        return NULL;
    cte->span = sql_span_from(p, first);
    return sql_define_cte(p, with, first, cte, first_reference) ? cte : NULL;
}

static bool parse_ctes(sql_parser *p, const sql_token *with, sql_ctes *ctes)
{
    bool trailing_commas = sql_has(p->dialect, SQL_TRAILING_COMMAS);
    do {
        if (sql_at(p, "recursive") && sql_token_is_name(p->token + 1))
            p->token++;
        const sql_cte *cte = parse_cte(p, with);
        if (!cte)
            return false;
        DW_PUSH(p->arena, *ctes, cte);
    } while (sql_accept(p, ",") && !(trailing_commas && sql_token_is_any(p->token, DW_LIST("select", "from"))));
    return true;
}

/* `(select ...) order by a` can sort by what the select list leaves out, so the clause goes to the query inside. */
static sql_query *owner_of_tail(sql_query *query)
{
    while (query->branches.count == 1 && !query->branches.items[0].query->limited)
        query = (sql_query *)query->branches.items[0].query;
    return query;
}

sql_query *sql_parse_query(sql_parser *p)
{
    const sql_token *first = p->token;
    const sql_expr *outer_each = p->each;
    size_t first_reference = p->references.count;
    sql_ctes ctes = { 0 };
    if (!sql_descend(p) || (sql_accept(p, "with") && !parse_ctes(p, first, &ctes)))
        return NULL;
    sql_query *query = parse_branch(p);
    do {
        query = parse_chain(p, query, sql_at_set_operator, parse_branch);
        if (!query || !sql_parse_tail(p, owner_of_tail(query)))
            return NULL;
    } while (sql_has(p->dialect, SQL_BRANCH_LIMITS) && sql_at_set_operator(p->token));
    if (sql_at(p, "|>") && sql_has(p->dialect, SQL_PIPES) && !(query = sql_parse_pipes(p, query)))
        return NULL;
    sql_ascend(p);
    p->each = outer_each;

    query->span = sql_span_from(p, first);
    query->ctes = ctes;
    if (ctes.count)
        sql_bind_ctes(p, first, sql_token_is(first + 1, "recursive") || sql_has(p->dialect, SQL_ALWAYS_RECURSIVE),
                      first_reference);
    return query;
}

/* Subqueries */

static bool starts_query(const sql_parser *p, const sql_token *token)
{
    if (sql_token_is(token, "with"))
        return !sql_token_is(token + 1, "(");
    if (!form_at(p, token))
        return false;
    /* The others are good names too. */
    const sql_token *next = token + 1;
    if (sql_token_is(token, "table"))
        return sql_token_is_name(next);
    return token->traits & WORD_RESERVED || sql_token_is(next, "(") || sql_token_is_name(next) ||
           next->kind == TOKEN_NUMBER || next->kind == TOKEN_STRING;
}

bool sql_opens_subquery(const sql_parser *p, const sql_token *token)
{
    if (!sql_token_is(token, "("))
        return false;
    /* In `((select 1) union ...)` the outer pair holds a query, and in `((select 1) + 1)` it does not. */
    for (token++; sql_token_is(token, "("); token++) {
        const sql_token *after = sql_token_after(token);
        if (!sql_at_set_operator(after) &&
            !sql_token_is_any(after, DW_LIST(")", "order by", "limit", "offset", "fetch", "|>")))
            return false;
    }
    return starts_query(p, token);
}

sql_query *sql_parse_subquery(sql_parser *p)
{
    if (!allows_subquery(p))
        return NULL;
    sql_query *query = sql_expect(p, "(") ? sql_parse_query(p) : NULL;
    return query && sql_expect(p, ")") ? query : NULL;
}
