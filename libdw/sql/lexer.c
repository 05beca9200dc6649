/* Words, numbers and symbols, and the loop over the text. */
#include "libdw/sql/lexer.h"

enum { LONGEST_OPERATOR = 63, BYTES_PER_TOKEN = 6 };

/* In each, a symbol comes before any that it starts with. */
static const char *const punctuation[] = { ",", ".", "(", ")", "::", ":=", ":", "[", "]", ";", NULL };
static const char *const braces[] = { "{", "}", NULL };
static const char *const operators[] = { "=>", "==", "=",   "->>", "->", "-",  "+",   "*",  "/",  "||",
                                         "|>", "|",  "<=>", "<=",  "<>", "<<", "<",   ">=", ">>", ">",
                                         "!=", "!",  "%",   "&",   "~",  "^",  "?::", NULL };

static size_t offset(const sql_lexer *lex)
{
    return (size_t)(lex->at - lex->sql->text);
}

bool sql_reject(const sql_lexer *lex, const char *reason)
{
    return sql_fail(lex->sql, offset(lex), lex->err, DW_E_INVALID, "%s", reason);
}

/* The token is the text up to `end`, as it is written. */
static bool take(sql_lexer *lex, sql_token *token, sql_token_kind kind, const char *end)
{
    token->kind = kind;
    token->name = sql_intern(&lex->sql->names, lex->at, (size_t)(end - lex->at));
    if (kind == TOKEN_WORD || kind == TOKEN_OPERATOR) {
        token->key = token->name->folded->text;
        token->traits = token->name->traits;
    }
    lex->at = end;
    return true;
}

/* Words */

static const char *past_name(const sql_lexer *lex, const char *at)
{
    for (;; at++) {
        bool is_wide = (unsigned char)*at >= 0x80;
        if (is_wide ? sql_wide_space_length(lex, at) > 0 : !sql_starts_name(*at) && !sql_is_digit(*at) && *at != '$')
            return at;
    }
}

static bool lex_word(sql_lexer *lex, sql_token *token)
{
    const char *end = past_name(lex, lex->at);
    /* The prefix of a string is a word until the quote comes. */
    const sql_quoting *quoting = sql_is_one_of(*end, "'\"&") ? sql_quoting_here(lex) : NULL;
    if (quoting)
        return sql_lex_quoted(lex, token, quoting);
    if (*end == '&' && strncasecmp(lex->at, "u&\"", 3) == 0)
        return sql_reject(lex, "names with Unicode escapes are not supported");
    return take(lex, token, TOKEN_WORD, end);
}

/* Numbers */

static const char *past_digits(const char *at)
{
    while (sql_is_digit(*at))
        at += at[1] == '_' && sql_is_digit(at[2]) ? 2 : 1;
    return at;
}

static const char *past_number(const char *at)
{
    size_t hex_digits = at[0] == '0' && sql_is_one_of(at[1], "xX") ? strspn(at + 2, "0123456789abcdefABCDEF") : 0;
    if (hex_digits)
        return at + 2 + hex_digits;
    at = past_digits(at);
    if (*at == '.')
        at = past_digits(at + 1);
    if (!sql_is_one_of(*at, "eE"))
        return at;
    const char *exponent = at + (sql_is_one_of(at[1], "+-") ? 2 : 1);
    return sql_is_digit(*exponent) ? past_digits(exponent) : at;
}

static bool is_number_suffix(const char *start, const char *end)
{
    return end - start == 1 ? sql_is_one_of(*start, "lLsSyYdDfF")
                            : end - start == 2 && strncasecmp(start, "bd", 2) == 0;
}

static bool lex_number(sql_lexer *lex, sql_token *token)
{
    const char *end = past_number(lex->at), *name_end = past_name(lex, end);
    if (name_end == end)
        return take(lex, token, TOKEN_NUMBER, end);

    /* Before a quote, the letters could be the prefix of a string. */
    if (!sql_is_one_of(*name_end, "'\"&") && *end != '$') {
        bool has_suffixes = sql_has(lex->dialect, SQL_NUMBER_SUFFIXES);
        bool follows_dash = lex->at > lex->sql->text && lex->at[-1] == '-';
        if (has_suffixes && is_number_suffix(end, name_end)) {
            take(lex, token, TOKEN_NUMBER, end);
            lex->at = name_end;
            return true;
        }
        if (*lex->at != '.' && (has_suffixes || (follows_dash && sql_has(lex->dialect, SQL_PROJECT_NAMES))))
            return take(lex, token, TOKEN_WORD, past_name(lex, lex->at));
        if (sql_has(lex->dialect, SQL_TIGHT_NUMBERS) && !memchr(end, '$', (size_t)(name_end - end)))
            return take(lex, token, TOKEN_NUMBER, end);
    }
    return sql_reject(lex, "this number runs into a name; put a space between them");
}

/* Symbols */

static bool lex_parameter(sql_lexer *lex, sql_token *token)
{
    bool anonymous = *lex->at == '?';
    const char *start = lex->at + (dw_starts_with(lex->at, "@@") ? 2 : 1), *end = start;
    if (!anonymous && sql_has(lex->dialect, SQL_NAMED_PARAMETERS))
        end = past_name(lex, end);
    while (sql_is_digit(*end))
        end++;
    /* A lone $ ends a row pattern. */
    bool may_be_bare = anonymous || (*lex->at == '$' && sql_has(lex->dialect, SQL_BRACES));
    if (past_name(lex, end) != end || (end == start && !may_be_bare))
        return sql_reject(lex, "this character starts no valid parameter or operator");
    if (!anonymous && sql_has(lex->dialect, SQL_TCL_PARAMETERS) && (*end == '(' || dw_starts_with(end, "::")))
        return sql_reject(lex, "parameters with a suffix are not supported");
    return take(lex, token, TOKEN_PARAMETER, end);
}

static bool lex_stage(sql_lexer *lex, sql_token *token)
{
    const char *end = past_name(lex, lex->at + 1);
    while (sql_is_one_of(*end, "./~%-=") && !sql_opens_comment(end) && !sql_opens_line_comment(lex, end))
        end = past_name(lex, end + 1);
    return take(lex, token, TOKEN_STAGE, end);
}

/* PostgreSQL's rule: the longest run that holds no comment. So that `a=-1` is a comparison, it may end in a sign only
 * if it holds a character that no standard operator has. */
static size_t custom_operator_length(const char *at)
{
    size_t length = 0;
    bool exotic = false;
    for (; sql_is_one_of(at[length], "=+-*/<>~!@#%^&|`?"); length++) {
        if (sql_opens_comment(at + length) || (at[length] == '-' && at[length + 1] == '-'))
            break;
        if (length == LONGEST_OPERATOR)
            return 0;
        exotic |= !sql_is_one_of(at[length], "=+-*/<>");
    }
    while (!exotic && length > 1 && sql_is_one_of(at[length - 1], "+-"))
        length--;
    return length;
}

static const char *symbol_at(const char *at, const char *const *symbols)
{
    for (; *symbols; symbols++)
        if (**symbols == *at && (!(*symbols)[1] || dw_starts_with(at, *symbols)))
            break;
    return *symbols;
}

static size_t operator_length(const sql_lexer *lex)
{
    if (sql_has(lex->dialect, SQL_CUSTOM_OPERATORS))
        return custom_operator_length(lex->at);
    const char *symbol = symbol_at(lex->at, operators);
    return symbol ? strlen(symbol) : 0;
}

static bool lex_symbol(sql_lexer *lex, sql_token *token)
{
    const char *mark = symbol_at(lex->at, punctuation);
    if (!mark && sql_has(lex->dialect, SQL_BRACES))
        mark = symbol_at(lex->at, braces);
    if (mark) {
        token->kind = TOKEN_PUNCTUATION;
        token->key = mark;
        lex->at += mark[1] ? 2 : 1;
        return true;
    }
    size_t length = operator_length(lex);
    if (length)
        return take(lex, token, TOKEN_OPERATOR, lex->at + length);
    return sql_fail(lex->sql, offset(lex), lex->err, DW_E_INVALID, "unexpected character '%c' (0x%02X)", *lex->at,
                    (unsigned)*lex->at);
}

/* Where a name can start with a digit, the dot of `t.1st` starts no number. */
static bool at_number(const sql_lexer *lex)
{
    const char *at = lex->at;
    if (*at != '.' || !sql_is_digit(at[1]))
        return sql_is_digit(*at);
    const char *end = past_number(at), *name_end = past_name(lex, end);
    return name_end == end || is_number_suffix(end, name_end) || !sql_has(lex->dialect, SQL_NUMBER_SUFFIXES);
}

static bool lex_token(sql_lexer *lex, sql_token *token)
{
    char c = *lex->at;
    if (sql_starts_name(c))
        return lex_word(lex, token);
    if (at_number(lex))
        return lex_number(lex, token);
    if (sql_is_one_of(c, ",.()"))
        return lex_symbol(lex, token);
    if (!c)
        return true;

    const sql_quoting *quoting = sql_quoting_here(lex);
    if (quoting)
        return sql_lex_quoted(lex, token, quoting);
    size_t tag_length = sql_dollar_tag_length(lex);
    if (tag_length)
        return sql_lex_dollar_string(lex, token, tag_length);
    if (c == '@' && sql_has(lex->dialect, SQL_STAGES))
        return lex_stage(lex, token);
    if (sql_is_one_of(c, lex->dialect->parameter_marks) && !dw_starts_with(lex->at, "?::"))
        return lex_parameter(lex, token);
    return lex_symbol(lex, token);
}

/* Lets the parser look past a pair of brackets, so that it never has to backtrack. It reports the unpaired. */
static bool pair_brackets(const sql_lexer *lex, sql_token *tokens)
{
    sql_token *open[DW_SQL_MAX_DEPTH];
    size_t depth = 0;
    for (sql_token *token = tokens; token->kind != TOKEN_END; token++) {
        char c = *token->key;
        if (c == '(' || c == '[' || c == '{') {
            if (depth == DW_COUNT(open))
                return sql_fail_too_deep(lex->sql, token->span.start, lex->err);
            open[depth++] = token;
        } else if (depth && (c == ')' || c == ']' || c == '}')) {
            depth--;
            if ((c == ')') == (*open[depth]->key == '('))
                open[depth]->reach = (size_t)(token - open[depth]);
        }
    }
    return true;
}

static sql_token *lex_all(sql_lexer *lex)
{
    size_t capacity = strlen(lex->at) / BYTES_PER_TOKEN + SQL_LOOKAHEAD + 1;
    dw_autofree sql_token *tokens = dw_resize(NULL, capacity, sizeof *tokens);
    for (size_t count = 0; count <= DW_SQL_MAX_TOKENS; count++) {
        if (count + SQL_LOOKAHEAD == capacity) {
            capacity *= 2;
            tokens = dw_resize(tokens, capacity, sizeof *tokens);
        }
        if (!sql_skip_space(lex))
            return NULL;
        sql_token *token = &tokens[count];
        *token = (sql_token){ .kind = TOKEN_END, .span.start = offset(lex), .key = "" };
        if (!lex_token(lex, token))
            return NULL;
        token->span.end = offset(lex);
        if (token->kind != TOKEN_END)
            continue;
        for (size_t i = 1; i <= SQL_LOOKAHEAD; i++)
            token[i] = *token;
        return pair_brackets(lex, tokens) ? dw_take(tokens) : NULL;
    }
    return dw_fail(lex->err, DW_E_LIMIT, "the SQL has more than %s tokens", dw_figure(DW_SQL_MAX_TOKENS).text);
}

static void teach_words(dw_sql *sql, const char *const *words, sql_trait trait)
{
    for (; words && *words; words++)
        sql_intern(&sql->names, *words, strlen(*words))->traits |= trait;
}

sql_token *sql_lex(dw_sql *sql, dw_error *err)
{
    teach_words(sql, sql->dialect->reserved, WORD_RESERVED);
    teach_words(sql, sql->dialect->constants, WORD_CONSTANT);
    sql_lexer lex = { .sql = sql, .dialect = sql->dialect, .at = sql->text + dw_bom_length(sql->text), .err = err };
    sql_token *tokens = lex_all(&lex);
    dw_buf_cleanup(&lex.value);
    return tokens;
}
