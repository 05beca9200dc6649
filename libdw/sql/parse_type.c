/* Types. After `::` an alias may follow, so the names of more than one word have to be known. */
#include "libdw/sql/parser.h"

static const char *const long_names[] = {
    "double precision", "character varying",          "char varying",       "nchar varying",
    "bit varying",      "national character varying", "national character", NULL,
};
static const char *const time_zones[] = { "with time zone", "without time zone", NULL };
static const char *const interval_units[] = { "year", "month", "day", "hour", "minute", "second", NULL };

/* The (10, 2) of a numeric. */
static bool parse_modifiers(sql_parser *p)
{
    if (!sql_accept(p, "("))
        return true;
    do {
        sql_accept(p, "-");
        if (p->token->kind != TOKEN_NUMBER && !sql_token_is_name(p->token))
            return sql_unexpected(p, "a length or a precision");
        p->token++;
    } while (sql_accept(p, ","));
    return sql_expect(p, ")");
}

static bool parse_dimensions(sql_parser *p)
{
    sql_accept(p, "array");
    while (sql_accept(p, "[")) {
        if (p->token->kind == TOKEN_NUMBER)
            p->token++;
        if (!sql_expect(p, "]"))
            return false;
    }
    return true;
}

static bool parse_type_name(sql_parser *p)
{
    if (sql_accept_any(p, long_names))
        return true;
    if (sql_accept(p, "interval")) {
        sql_accept_interval_unit(p);
        return true;
    }
    do {
        if (!sql_parse_name(p, "a type"))
            return false;
    } while (sql_accept(p, "."));
    return true;
}

bool sql_accept_interval_unit(sql_parser *p)
{
    if (!sql_accept_any(p, interval_units))
        return false;
    if (sql_at(p, "to") && sql_token_is_any(p->token + 1, interval_units))
        p->token += 2;
    return true;
}

bool sql_parse_type(sql_parser *p)
{
    if (!parse_type_name(p) || !parse_modifiers(p))
        return false;
    sql_accept_any(p, time_zones);
    return parse_dimensions(p);
}

bool sql_parse_enclosed_type(sql_parser *p)
{
    do {
        if (!sql_parse_type(p))
            return false;
    } while (sql_token_is_name(p->token));
    return true;
}

bool sql_at_typed_literal(const sql_parser *p)
{
    if (!sql_has(p->dialect, SQL_TYPED_LITERALS) || !sql_token_is_name(p->token))
        return false;
    const sql_token *next = p->token + 1;
    return next->kind == TOKEN_STRING || sql_token_is_any(next, time_zones) || sql_at(p, "double precision") ||
           (sql_at(p, "interval") && next->kind == TOKEN_NUMBER);
}
