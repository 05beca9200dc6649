/* What lies between tokens: white space and comments. */
#include "libdw/sql/lexer.h"

size_t sql_wide_space_length(const sql_lexer *lex, const char *at)
{
    static const struct {
        const char *start;
        unsigned char lowest, highest; /* of the last byte */
    } spaces[] = {
        { "\xC2", 0xA0, 0xA0 },     { "\xE2\x80", 0x80, 0x8F }, { "\xE2\x80", 0xAF, 0xAF },
        { "\xE2\x81", 0x9F, 0xA0 }, { "\xE3\x80", 0x80, 0x80 }, { "\xEF\xBB", 0xBF, 0xBF },
    };
    for (size_t i = 0; i < DW_COUNT(spaces) && sql_has(lex->dialect, SQL_UNICODE_SPACES); i++) {
        size_t length = strlen(spaces[i].start);
        unsigned char last = dw_starts_with(at, spaces[i].start) ? (unsigned char)at[length] : 0;
        if (last >= spaces[i].lowest && last <= spaces[i].highest)
            return length + 1;
    }
    return 0;
}

bool sql_opens_line_comment(const sql_lexer *lex, const char *at)
{
    return (at[0] == '-' && at[1] == '-') || (at[0] == '#' && sql_has(lex->dialect, SQL_HASH_COMMENTS)) ||
           (at[0] == '/' && at[1] == '/' && sql_has(lex->dialect, SQL_SLASH_COMMENTS));
}

static const char *past_line_comment(const sql_lexer *lex, const char *at)
{
    for (;; at++) {
        at += strcspn(at, sql_has(lex->dialect, SQL_CR_ENDS_LINE) ? "\r\n" : "\n");
        if (*at != '\n' || at[-1] != '\\' || !sql_has(lex->dialect, SQL_CONTINUED_COMMENTS))
            return at;
    }
}

static size_t unusual_space_length(const sql_lexer *lex, const char *at)
{
    size_t bom = sql_has(lex->dialect, SQL_BOM_IS_SPACE) ? dw_bom_length(at) : 0;
    return bom ? bom : sql_wide_space_length(lex, at);
}

const char *sql_past_blanks(const sql_lexer *lex, const char *at)
{
    for (size_t length = 0;;) {
        while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r' || *at == '\f')
            at++;
        if (sql_opens_line_comment(lex, at))
            at = past_line_comment(lex, at);
        else if ((unsigned char)*at >= 0x80 && (length = unusual_space_length(lex, at)))
            at += length;
        else
            return at;
    }
}

static bool skip_block_comment(sql_lexer *lex)
{
    bool has_hints = sql_has(lex->dialect, SQL_HINT_COMMENTS), is_hint = has_hints && lex->at[2] == '+';
    const char *at = lex->at + 2;
    for (size_t depth = 1; depth;) {
        if (!*at)
            return sql_reject(lex, "this comment is never closed");
        /* The warehouse reads a hint as tokens, and one of these could hide its end. */
        if (is_hint && (sql_is_one_of(*at, "'\"`;") || sql_opens_comment(at) || sql_opens_line_comment(lex, at)))
            return sql_reject(lex, "this hint may hold no quote, comment or semicolon");
        if (at[0] == '*' && at[1] == '/') {
            depth--;
            at += 2;
        } else if (sql_opens_comment(at) && sql_has(lex->dialect, SQL_NESTED_COMMENTS) &&
                   !(has_hints && at[2] == '+')) {
            depth++;
            at += 2;
        } else {
            at++;
        }
    }
    lex->at = at;
    return true;
}

bool sql_skip_space(sql_lexer *lex)
{
    for (;;) {
        lex->at = sql_past_blanks(lex, lex->at);
        if (!sql_opens_comment(lex->at))
            return true;
        if (!skip_block_comment(lex))
            return false;
    }
}
