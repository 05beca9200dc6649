/* Operators, by precedence climbing. The levels are PostgreSQL's. SQLite's differ in places, but never so as to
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

sql_expr *sql_node(sql_parser *p, sql_expr_kind kind, const char *text, const sql_token *first)
{
    sql_expr *node = dw_arena_alloc(p->arena, 1, sizeof *node);
    *node = (sql_expr){ .kind = kind, .text = text, .span = sql_span_from(p, first) };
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
    } while (sql_accept(p, ","));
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

static bool members(sql_parser *p, sql_expr *node, DW_UNUSED binding tighter)
{
    if (sql_at_subquery(p))
        return sql_adopt(node, sql_parse_subquery_term(p, SQL_SUBQUERY, p->token));
    return sql_accept(p, "( )") || (sql_expect(p, "(") && sql_parse_operands(p, node) && sql_expect(p, ")"));
}

static bool type(sql_parser *p, DW_UNUSED sql_expr *node, DW_UNUSED binding tighter)
{
    return sql_parse_type(p);
}

/* Of a field or a collation. */
static bool label(sql_parser *p, DW_UNUSED sql_expr *node, DW_UNUSED binding tighter)
{
    do {
        if (!sql_parse_label(p, "a name"))
            return false;
    } while (sql_accept(p, "."));
    return true;
}

/* [i], or a slice with either end left out. */
static bool subscript(sql_parser *p, sql_expr *node, DW_UNUSED binding tighter)
{
    if (!sql_at(p, ":") && !sql_parse_operand(p, node))
        return false;
    if (sql_accept(p, ":") && !sql_at(p, "]") && !sql_parse_operand(p, node))
        return false;
    return sql_expect(p, "]");
}

/* A phrase comes before any that it starts with. */
static const struct infix {
    const char *phrase;
    binding binds;
    sql_expr_kind kind;
    rest_parser *parse_rest; /* NULL if nothing follows */
} infixes[] = {
    { "or", BINDS_OR, SQL_OR, right_operand },
    { "and", BINDS_AND, SQL_AND, right_operand },

    { "is distinct from", BINDS_IS, SQL_OPERATION, right_operand },
    { "is not distinct from", BINDS_IS, SQL_OPERATION, right_operand },
    { "is null", BINDS_IS, SQL_OPERATION },
    { "is not null", BINDS_IS, SQL_OPERATION },
    { "is unknown", BINDS_IS, SQL_OPERATION },
    { "is not unknown", BINDS_IS, SQL_OPERATION },
    { "is not", BINDS_IS, SQL_OPERATION, right_operand },
    { "is", BINDS_IS, SQL_OPERATION, right_operand },
    { "isnull", BINDS_IS, SQL_OPERATION },
    { "notnull", BINDS_IS, SQL_OPERATION },
    { "not null", BINDS_IS, SQL_OPERATION },

    { "=", BINDS_COMPARISON, SQL_EQUAL, right_operand },
    { "==", BINDS_COMPARISON, SQL_EQUAL, right_operand },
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
    { "like", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "not like", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "ilike", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "not ilike", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "similar to", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "not similar to", BINDS_PATTERN, SQL_OPERATION, pattern },
    { "glob", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not glob", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "regexp", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "not regexp", BINDS_PATTERN, SQL_OPERATION, right_operand },
    { "overlaps", BINDS_PATTERN, SQL_OPERATION, right_operand },

    { "+", BINDS_SUM, SQL_OPERATION, right_operand },
    { "-", BINDS_SUM, SQL_OPERATION, right_operand },
    { "*", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "/", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "%", BINDS_PRODUCT, SQL_OPERATION, right_operand },
    { "^", BINDS_POWER, SQL_OPERATION, right_operand },
    { "at time zone", BINDS_ZONE, SQL_OPERATION, right_operand },
    { "collate", BINDS_ZONE, SQL_OPERATION, label },

    { "::", BINDS_SUFFIX, SQL_CAST, type },
    { "[", BINDS_SUFFIX, SQL_OPERATION, subscript },
    { ".", BINDS_SUFFIX, SQL_OPERATION, label },
};

/* The phrase is NULL if no operator is next. */
static struct infix next_infix(const sql_parser *p)
{
    for (size_t i = 0; i < DW_COUNT(infixes); i++)
        if (*infixes[i].phrase == *p->token->key && sql_at(p, infixes[i].phrase))
            return infixes[i];
    /* ||, the JSON operators, and whatever an extension defines. */
    return (struct infix){ p->token->kind == TOKEN_OPERATOR ? p->token->key : NULL, BINDS_OTHER, SQL_OPERATION,
                           right_operand };
}

static sql_expr *parse_prefixed(sql_parser *p)
{
    const sql_token *first = p->token;
    bool is_not = sql_accept(p, "not");
    if (!is_not && !sql_accept_any(p, DW_LIST("-", "+", "~", "@", "|/", "||/", "!!")))
        return sql_parse_term(p);

    sql_expr *operand = parse_binding(p, is_not ? BINDS_NOT : BINDS_SIGN);
    if (!operand)
        return NULL;
    if (sql_token_is(first, "-") && first[1].kind == TOKEN_NUMBER && operand->kind == SQL_NUMBER)
        return sql_node(p, SQL_NUMBER, dw_arena_format(p->arena, "-%s", operand->text), first);
    sql_expr *node = sql_node(p, is_not ? SQL_NOT : SQL_OPERATION, first->key, first);
    sql_adopt(node, operand);
    return node;
}

static sql_expr *parse_binding(sql_parser *p, binding loosest)
{
    const sql_token *first = p->token;
    sql_expr *left = sql_descend(p) ? parse_prefixed(p) : NULL;
    if (!left)
        return NULL;

    for (struct infix op = next_infix(p); op.phrase && op.binds >= loosest; op = next_infix(p)) {
        sql_accept(p, op.phrase);
        bool lengthens_list = left->kind == op.kind && (op.kind == SQL_AND || op.kind == SQL_OR);
        if (!lengthens_list) {
            sql_expr *node = sql_node(p, op.kind, op.phrase, first);
            sql_adopt(node, left);
            left = node;
        }
        if (op.parse_rest && !op.parse_rest(p, left, op.binds + 1))
            return NULL;
        sql_finish(p, left);
    }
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
