/* Splits a text into tokens. */
#pragma once

#include "libdw/sql/tree.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or a bare name: the grammar decides */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_ENCODED_STRING, /* one whose value we do not work out, such as x'00' */
    TOKEN_NUMBER,
    TOKEN_PARAMETER,
    TOKEN_OPERATOR,
    TOKEN_PUNCTUATION,
} sql_token_kind;

typedef enum {
    WORD_FREE,
    WORD_NEEDS_AS, /* a name, but an alias only after AS, since it may start the next clause */
    WORD_RESERVED,
} sql_word_class;

typedef struct sql_token {
    sql_token_kind kind;
    sql_word_class word_class;
    dw_span span;
    const char *text; /* without quotes or escapes; in the arena of the dw_sql */
    const char *key;  /* the text as it compares: for names, in lower case unless the case counts */
    size_t reach;     /* of "(": how many tokens ahead its ")" is, or 0 if it has none */
} sql_token;

/* An array that ends with TOKEN_END. */
sql_token *sql_lex(dw_sql *sql, dw_error *err);
