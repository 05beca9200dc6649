/* Strings and quoted names. */
#include "libdw/sql/lexer.h"

const sql_quoting *sql_quoting_here(const sql_lexer *lex)
{
    for (const sql_quoting *quoting = lex->dialect->quotings; quoting->opening; quoting++)
        if ((*lex->at | ' ') == (*quoting->opening | ' ') &&
            strncasecmp(lex->at, quoting->opening, strlen(quoting->opening)) == 0)
            return quoting;
    return NULL;
}

/* The token ends at `end`, and stands for the value that was gathered. */
static bool take_value(sql_lexer *lex, sql_token *token, sql_token_kind kind, const char *end)
{
    if (kind == TOKEN_QUOTED_NAME && !lex->value.length)
        return sql_reject(lex, "a quoted name cannot be empty");
    token->kind = kind;
    token->name = sql_intern(&lex->sql->names, dw_buf_str(&lex->value), lex->value.length);
    lex->value.length = 0;
    lex->at = end;
    return true;
}

/* The quote that reopens a string which closed just before `at`, or NULL. The rest of that string keeps the rules of
 * its first part, backslashes included. */
static const char *continuation(const sql_lexer *lex, const char *at)
{
    if (!sql_has(lex->dialect, SQL_CONTINUED_STRINGS))
        return NULL;
    const char *next = sql_past_blanks(lex, at);
    size_t gap = (size_t)(next - at);
    return *next == '\'' && (memchr(at, '\n', gap) || memchr(at, '\r', gap)) ? next : NULL;
}

/* The character that a backslash and the one at `escaped` stand for. */
static const char *unescaped(const char *escaped)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    const char *letter = strchr(letters, *escaped);
    return letter ? &controls[letter - letters] : escaped;
}

bool sql_lex_quoted(sql_lexer *lex, sql_token *token, const sql_quoting *quoting)
{
    unsigned rules = quoting->rules;
    sql_token_kind kind = rules & QUOTE_NAME      ? TOKEN_QUOTED_NAME
                          : rules & QUOTE_ENCODED ? TOKEN_ENCODED_STRING
                                                  : TOKEN_STRING;
    const char *at = lex->at + strlen(quoting->opening);
    size_t closing_length = strlen(quoting->closing);
    for (bool is_disputed = false;;) {
        const char *run = at;
        while (*at && *at != *quoting->closing && *at != '\\')
            at++;
        dw_buf_add(&lex->value, run, (size_t)(at - run));

        if (!*at)
            return sql_reject(lex,
                              rules & QUOTE_NAME ? "this quoted name is never closed" : "this string is never closed");
        if (*at == '\\' && is_disputed)
            return sql_reject(lex, "this string goes on in a part with a backslash; join the parts with ||");
        if (*at == '\\' && at[1] && rules & QUOTE_SHIELDS) {
            dw_buf_add(&lex->value, at, 2);
            at += 2;
        } else if (*at == '\\' && at[1] && rules & QUOTE_ESCAPES) {
            if (kind == TOKEN_STRING && sql_is_one_of(at[1], "01234567xuU"))
                kind = TOKEN_ENCODED_STRING;
            dw_buf_add(&lex->value, unescaped(at + 1), 1);
            at += 2;
        } else if (strncmp(at, quoting->closing, closing_length) != 0) {
            dw_buf_add(&lex->value, at++, 1);
        } else if (at[1] == *at && rules & QUOTE_DOUBLES) {
            dw_buf_add(&lex->value, at, 1);
            at += 2;
        } else {
            const char *reopened = rules & QUOTE_NAME ? NULL : continuation(lex, at + 1);
            if (!reopened)
                return take_value(lex, token, kind, at + closing_length);
            at = reopened + 1;
            is_disputed = rules & QUOTE_ESCAPES && !sql_has(lex->dialect, SQL_CONTINUED_ESCAPES);
        }
    }
}

size_t sql_dollar_tag_length(const sql_lexer *lex)
{
    if (*lex->at != '$' || !sql_has(lex->dialect, SQL_DOLLAR_STRINGS) || sql_is_digit(lex->at[1]))
        return 0;
    const char *end = lex->at + 1;
    while (sql_has(lex->dialect, SQL_DOLLAR_TAGS) && (sql_starts_name(*end) || sql_is_digit(*end)))
        end++;
    return *end == '$' ? (size_t)(end - lex->at) + 1 : 0;
}

bool sql_lex_dollar_string(sql_lexer *lex, sql_token *token, size_t tag_length)
{
    const char *body = lex->at + tag_length;
    for (const char *at = body; *at; at++) {
        if (*at == '$' && strncmp(at, lex->at, tag_length) == 0) {
            dw_buf_add(&lex->value, body, (size_t)(at - body));
            return take_value(lex, token, TOKEN_STRING, at + tag_length);
        }
    }
    return sql_reject(lex, "this string is never closed");
}
