/* The ways into the parser, and its cursor over the tokens. */
#include "libdw/sql/parser.h"

enum { LONGEST_QUOTE = 40 };

/* The grammar has no rule for any of these, which is what keeps them out. The list only improves the error. */
static const char *const writing_phrases[] = {
    "alter",     "analyze",    "attach",  "begin",         "call",
    "commit",    "copy",       "create",  "delete",        "detach",
    "do",        "drop",       "explain", "for key share", "for no key update",
    "for share", "for update", "grant",   "insert",        "into",
    "lock",      "merge",      "pragma",  "reindex",       "replace",
    "revoke",    "rollback",   "set",     "truncate",      "update",
    "vacuum",    NULL,
};

size_t sql_phrase_length(const sql_token *first, const char *phrase)
{
    for (const sql_token *token = first; *token->key; token++, phrase++) {
        for (const char *key = token->key; *key; key++, phrase++)
            if (*key != *phrase)
                return 0;
        if (*phrase != ' ')
            return *phrase ? 0 : (size_t)(token - first) + 1;
    }
    return 0;
}

bool sql_token_is_any(const sql_token *token, const char *const *phrases)
{
    while (*phrases && !sql_token_is(token, *phrases))
        phrases++;
    return *phrases != NULL;
}

bool sql_accept_any(sql_parser *p, const char *const *phrases)
{
    while (*phrases && !sql_accept(p, *phrases))
        phrases++;
    return *phrases != NULL;
}

bool sql_token_ends_list(const sql_token *token)
{
    static const char *const closers[] = { ")",        "]",     "}",         ",",      ";",
                                           "|>",       "from",  "where",     "having", "group by",
                                           "order by", "union", "intersect", "except", NULL };
    if (token->kind != TOKEN_WORD || token->traits & WORD_RESERVED)
        return token->kind == TOKEN_END || sql_token_is_any(token, closers);
    return (sql_token_is(token, "limit") && token[1].kind == TOKEN_NUMBER) ||
           (sql_token_is(token, "qualify") && sql_token_is_name(token + 1));
}

bool sql_accept_comma(sql_parser *p)
{
    return sql_accept(p, ",") && !(sql_has(p->dialect, SQL_TRAILING_COMMAS) && sql_token_ends_list(p->token));
}

bool sql_expect(sql_parser *p, const char *phrase)
{
    return sql_accept(p, phrase) || sql_unexpected(p, dw_arena_format(p->arena, "\"%s\"", phrase));
}

dw_span sql_span_from(const sql_parser *p, const sql_token *first)
{
    return (dw_span){ first->span.start, p->token > first ? p->token[-1].span.end : first->span.start };
}

void sql_report_unexpected(sql_parser *p, const char *expected)
{
    dw_span span = p->token->span;
    const char *const *writing = writing_phrases;
    while (*writing && !sql_at(p, *writing))
        writing++;

    if (*writing)
        dw_error_set(p->err, DW_E_REFUSED, "\"%s\" has no place in a query that only reads", *writing);
    else if (p->token->kind == TOKEN_END)
        dw_error_set(p->err, DW_E_INVALID, "expected %s, but the text ends", expected);
    else
        dw_error_set(p->err, DW_E_INVALID, "expected %s, not \"%.*s\"", expected,
                     (int)DW_MIN(span.end - span.start, (size_t)LONGEST_QUOTE), p->sql->text + span.start);
    sql_locate(p->sql, span.start, p->err);
}

bool sql_descend(sql_parser *p)
{
    return ++p->depth <= DW_SQL_MAX_DEPTH || sql_fail_too_deep(p->sql, p->token->span.start, p->err);
}

void sql_ascend(sql_parser *p)
{
    p->depth--;
}

bool sql_skip_inert(sql_parser *p)
{
    if (sql_token_is_any(p->token, DW_LIST(")", "]", "}")) ||
        (!p->token->reach && sql_token_is_any(p->token, DW_LIST("(", "[", "{"))))
        return sql_unexpected(p, "brackets that pair up");
    for (const sql_token *end = sql_token_after(p->token); p->token < end; p->token++)
        if (p->token->kind == TOKEN_END || (p->token->kind == TOKEN_PARAMETER && p->lone_expression) ||
            sql_token_is_any(p->token, DW_LIST(";", "select")) || sql_opens_subquery(p, p->token))
            return sql_unexpected(p, "a name or a constant");
    return true;
}

static bool parse_whole_query(sql_parser *p)
{
    p->sql->query = sql_parse_query(p);
    if (!p->sql->query)
        return false;
    p->sql->span = p->sql->query->span;
    sql_list_relations(p);

    if (sql_accept(p, ";") && p->token->kind != TOKEN_END)
        return sql_fail(p->sql, p->token->span.start, p->err, DW_E_REFUSED,
                        "a second statement starts here; give only one");
    return p->token->kind == TOKEN_END || sql_unexpected(p, "the end of the query");
}

static bool parse_whole_expression(sql_parser *p)
{
    p->lone_expression = true;
    const sql_expr *expr = sql_parse_expr(p);
    if (!expr)
        return false;
    p->sql->span = expr->span;
    return p->token->kind == TOKEN_END || sql_unexpected(p, "the end of the expression");
}

static dw_sql *parse(const char *text, const char *dialect, bool (*parse_whole)(sql_parser *), dw_error *err)
{
    if (!text)
        return dw_fail(err, DW_E_INVALID, "there is no SQL");
    size_t length = strnlen(text, DW_SQL_MAX_BYTES + 1);
    if (length > DW_SQL_MAX_BYTES)
        return dw_fail(err, DW_E_LIMIT, "the SQL is longer than %zu MiB", DW_SQL_MAX_BYTES / DW_MIB);

    dw_auto(dw_sql) *sql = dw_alloc(1, sizeof *sql);
    sql->text = dw_arena_strndup(&sql->arena, text, length);
    sql->names.arena = &sql->arena;
    sql->dialect = sql_dialect_named(dialect);
    dw_autofree sql_token *tokens = sql_lex(sql, err);
    if (!tokens)
        return NULL;
    sql_parser parser = { .sql = sql, .arena = &sql->arena, .dialect = sql->dialect, .token = tokens, .err = err };
    return parse_whole(&parser) ? dw_take(sql) : NULL;
}

dw_sql *dw_sql_parse(const char *text, const char *dialect, dw_error *err)
{
    return parse(text, dialect, parse_whole_query, err);
}

dw_sql *dw_sql_parse_expression(const char *text, const char *dialect, dw_error *err)
{
    return parse(text, dialect, parse_whole_expression, err);
}
