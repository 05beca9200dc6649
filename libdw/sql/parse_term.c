/* Terms: literals, names, parentheses, and the forms that start with a keyword. */
#include "libdw/sql/parser.h"

static const char *const constants[] = { "null",         "current_date", "current_time",   "current_timestamp",
                                         "current_user", "localtime",    "localtimestamp", NULL };

sql_expr *sql_parse_subquery_term(sql_parser *p, sql_expr_kind kind, const sql_token *first)
{
    sql_expr *node = sql_node(p, kind, NULL, first);
    node->query = sql_parse_subquery(p);
    return node->query ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_exists(sql_parser *p)
{
    const sql_token *first = p->token++;
    return sql_parse_subquery_term(p, SQL_EXISTS, first);
}

static sql_expr *parse_parentheses(sql_parser *p)
{
    if (sql_at_subquery(p))
        return sql_parse_subquery_term(p, SQL_SUBQUERY, p->token);
    sql_expr *node = sql_node(p, SQL_PARENS, NULL, p->token++);
    if (!sql_parse_operands(p, node) || !sql_expect(p, ")"))
        return NULL;
    if (node->first != node->last) {
        node->kind = SQL_OPERATION;
        node->text = "row";
    }
    return sql_finish(p, node);
}

static sql_expr *parse_case(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_OPERATION, "case", p->token++);
    if (!sql_at(p, "when") && !sql_parse_operand(p, node))
        return NULL;
    do {
        if (!sql_expect(p, "when") || !sql_parse_operand(p, node) || !sql_expect(p, "then") ||
            !sql_parse_operand(p, node))
            return NULL;
    } while (sql_at(p, "when"));
    if (sql_accept(p, "else") && !sql_parse_operand(p, node))
        return NULL;
    return sql_expect(p, "end") ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_cast(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_CAST, NULL, p->token++);
    bool parsed = sql_expect(p, "(") && sql_parse_operand(p, node) && sql_expect(p, "as") &&
                  sql_parse_enclosed_type(p) && sql_expect(p, ")");
    return parsed ? sql_finish(p, node) : NULL;
}

/* The inner rows of array[[1], [2]] go without the keyword. */
static sql_expr *parse_array(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_OPERATION, "array", p->token);
    sql_accept(p, "array");
    p->token++;
    if (!sql_at(p, "]") && !sql_parse_operands(p, node))
        return NULL;
    return sql_expect(p, "]") ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_truth(sql_parser *p)
{
    const sql_token *token = p->token++;
    return sql_node(p, SQL_LITERAL, token->key, token);
}

/* Each starts at its phrase. */
static const struct {
    const char *phrase;
    sql_expr *(*parse)(sql_parser *p);
} forms[] = {
    { "(", parse_parentheses }, { "[", parse_array },         { "array [", parse_array }, { "case", parse_case },
    { "cast (", parse_cast },   { "exists (", parse_exists }, { "false", parse_truth },   { "true", parse_truth },
};

static sql_expr *parse_single_token(sql_parser *p, sql_expr_kind kind)
{
    const sql_token *token = p->token++;
    return sql_node(p, kind, token->text, token);
}

static sql_expr *parse_typed_literal(sql_parser *p)
{
    bool is_interval = sql_at(p, "interval");
    sql_expr *node = sql_node(p, SQL_CAST, NULL, p->token);
    if (!sql_parse_type(p))
        return NULL;
    if (p->token->kind != TOKEN_STRING && p->token->kind != TOKEN_NUMBER)
        return sql_unexpected(p, "a string");
    sql_adopt(node, parse_single_token(p, SQL_LITERAL));
    if (is_interval && sql_accept_interval_unit(p)) {
        node->kind = SQL_OPERATION; /* the literal alone is no longer the value */
        node->text = "interval";
    }
    return sql_finish(p, node);
}

/* A column, `t.*` or a call. */
static sql_expr *parse_named(sql_parser *p)
{
    const sql_token *first = p->token;
    const char *schema = NULL, *table = NULL, *name = sql_parse_name(p, "an expression");
    bool is_star = false;
    while (name && sql_accept(p, ".")) {
        schema = table;
        table = name;
        is_star = sql_accept(p, "*");
        name = is_star ? NULL : sql_parse_label(p, "a column");
    }
    if (!name && !is_star)
        return NULL;
    if (name && sql_at(p, "("))
        return sql_parse_call(p, first);

    sql_expr *node = sql_node(p, is_star ? SQL_STAR : SQL_COLUMN, name, first);
    node->table = table;
    node->schema = schema;
    if (name)
        SQL_APPEND(p->arena, p->sql->column_names, name);
    return node;
}

sql_expr *sql_parse_term(sql_parser *p)
{
    switch (p->token->kind) {
    case TOKEN_NUMBER:
        return parse_single_token(p, SQL_NUMBER);
    case TOKEN_STRING:
        return parse_single_token(p, SQL_LITERAL);
    case TOKEN_ENCODED_STRING:
        return parse_single_token(p, SQL_CONSTANT);
    case TOKEN_PARAMETER:
        if (p->lone_expression)
            return sql_fail(p->sql, p->token->span.start, p->err, DW_E_REFUSED,
                            "this expression may hold no parameter");
        return parse_single_token(p, SQL_CONSTANT);
    default:
        break;
    }
    for (size_t i = 0; i < DW_COUNT(forms); i++)
        if (sql_at(p, forms[i].phrase))
            return forms[i].parse(p);
    if (sql_token_is_any(p->token, constants) && !sql_token_is(p->token + 1, "("))
        return parse_single_token(p, SQL_CONSTANT);
    return sql_at_typed_literal(p) ? parse_typed_literal(p) : parse_named(p);
}
