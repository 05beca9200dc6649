/* Operators, by precedence climbing. The levels are PostgreSQL's. Other dialects differ in places, but never so as to
 * change which columns an expression reads. */
#include "libdw/sql/parser.h"

typedef enum {
    BINDS_OR = 1,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_COMPARISON,
    BINDS_PATTERN,
    BINDS_OTHER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_POWER,
    BINDS_ZONE,
    BINDS_SIGN,
    BINDS_SUFFIX,
} binding;

/* Parses what follows an operator into `node`, which already holds what came before it. */
typedef bool rest_parser(sql_parser *p, sql_expr *node, binding tighter);

static sql_expr *parse_binding(sql_parser *p, binding loosest);

sql_expr *sql_node(sql_parser *p, sql_expr_kind kind, const sql_name *name, const sql_token *first)
{
    sql_expr *node = dw_arena_alloc(p->arena, 1, sizeof *node);
    node->kind = kind;
    node->name = name;
    node->span = sql_span_from(p, first);
    return node;
}

sql_expr *sql_finish(const sql_parser *p, sql_expr *node)
{
    node->span.end = p->token[-1].span.end;
    return node;
}

bool sql_adopt(sql_expr *parent, sql_expr *operand)
{
    if (!operand)
        return false;
    operand->parent = parent;
    if (parent->last)
        parent->last->next = operand;
    else
        parent->first = operand;
    parent->last = operand;
    return true;
}

bool sql_parse_operand(sql_parser *p, sql_expr *parent)
{
    return sql_adopt(parent, sql_parse_expr(p));
}

bool sql_parse_operands(sql_parser *p, sql_expr *parent)
{
    do {
        if (!sql_parse_operand(p, parent))
            return false;
    } while (sql_accept_comma(p));
    return true;
}

bool sql_parse_into(sql_parser *p, sql_expr_parser *parse_one, sql_exprs *list)
{
    const sql_expr *expr = parse_one(p);
    if (expr)
        DW_PUSH(p->arena, *list, expr);
    return expr != NULL;
}

bool sql_parse_list(sql_parser *p, sql_expr_parser *parse_one, sql_exprs *list)
{
    do {
        if (!sql_parse_into(p, parse_one, list))
            return false;
    } while (sql_accept_comma(p));
    return true;
}

static bool right_operand(sql_parser *p, sql_expr *node, binding tighter)
{
    return sql_adopt(node, parse_binding(p, tighter));
}

static bool bounds(sql_parser *p, sql_expr *node, binding tighter)
{
    sql_accept_any(p, DW_LIST("symmetric", "asymmetric"));
    return right_operand(p, node, tighter) && sql_expect(p, "and") && right_operand(p, node, tighter);
}

static bool pattern(sql_parser *p, sql_expr *node, binding tighter)
{
    return right_operand(p, node, tighter) && (!sql_accept(p, "escape") || right_operand(p, node, tighter));
}

static bool members(sql_parser *p, sql_expr *node, binding tighter)
{
    if (sql_opens_subquery(p, p->token))
        return sql_adopt(node, sql_parse_subquery_term(p, SQL_SUBQUERY, p->token));
    if (!sql_at(p, "(") && sql_has(p->dialect, SQL_IN_VALUES)) {
        node->kind = SQL_OPERATION;
        return right_operand(p, node, tighter);
    }
    return sql_accept(p, "( )") || (sql_expect(p, "(") && sql_parse_operands(p, node) && sql_expect(p, ")"));
}

/* What follows IS or IS NOT, other than NULL and DISTINCT FROM. */
static bool property(sql_parser *p, sql_expr *node, binding tighter)
{
    if (sql_accept(p, "json")) {
        sql_accept_any(p, DW_LIST("value", "scalar", "array", "object"));
        sql_accept_any(p, DW_LIST("with unique keys", "without unique keys", "with unique", "without unique"));
        return true;
    }
    return sql_accept_any(p, DW_LIST("unknown", "document", "normalized", "nfc normalized", "nfd normalized",
                                     "nfkc normalized", "nfkd normalized")) ||
           right_operand(p, node, tighter);
}

static bool type(sql_parser *p, sql_expr *node, DW_UNUSED binding tighter)
{
    node->name = sql_parse_type(p);
    return node->name != NULL;
}

static bool collation(sql_parser *p, DW_UNUSED sql_expr *node, DW_UNUSED binding tighter)
{
    do {
        if (p->token->kind == TOKEN_STRING)
            p->token++;
        else if (!sql_parse_label(p, "a collation"))
            return false;
    } while (sql_accept(p, "."));
    return true;
}

/* operator(pg_catalog.+) */
static bool qualified_operator(sql_parser *p, sql_expr *node, binding tighter)
{
    p->token--;
    return sql_skip_inert(p) && right_operand(p, node, tighter);
}

static bool field(sql_parser *p, sql_expr *node, DW_UNUSED binding tighter)
{
    node->name = sql_parse_label(p, "the name of a field");
    return node->name != NULL;
}

/* [i], [*], or a slice with any of its parts left out. */
static bool subscript(sql_parser *p, sql_expr *node, DW_UNUSED binding tighter)
{
    if (p->token->kind == TOKEN_STRING && sql_token_is(p->token + 1, "]")) {
        *node = (sql_expr){
            SQL_FIELD,         .quoted = true, .span = node->span, .name = p->token++->name, .first = node->first,
            .last = node->last
        };
    } else if (!sql_accept(p, "*")) {
        do {
            if (!sql_token_is_any(p->token, DW_LIST(":", "::", "]")) && !sql_parse_operand(p, node))
                return false;
        } while (sql_accept_any(p, DW_LIST(":", "::")));
    }
    return sql_expect(p, "]");
}

/* The first step of a path into JSON. The others read as fields and subscripts. */
static bool json_step(sql_parser *p, DW_UNUSED sql_expr *node, DW_UNUSED binding tighter)
{
    if (p->token->kind == TOKEN_NUMBER)
        return sql_skip_inert(p);
    return sql_at(p, "[") || sql_parse_label(p, "the name of a field");
}

/* A phrase comes before any that it starts with. */
static const struct infix {
    const char *phrase;
    binding binds;
    sql_expr_kind kind;
    rest_parser *parse_rest; /* NULL if nothing follows */
    sql_feature feature;
} infixes[] = {
    { "=", BINDS_COMPARISON, SQL_EQUAL, right_operand },
    { "and", BINDS_AND, SQL_AND, right_operand },
    { "or", BINDS_OR, SQL_OR, right_operand },

    { "::", BINDS_SUFFIX, SQL_CAST, type },
    { "?::", BINDS_SUFFIX, SQL_CAST, type },
    { ":", BINDS_SUFFIX, SQL_OPERATION, json_step, SQL_COLON_PATHS },
    { "[", BINDS_SUFFIX, SQL_SUBSCRIPT, subscript },
    { ".", BINDS_SUFFIX, SQL_FIELD, field },
    { "( + )", BINDS_SUFFIX, SQL_OPTIONAL },

    { "is null", BINDS_IS, SQL_IS_NULL },
    { "is not null", BINDS_IS, SQL_IS_NOT_NULL },
    { "is distinct from", BINDS_IS, SQL_OPERATION, right_operand },
    { "is not distinct from", BINDS_IS, SQL_NOT_DISTINCT, right_operand },
    { "is not", BINDS_IS, SQL_OPERATION, property },
    { "is", BINDS_IS, SQL_OPERATION, property },
    { "isnull", BINDS_IS, SQL_IS_NULL },
    { "notnull", BINDS_IS, SQL_IS_NOT_NULL },
    { "not null", BINDS_IS, SQL_IS_NOT_NULL },

    { "+", BINDS_SUM, SQL_OPERATION, right_operand },
    { "-", BINDS_SUM, SQL_OPERATION, right_operand },
    { "*", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "/", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "%", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "div", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "^", BINDS_POWER, SQL_OPERATION, right_operand },

    { "==", BINDS_COMPARISON, SQL_EQUAL, right_operand },
    { "<=>", BINDS_COMPARISON, SQL_NOT_DISTINCT, right_operand },
    { "<>", BINDS_COMPARISON, SQL_UNEQUAL, right_operand },
    { "!=", BINDS_COMPARISON, SQL_UNEQUAL, right_operand },
    { "<", BINDS_COMPARISON, SQL_OPERATION, right_operand },
    { "<=", BINDS_COMPARISON, SQL_OPERATION, right_operand },
    { ">", BINDS_COMPARISON, SQL_OPERATION, right_operand },
    { ">=", BINDS_COMPARISON, SQL_OPERATION, right_operand },

    { "in", BINDS_PATTERN, SQL_EQUAL, members },
    { "not in", BINDS_PATTERN, SQL_UNEQUAL, members },
    { "between", BINDS_PATTERN, SQL_OPERATION, bounds },
    { "not between", BINDS_PATTERN, SQL_OPERATION, bounds },
    { "like", BINDS_PATTERN, SQL_LIKE, pattern },
    { "not like", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "ilike", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "not ilike", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "similar to", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "not similar to", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "glob", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not glob", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "match", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not match", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "regexp", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not regexp", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "rlike", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not rlike", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "overlaps", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "operator (", BINDS_OTHER, SQL_OPERATION, qualified_operator },

    { "at time zone", BINDS_ZONE, SQL_OPERATION, right_operand },
    { "at local", BINDS_ZONE, SQL_OPERATION },
    { "collate", BINDS_ZONE, SQL_OPERATION, collation },
};

/* ||, the JSON operators, and whatever an extension defines. */
static const struct infix other_operator = { NULL, BINDS_OTHER, SQL_OPERATION, right_operand };

static const struct infix *next_infix(const sql_parser *p)
{
    const sql_token *token = p->token;
    if (!*token->key || sql_is_one_of(*token->key, ",)") || sql_at(p, "as"))
        return NULL;
    for (const struct infix *op = infixes; op < infixes + DW_COUNT(infixes); op++) {
        if (!sql_token_is(token, op->phrase) || !sql_has(p->dialect, op->feature))
            continue;
        /* With nothing to work on, it is an alias like `div`, or the % of `limit 10%`. */
        bool may_be_idle = op->parse_rest == right_operand && op->binds > BINDS_COMPARISON &&
                           (token->kind == TOKEN_WORD || *token->key == '%');
        return may_be_idle && sql_token_ends_list(token + 1) ? NULL : op;
    }
    /* In Snowflake, ->> starts another statement. */
    bool is_foreign_arrow = dw_starts_with(token->key, "->") && !sql_has(p->dialect, SQL_JSON_ARROWS);
    return token->kind == TOKEN_OPERATOR && !sql_at(p, "|>") && !is_foreign_arrow ? &other_operator : NULL;
}

static sql_expr *parse_prefixed(sql_parser *p)
{
    static const char *const signs[] = { "-", "+", "~", "!", "@", "|/", "||/", "!!", "@-@", "@@", NULL };
    const sql_token *first = p->token;
    bool is_not = sql_accept(p, "not");
    if (!is_not && !(first->kind == TOKEN_OPERATOR && sql_accept_any(p, signs)))
        return sql_parse_term(p);

    sql_expr *operand = parse_binding(p, is_not ? BINDS_NOT : BINDS_SIGN);
    if (!operand)
        return NULL;
    if (sql_token_is(first, "-") && first[1].kind == TOKEN_NUMBER && operand->kind == SQL_NUMBER)
        return sql_node(p, SQL_NUMBER, sql_word(p, dw_arena_format(p->arena, "-%s", operand->name->text)), first);
    sql_expr *node = sql_node(p, is_not || sql_token_is(first, "!") ? SQL_NOT : SQL_OPERATION, NULL, first);
    sql_adopt(node, operand);
    return node;
}

static sql_expr *apply_infix(sql_parser *p, const struct infix *op, sql_expr *left, const sql_token *first)
{
    p->token += op->phrase ? sql_phrase_length(p->token, op->phrase) : 1;
    if (op->kind == SQL_FIELD && sql_accept(p, "*")) {
        sql_expr *star = sql_parse_star(p, (sql_mentions){ 0 }, first);
        return star && sql_adopt(star, left) ? star : NULL;
    }
    if (op->kind == SQL_FIELD && sql_token_is_label(p->token) && sql_token_is(p->token + 1, "(")) {
        p->token++;
        return sql_parse_call(p, first, left);
    }

    sql_expr *node = left;
    bool lengthens_list = left->kind == op->kind && (op->kind == SQL_AND || op->kind == SQL_OR);
    if (!lengthens_list) {
        node = sql_node(p, op->kind, NULL, first);
        sql_adopt(node, left);
    }
    return !op->parse_rest || op->parse_rest(p, node, op->binds + 1) ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_binding(sql_parser *p, binding loosest)
{
    const sql_token *first = p->token;
    sql_expr *left = sql_descend(p) ? parse_prefixed(p) : NULL;
    for (const struct infix *op; left && (op = next_infix(p)) && op->binds >= loosest;)
        left = apply_infix(p, op, left, first);
    sql_ascend(p);
    return left;
}

sql_expr *sql_parse_expr(sql_parser *p)
{
    return parse_binding(p, BINDS_OR);
}

sql_expr *sql_parse_arithmetic(sql_parser *p)
{
    return parse_binding(p, BINDS_OTHER);
}
