/* Arrays and structs, and the forms that bind variables: lambdas, list comprehensions and WITH(). */
#include "libdw/sql/parser.h"

/* Variables */

bool sql_is_variable(const sql_parser *p, const sql_name *name)
{
    for (size_t i = 0; i < p->variable_count; i++)
        if (sql_same(p->variables[i], name))
            return true;
    return false;
}

static bool bind(sql_parser *p, const sql_token *variable)
{
    if (p->variable_count == DW_COUNT(p->variables))
        return sql_fail(p->sql, variable->span.start, p->err, DW_E_LIMIT, "more than %zu variables are in scope",
                        DW_COUNT(p->variables));
    p->variables[p->variable_count++] = variable->name;
    return true;
}

/* Lambdas */

/* Where -> also reads JSON, only these take a lambda. */
static bool takes_lambda(const sql_expr *call)
{
    const char *name = call->name->folded->text;
    bool has_list = call->first || call->kind == SQL_EACH;
    return has_list && (sql_listed(DW_LIST("apply", "columns", "filter", "reduce", "transform"), name) ||
                        dw_starts_with(name, "list_") || dw_starts_with(name, "array_"));
}

/* The token after `x`, `x int` or `(x, y)`, or NULL. */
static const sql_token *past_variables(const sql_token *token)
{
    if (sql_token_is(token, "("))
        return sql_token_is_name(token + 1) && !sql_token_is(token + 2, "->") ? sql_token_after(token) : NULL;
    if (!sql_token_is_name(token))
        return NULL;
    if (!sql_token_is_name(++token))
        return token;
    return sql_token_is(++token, "(") ? sql_token_after(token) : token;
}

static bool at_worded_lambda(const sql_parser *p)
{
    return sql_at(p, "lambda") && sql_token_is_name(p->token + 1) && sql_token_is_any(p->token + 2, DW_LIST(":", ","));
}

bool sql_at_lambda(const sql_parser *p, const sql_expr *call)
{
    if (!sql_has(p->dialect, SQL_LAMBDAS))
        return false;
    const sql_token *arrow = past_variables(p->token);
    if (!arrow || !sql_token_is(arrow, "->"))
        return at_worded_lambda(p);
    return !sql_has(p->dialect, SQL_JSON_ARROWS) ||
           (takes_lambda(call) && !(arrow[1].kind == TOKEN_STRING && sql_token_ends_list(arrow + 2)));
}

static bool parse_variables(sql_parser *p, bool several)
{
    do {
        if (!sql_parse_name(p, "a variable") || !bind(p, p->token - 1))
            return false;
        if (sql_token_is_name(p->token) && !sql_parse_type(p))
            return false;
    } while (several && sql_accept(p, ","));
    return true;
}

static bool parse_lambda_head(sql_parser *p)
{
    if (at_worded_lambda(p)) {
        p->token++;
        return parse_variables(p, true) && sql_expect(p, ":");
    }
    bool enclosed = sql_accept(p, "(");
    return parse_variables(p, enclosed) && (!enclosed || sql_expect(p, ")")) && sql_expect(p, "->");
}

sql_expr *sql_parse_lambda(sql_parser *p)
{
    size_t outer_count = p->variable_count;
    sql_expr *node = sql_node(p, SQL_OPERATION, NULL, p->token);
    bool parsed = parse_lambda_head(p) && sql_parse_operand(p, node);
    p->variable_count = outer_count;
    return parsed ? sql_finish(p, node) : NULL;
}

/* with(a as x + 1, a * a) */
sql_expr *sql_parse_with_expression(sql_parser *p)
{
    size_t outer_count = p->variable_count;
    sql_expr *node = sql_node(p, SQL_OPERATION, NULL, p->token);
    for (p->token += 2; sql_token_is_name(p->token) && sql_token_is(p->token + 1, "as");) {
        const sql_token *variable = p->token;
        p->token += 2;
        if (!sql_parse_operand(p, node) || !bind(p, variable) || !sql_expect(p, ","))
            return NULL;
    }
    bool parsed = sql_parse_operand(p, node) && sql_expect(p, ")");
    p->variable_count = outer_count;
    return parsed ? sql_finish(p, node) : NULL;
}

/* Arrays */

/* The FOR of a comprehension whose element starts here, or NULL. */
static const sql_token *find_for(const sql_token *token)
{
    while (token->kind != TOKEN_END && !sql_token_is_any(token, DW_LIST("for", ",", "]")))
        token = sql_token_after(token);
    return sql_token_is(token, "for") ? token : NULL;
}

/* x + 1 for x in list if x > 0 */
static bool parse_comprehension(sql_parser *p, sql_expr *node, const sql_token *keyword)
{
    size_t outer_count = p->variable_count;
    for (const sql_token *before = keyword; sql_token_is_name(before + 1); before += 2) {
        if (!bind(p, before + 1))
            return false;
        if (!sql_token_is(before + 2, ","))
            break;
    }
    if (!sql_parse_operand(p, node) || !sql_expect(p, "for"))
        return false;

    /* The list itself does not see them. */
    p->variable_count = outer_count;
    const sql_token *variables = p->token;
    while (sql_token_is_name(p->token) || sql_at(p, ","))
        p->token++;
    const sql_token *end = p->token;
    if (!sql_expect(p, "in") || !sql_parse_operand(p, node))
        return false;
    for (; variables < end; variables++)
        if (variables->name && !bind(p, variables))
            return false;
    bool parsed = !sql_accept(p, "if") || sql_parse_operand(p, node);
    p->variable_count = outer_count;
    return parsed;
}

/* The names in struct<a int, b int>, which has been parsed from `first`. A field without one has NULL. */
static sql_mentions field_names(sql_parser *p, const sql_token *first)
{
    sql_mentions names = { 0 };
    const sql_token *token = first + 1;
    for (int depth = 0; depth > 0 || token == first + 1; token = sql_token_after(token)) {
        depth += sql_angle_change(token);
        if (depth == 1 && (token == first + 1 || sql_token_is(token, ","))) {
            bool is_named = sql_token_is_label(token + 1) && sql_token_is_label(token + 2);
            DW_PUSH(p->arena, names, (sql_mention){ is_named ? token[1].name : NULL, token[1].span });
        }
    }
    return names;
}

static void label_fields(sql_expr *row, sql_mentions names)
{
    row->kind = SQL_STRUCT;
    sql_expr *field = row->first;
    for (size_t i = 0; field && i < names.count; i++, field = field->next)
        field->label = names.items[i].name;
}

/* The inner rows of array[[1], [2]] go without the keyword. */
sql_expr *sql_parse_array(sql_parser *p)
{
    const sql_token *first = p->token;
    sql_expr *node = sql_node(p, SQL_ARRAY, NULL, first);
    if (sql_at(p, "array <") && !sql_parse_type(p))
        return NULL;
    if (!sql_accept(p, "array [") && !sql_expect(p, "["))
        return NULL;
    const sql_token *keyword = sql_has(p->dialect, SQL_LAMBDAS) && p->token[-1].reach ? find_for(p->token) : NULL;
    if (keyword) {
        node->kind = SQL_OPERATION;
        if (!parse_comprehension(p, node, keyword))
            return NULL;
    } else if (!sql_at(p, "]") && !sql_parse_operands(p, node)) {
        return NULL;
    }
    if (sql_token_is(first, "array < struct <")) {
        sql_mentions names = field_names(p, first + 2);
        for (sql_expr *element = node->first; element; element = element->next)
            if (element->kind == SQL_ROW)
                label_fields(element, names);
    }
    return sql_expect(p, "]") ? sql_finish(p, node) : NULL;
}

/* Structs */

/* struct<a int>(1) */
sql_expr *sql_parse_struct(sql_parser *p)
{
    const sql_token *first = p->token;
    sql_expr *node = sql_node(p, SQL_STRUCT, first->name, first);
    if (!sql_parse_type(p) || !sql_parse_arguments(p, node))
        return NULL;
    label_fields(node, field_names(p, first));
    return sql_finish(p, node);
}

static bool parse_member(sql_parser *p, sql_expr *node)
{
    const sql_token *key = p->token;
    bool is_plain = key->kind == TOKEN_STRING || key->kind == TOKEN_NUMBER ||
                    (sql_token_is_label(key) && sql_has(p->dialect, SQL_PREFIX_ALIASES) && node->kind == SQL_STRUCT);
    if (is_plain && sql_token_is(key + 1, ":")) {
        p->token += 2;
        if (!sql_parse_operand(p, node))
            return false;
        node->last->label = key->name;
        return true;
    }
    /* A key that is computed, or a star. */
    node->kind = SQL_OPERATION;
    return sql_parse_operand(p, node) && (!sql_accept(p, ":") || sql_parse_operand(p, node));
}

/* {'a': 1}, or the same after MAP */
sql_expr *sql_parse_braces(sql_parser *p)
{
    sql_expr *node = sql_node(p, sql_at(p, "map") ? SQL_OPERATION : SQL_STRUCT, NULL, p->token);
    sql_accept(p, "map");
    p->token++;
    if (sql_at(p, "{") && node->kind == SQL_STRUCT)
        return sql_fail(p->sql, node->span.start, p->err, DW_E_INVALID, "this is Jinja; give the compiled SQL");
    for (bool more = !sql_at(p, "}"); more; more = sql_accept_comma(p))
        if (!parse_member(p, node))
            return NULL;
    return sql_expect(p, "}") ? sql_finish(p, node) : NULL;
}
