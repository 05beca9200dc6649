/* Splits a text into tokens.
 *
 * Callers send text that we have parsed to a warehouse, so each string, name and comment must end here exactly where
 * it ends there. Where versions of one warehouse disagree, as on `1e'x'`, the text is refused. */
#pragma once

#include "libdw/sql/tree.h"

#pragma GCC visibility push(hidden)

typedef enum {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or a bare name: the grammar decides */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_ENCODED_STRING, /* one whose value we do not work out, such as x'00' */
    TOKEN_NUMBER,
    TOKEN_PARAMETER,
    TOKEN_STAGE,
    TOKEN_OPERATOR,
    TOKEN_PUNCTUATION,
} sql_token_kind;

typedef struct sql_token {
    sql_token_kind kind;
    unsigned traits; /* of a word */
    dw_span span;
    const sql_name *name; /* its text without quotes or escapes; NULL for punctuation and the end */
    const char *key;      /* what a phrase matches: a word in lower case, a symbol, or else "" */
    size_t reach;         /* of an opening bracket: how many tokens ahead its partner is, or 0 if it has none */
} sql_token;

enum { SQL_LOOKAHEAD = 2 };

/* An array that ends with TOKEN_END, repeated so that the parser can look that far ahead of any token. */
sql_token *sql_lex(dw_sql *sql, dw_error *err);

/* What the parts of the lexer share. */

typedef struct sql_lexer {
    dw_sql *sql;
    const sql_dialect *dialect;
    const char *at;
    dw_buf value; /* of the quoted token being read */
    dw_error *err;
} sql_lexer;

static inline bool sql_is_one_of(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set != '\0';
}

static inline bool sql_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool sql_starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (unsigned char)c >= 0x80;
}

static inline bool sql_opens_comment(const char *at)
{
    return at[0] == '/' && at[1] == '*';
}

/* lexer.c */

/* Fails at the start of the token. */
bool sql_reject(const sql_lexer *lex, const char *reason);

/* lex_space.c */

/* The length of the space beyond ASCII that starts at `at`, or 0. */
size_t sql_wide_space_length(const sql_lexer *lex, const char *at);
bool sql_opens_line_comment(const sql_lexer *lex, const char *at);
/* Past white space and line comments. */
const char *sql_past_blanks(const sql_lexer *lex, const char *at);
bool sql_skip_space(sql_lexer *lex);

/* lex_quoted.c */

/* How the token that starts here is quoted, or NULL. */
const sql_quoting *sql_quoting_here(const sql_lexer *lex);
bool sql_lex_quoted(sql_lexer *lex, sql_token *token, const sql_quoting *quoting);
/* The length of the $tag$ that starts here, or 0. */
size_t sql_dollar_tag_length(const sql_lexer *lex);
bool sql_lex_dollar_string(sql_lexer *lex, sql_token *token, size_t tag_length);

#pragma GCC visibility pop
