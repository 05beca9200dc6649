/* Types. After `::` an alias may follow, so the names of more than one word have to be known. */
#include "libdw/sql/parser.h"

static const char *const long_names[] = {
    "double precision",
    "character varying",
    "char varying",
    "nchar varying",
    "binary varying",
    "bit varying",
    "national character varying",
    "national character",
    NULL,
};
static const char *const time_zones[] = { "with time zone", "without time zone", "with local time zone", NULL };
/* What can follow the type in a cast. */
static const char *const cast_options[] = { "format", "default", "rename fields", "add fields", NULL };

/* The (10, 2) of a numeric, or the fields of a row. */
static bool parse_modifiers(sql_parser *p)
{
    return !sql_at(p, "(") || sql_at(p, "( + )") || sql_skip_inert(p);
}

int sql_angle_change(const sql_token *token)
{
    return sql_token_is(token, "<") - sql_token_is(token, ">") - 2 * sql_token_is(token, ">>");
}

static bool parse_angle_brackets(sql_parser *p)
{
    if (!sql_has(p->dialect, SQL_ANGLE_TYPES) ||
        !sql_token_is_any(p->token - 1, DW_LIST("array <", "map <", "range <", "struct <", "struct <>")))
        return true;
    int depth = 0;
    do {
        depth += sql_angle_change(p->token);
        if (!sql_skip_inert(p))
            return false;
    } while (depth > 0);
    return true;
}

static void accept_dimensions(sql_parser *p)
{
    sql_accept(p, "array");
    while (sql_at(p, "[ ]") || (sql_at(p, "[") && p->token->reach == 2 && p->token[1].kind == TOKEN_NUMBER))
        p->token = sql_token_after(p->token);
}

static bool parse_type_name(sql_parser *p)
{
    if (sql_accept_any(p, long_names))
        return true;
    if (sql_accept(p, "interval")) {
        sql_accept_interval_unit(p);
        return true;
    }
    if (sql_at(p, "union (")) {
        p->token++;
        return true;
    }
    do {
        if (!sql_parse_name(p, "a type"))
            return false;
    } while (sql_accept(p, "."));
    return true;
}

static void accept_precision(sql_parser *p)
{
    if (sql_at(p, "(") && p->token->reach == 2 && p->token[1].kind == TOKEN_NUMBER)
        p->token += 3;
}

bool sql_accept_interval_unit(sql_parser *p)
{
    if (!(p->token->traits & WORD_INTERVAL_UNIT))
        return false;
    p->token++;
    accept_precision(p);
    if (sql_at(p, "to") && p->token[1].traits & WORD_INTERVAL_UNIT) {
        p->token += 2;
        accept_precision(p);
    }
    return true;
}

static bool parse_one_type(sql_parser *p)
{
    if (!parse_type_name(p) || !parse_angle_brackets(p))
        return false;
    /* What follows array<int> or struct<a int> is a value. */
    if (p->token[-1].kind == TOKEN_OPERATOR)
        return true;
    if (!parse_modifiers(p))
        return false;
    sql_accept_any(p, time_zones);
    accept_dimensions(p);
    return true;
}

static const sql_name *written_from(sql_parser *p, const sql_token *first)
{
    dw_span span = sql_span_from(p, first);
    return sql_intern(&p->sql->names, p->sql->text + span.start, span.end - span.start);
}

const sql_name *sql_parse_type(sql_parser *p)
{
    const sql_token *first = p->token;
    return parse_one_type(p) ? written_from(p, first) : NULL;
}

const sql_name *sql_parse_enclosed_type(sql_parser *p)
{
    const sql_token *first = p->token;
    do {
        if (!parse_one_type(p))
            return NULL;
    } while (sql_token_is_name(p->token) && !sql_token_is_any(p->token, cast_options));
    return written_from(p, first);
}

bool sql_at_typed_literal(const sql_parser *p)
{
    if (!sql_has(p->dialect, SQL_TYPED_LITERALS) || p->token->kind != TOKEN_WORD || !sql_token_is_name(p->token))
        return false;
    const sql_token *next = p->token + 1;
    if (sql_token_is_any(p->token, DW_LIST("timestamp (", "time (")))
        next = sql_token_after(next);
    return next->kind == TOKEN_STRING || next->kind == TOKEN_ENCODED_STRING ||
           (next->kind == TOKEN_WORD && (sql_token_is_any(next, time_zones) || sql_at(p, "double precision")));
}
