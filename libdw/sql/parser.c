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

/* How many tokens `phrase` covers from `first`, or 0 if it is not there. */
static size_t phrase_length(const sql_token *first, const char *phrase)
{
    for (const sql_token *token = first;; token++, phrase++) {
        if (token->kind != TOKEN_WORD && token->kind != TOKEN_OPERATOR && token->kind != TOKEN_PUNCTUATION)
            return 0;
        for (const char *key = token->key; *key; key++, phrase++)
            if (*key != *phrase)
                return 0;
        if (*phrase != ' ')
            return *phrase ? 0 : (size_t)(token - first) + 1;
    }
}

bool sql_token_is(const sql_token *token, const char *phrase)
{
    return phrase_length(token, phrase) > 0;
}

bool sql_token_is_any(const sql_token *token, const char *const *phrases)
{
    while (*phrases && !sql_token_is(token, *phrases))
        phrases++;
    return *phrases != NULL;
}

bool sql_token_is_name(const sql_token *token)
{
    return token->kind == TOKEN_QUOTED_NAME || (token->kind == TOKEN_WORD && token->word_class != WORD_RESERVED);
}

bool sql_at(const sql_parser *p, const char *phrase)
{
    return sql_token_is(p->token, phrase);
}

bool sql_accept(sql_parser *p, const char *phrase)
{
    size_t length = phrase_length(p->token, phrase);
    p->token += length;
    return length > 0;
}

bool sql_accept_any(sql_parser *p, const char *const *phrases)
{
    while (*phrases && !sql_accept(p, *phrases))
        phrases++;
    return *phrases != NULL;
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
    if (++p->depth <= DW_SQL_MAX_DEPTH)
        return true;
    return sql_fail(p->sql, p->token->span.start, p->err, DW_E_LIMIT, "the SQL nests more than %d levels deep",
                    DW_SQL_MAX_DEPTH);
}

void sql_ascend(sql_parser *p)
{
    p->depth--;
}

const char *sql_parse_name(sql_parser *p, const char *expected)
{
    return sql_token_is_name(p->token) ? p->token++->text : sql_unexpected(p, expected);
}

const char *sql_parse_label(sql_parser *p, const char *expected)
{
    return p->token->kind == TOKEN_WORD ? p->token++->text : sql_parse_name(p, expected);
}

bool sql_parse_alias(sql_parser *p, const char **alias)
{
    bool announced = sql_accept(p, "as");
    bool plain = sql_token_is_name(p->token) && p->token->word_class == WORD_FREE;
    if (plain || (p->token->kind == TOKEN_STRING && sql_has(p->dialect, SQL_STRING_ALIASES)))
        *alias = p->token++->text;
    else if (announced)
        *alias = sql_parse_label(p, "an alias");
    return !announced || *alias;
}

static bool parse_whole_query(sql_parser *p)
{
    p->sql->query = sql_parse_query(p);
    if (!p->sql->query)
        return false;
    p->sql->span = p->sql->query->span;
    for (size_t i = 0; i < p->references.count; i++)
        SQL_APPEND(p->arena, p->sql->relations, p->references.items[i].from->relation);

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
