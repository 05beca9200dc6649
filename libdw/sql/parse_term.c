/* Terms: literals, names, parentheses, and the forms that start with a keyword. */
#include "libdw/sql/parser.h"

enum { LONGEST_INTERVAL = 64 };

sql_expr *sql_parse_subquery_term(sql_parser *p, sql_expr_kind kind, const sql_token *first)
{
    sql_expr *node = sql_node(p, kind, NULL, first);
    node->query = sql_parse_subquery(p);
    return node->query ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_exists(sql_parser *p)
{
    /* Spark also has exists(array, lambda). */
    if (!sql_opens_subquery(p, p->token + 1))
        return sql_parse_named(p);
    const sql_token *first = p->token++;
    return sql_parse_subquery_term(p, SQL_EXISTS, first);
}

static sql_expr *parse_parentheses(sql_parser *p)
{
    if (sql_opens_subquery(p, p->token))
        return sql_parse_subquery_term(p, SQL_SUBQUERY, p->token);
    sql_expr *node = sql_node(p, SQL_PARENS, NULL, p->token++);
    do {
        if (!sql_parse_operand(p, node))
            return NULL;
        if (sql_accept(p, "as") && !(node->last->label = sql_parse_label(p, "the name of a field")))
            return NULL;
    } while (sql_accept_comma(p));
    if (node->first != node->last)
        node->kind = SQL_ROW;
    return sql_expect(p, ")") ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_case(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_CASE, NULL, p->token++);
    if (!sql_at(p, "when")) {
        node->kind = SQL_OPERATION;
        if (!sql_parse_operand(p, node))
            return NULL;
    }
    do {
        if (!sql_expect(p, "when") || !sql_parse_operand(p, node) || !sql_expect(p, "then") ||
            !sql_parse_operand(p, node))
            return NULL;
    } while (sql_at(p, "when"));
    if (sql_accept(p, "else") && !sql_parse_operand(p, node))
        return NULL;
    return sql_expect(p, "end") ? sql_finish(p, node) : NULL;
}

/* A format or a default makes the result more than a copy. */
static bool parse_cast_options(sql_parser *p, sql_expr *cast)
{
    sql_accept_any(p, DW_LIST("rename fields", "add fields"));
    if (!sql_token_is_any(p->token, DW_LIST("format", "default")))
        return true;
    sql_expr *converted = sql_node(p, SQL_OPERATION, NULL, p->token);
    sql_adopt(converted, cast->first);
    cast->first = cast->last = NULL;
    sql_adopt(cast, converted);
    while (sql_accept_any(p, DW_LIST("format", "default"))) {
        if (!sql_parse_operand(p, converted))
            return false;
        sql_accept(p, "on conversion error");
    }
    return true;
}

static sql_expr *parse_cast(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_CAST, NULL, p->token);
    p->token += 2;
    bool parsed = sql_parse_operand(p, node) && sql_expect(p, "as") && (node->name = sql_parse_enclosed_type(p)) &&
                  parse_cast_options(p, node) && sql_expect(p, ")");
    return parsed ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_convert(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_CAST, NULL, p->token);
    p->token += 2;
    bool parsed = (node->name = sql_parse_enclosed_type(p)) && sql_expect(p, ",") && sql_parse_operand(p, node) &&
                  sql_expect(p, ")");
    return parsed ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_single_token(sql_parser *p, sql_expr_kind kind)
{
    const sql_token *token = p->token++;
    return sql_node(p, kind, token->kind == TOKEN_WORD ? token->name->folded : token->name, token);
}

static sql_expr *parse_truth(sql_parser *p)
{
    return parse_single_token(p, SQL_LITERAL);
}

static sql_expr *parse_null(sql_parser *p)
{
    return parse_single_token(p, SQL_NULL);
}

static bool is_string(const sql_token *token)
{
    return token->kind == TOKEN_STRING || token->kind == TOKEN_ENCODED_STRING;
}

static sql_expr *parse_string(sql_parser *p)
{
    sql_expr *node = parse_single_token(p, p->token->kind == TOKEN_STRING ? SQL_LITERAL : SQL_CONSTANT);
    for (; is_string(p->token) && sql_has(p->dialect, SQL_ADJACENT_STRINGS); p->token++)
        node->kind = SQL_CONSTANT;
    if (p->token[-1].kind == TOKEN_ENCODED_STRING && sql_at(p, "uescape") && is_string(p->token + 1))
        p->token += 2;
    return sql_finish(p, node);
}

static sql_expr *parse_typed_literal(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_CAST, NULL, p->token);
    if (!sql_parse_type(p))
        return NULL;
    if (!is_string(p->token))
        return sql_unexpected(p, "a string");
    sql_adopt(node, parse_string(p));
    return sql_finish(p, node);
}

/* A column can be called `interval`, so short of a literal it takes a unit further on to tell. */
static bool at_interval(const sql_parser *p)
{
    const sql_token *token = p->token + 1;
    if (p->token->traits & WORD_RESERVED || is_string(token) || token->kind == TOKEN_NUMBER)
        return true;
    if (token->traits & (WORD_RESERVED | WORD_NEEDS_AS) || (token->kind == TOKEN_OPERATOR && !sql_token_is(token, "-")))
        return sql_token_is(token, "case");
    for (size_t i = 0; i < LONGEST_INTERVAL && !sql_token_ends_list(token) && !(token->traits & WORD_RESERVED); i++) {
        bool ends_operand = token->kind != TOKEN_OPERATOR && !sql_token_is(token, ".");
        token = sql_token_after(token);
        if (ends_operand && token->traits & WORD_INTERVAL_UNIT)
            return true;
    }
    return false;
}

static sql_expr *parse_interval(sql_parser *p)
{
    if (!at_interval(p))
        return sql_parse_named(p);
    sql_expr *node = sql_node(p, SQL_OPERATION, NULL, p->token++);
    do {
        bool is_whole = is_string(p->token) && !sql_token_is(p->token + 1, "||");
        if (!sql_adopt(node, is_whole ? parse_string(p) : sql_parse_arithmetic(p)))
            return NULL;
    } while (sql_accept_interval_unit(p) && (is_string(p->token) || p->token->kind == TOKEN_NUMBER) &&
             p->token[1].traits & WORD_INTERVAL_UNIT);
    return sql_finish(p, node);
}

/* A word that changes nothing for lineage, as in `prior id` and `approximate count(*)`, or else a name. */
static sql_expr *parse_marked(sql_parser *p)
{
    const sql_token *next = p->token + 1;
    bool is_mark = sql_at(p, "prior") ? p->in_hierarchy : sql_at(p, "connect_by_root") || sql_token_is(next + 1, "(");
    if (!is_mark || !sql_token_is_name(next))
        return sql_parse_named(p);
    sql_expr *node = sql_node(p, SQL_OPERATION, NULL, p->token++);
    return sql_adopt(node, sql_parse_arithmetic(p)) ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_identifier_call(sql_parser *p)
{
    const sql_token *first = p->token;
    if (first[2].kind != TOKEN_STRING || first[1].reach != 2)
        return sql_parse_named(p);
    sql_mentions path = { 0 };
    sql_split_name(p, first + 2, &path);
    p->token += 4;
    return sql_at(p, "(") ? sql_parse_call(p, first, NULL) : sql_column_node(p, path, first);
}

static sql_expr *parse_column_set(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_EACH, p->token->name, p->token);
    p->token++;
    if (!sql_parse_arguments(p, node))
        return NULL;
    if (!node->first)
        return sql_unexpected(p, "columns to choose");
    p->each = node;
    return sql_finish(p, node);
}

/* *columns(...) passes them all as arguments, rather than repeating the item. */
static sql_expr *parse_unpacked(sql_parser *p)
{
    const sql_expr *each = p->each;
    p->token++;
    sql_expr *node = parse_column_set(p);
    p->each = each;
    return node;
}

static sql_expr *parse_bare_star(sql_parser *p)
{
    const sql_token *first = p->token++;
    return sql_parse_star(p, (sql_mentions){ 0 }, first);
}

/* **array, which spreads its elements. */
static sql_expr *parse_spread(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_OPERATION, NULL, p->token);
    p->token += 2;
    return sql_adopt(node, sql_parse_arithmetic(p)) ? sql_finish(p, node) : NULL;
}

/* ?, $1, or :name where the lexer leaves the colon apart. */
static sql_expr *parse_parameter(sql_parser *p)
{
    const sql_token *first = p->token;
    if (p->lone_expression)
        return sql_fail(p->sql, first->span.start, p->err, DW_E_REFUSED, "this expression may hold no parameter");
    if (sql_at_position(p))
        return sql_parse_position(p, (sql_mentions){ 0 }, first);
    if (sql_accept(p, ":") && p->token->kind != TOKEN_NUMBER && !sql_token_is_label(p->token))
        return sql_unexpected(p, "the name of a parameter");
    p->token++;
    return sql_node(p, SQL_CONSTANT, NULL, first);
}

static sql_expr *parse_hash_position(sql_parser *p)
{
    const sql_token *first = p->token++;
    if (p->token->kind != TOKEN_NUMBER)
        return sql_unexpected(p, "the position of a column");
    return sql_node(p, SQL_POSITION, p->token++->name, first);
}

/* Each starts at its phrase. A first word must have WORD_OPENS_TERM. */
static const struct {
    const char *phrase;
    sql_expr_parser *parse;
    sql_feature feature;
} forms[] = {
    { "(", parse_parentheses },
    { "cast (", parse_cast },
    { "case", parse_case },
    { "null", parse_null },
    { "true", parse_truth },
    { "false", parse_truth },
    { "* columns (", parse_unpacked, SQL_COLUMN_SETS },
    { "* *", parse_spread },
    { "*", parse_bare_star },
    { ":", parse_parameter, SQL_COLON_PATHS },
    { "#", parse_hash_position, SQL_HASH_POSITIONS },
    { "[", sql_parse_array },
    { "{", sql_parse_braces },
    { "approximate", parse_marked, SQL_HIERARCHIES },
    { "array [", sql_parse_array },
    { "array <", sql_parse_array, SQL_ANGLE_TYPES },
    { "columns (", parse_column_set, SQL_COLUMN_SETS },
    { "connect_by_root", parse_marked, SQL_HIERARCHIES },
    { "convert (", parse_convert, SQL_LEADING_TYPES },
    { "exists (", parse_exists },
    { "identifier (", parse_identifier_call, SQL_IDENTIFIER_CALLS },
    { "interval", parse_interval, SQL_TYPED_LITERALS },
    { "map {", sql_parse_braces },
    { "prior", parse_marked, SQL_HIERARCHIES },
    { "range < date >", parse_typed_literal, SQL_ANGLE_TYPES },
    { "range < datetime >", parse_typed_literal, SQL_ANGLE_TYPES },
    { "range < timestamp >", parse_typed_literal, SQL_ANGLE_TYPES },
    { "safe_cast (", parse_cast },
    { "struct <", sql_parse_struct, SQL_ANGLE_TYPES },
    { "try_cast (", parse_cast },
    { "with (", sql_parse_with_expression, SQL_WITH_EXPRESSIONS },
};

sql_expr *sql_parse_term(sql_parser *p)
{
    const sql_token *token = p->token;
    switch (token->kind) {
    case TOKEN_NUMBER:
        return parse_single_token(p, SQL_NUMBER);
    case TOKEN_STRING:
    case TOKEN_ENCODED_STRING:
        return parse_string(p);
    case TOKEN_PARAMETER:
        return parse_parameter(p);
    default:
        break;
    }
    for (size_t i = 0; (token->kind != TOKEN_WORD || token->traits & WORD_OPENS_TERM) && i < DW_COUNT(forms); i++)
        if (sql_at(p, forms[i].phrase) && sql_has(p->dialect, forms[i].feature))
            return forms[i].parse(p);
    if (token->traits & WORD_CONSTANT && !sql_token_is_any(token + 1, DW_LIST("(", ".")))
        return parse_single_token(p, SQL_CONSTANT);
    return sql_at_typed_literal(p) ? parse_typed_literal(p) : sql_parse_named(p);
}
