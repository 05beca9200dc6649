/* Callers send text that we have parsed to a warehouse, so each string, name and comment must end here exactly where
 * it ends there. Where versions of one warehouse disagree, as on `1e'x'`, the text is refused. */
#include "libdw/sql/lexer.h"

enum { LONGEST_OPERATOR = 63 };

typedef struct lexer {
    dw_sql *sql;
    const sql_dialect *dialect;
    const char *at;
    dw_buf value; /* of the quoted token being read */
    dw_error *err;
} lexer;

/* Only the words that the grammar could mistake for a name. Sorted. */
static const struct keyword {
    const char *word;
    sql_word_class word_class;
} keywords[] = {
    { "and", WORD_RESERVED },     { "as", WORD_RESERVED },          { "case", WORD_RESERVED },
    { "cross", WORD_NEEDS_AS },   { "distinct", WORD_RESERVED },    { "else", WORD_RESERVED },
    { "end", WORD_NEEDS_AS },     { "except", WORD_RESERVED },      { "fetch", WORD_NEEDS_AS },
    { "for", WORD_NEEDS_AS },     { "from", WORD_RESERVED },        { "full", WORD_NEEDS_AS },
    { "group", WORD_RESERVED },   { "having", WORD_RESERVED },      { "in", WORD_RESERVED },
    { "inner", WORD_NEEDS_AS },   { "intersect", WORD_RESERVED },   { "into", WORD_RESERVED },
    { "is", WORD_RESERVED },      { "join", WORD_RESERVED },        { "left", WORD_NEEDS_AS },
    { "limit", WORD_RESERVED },   { "natural", WORD_NEEDS_AS },     { "not", WORD_RESERVED },
    { "null", WORD_RESERVED },    { "offset", WORD_NEEDS_AS },      { "on", WORD_RESERVED },
    { "or", WORD_RESERVED },      { "order", WORD_RESERVED },       { "outer", WORD_NEEDS_AS },
    { "qualify", WORD_NEEDS_AS }, { "right", WORD_NEEDS_AS },       { "select", WORD_RESERVED },
    { "table", WORD_RESERVED },   { "tablesample", WORD_NEEDS_AS }, { "then", WORD_RESERVED },
    { "union", WORD_RESERVED },   { "using", WORD_RESERVED },       { "when", WORD_RESERVED },
    { "where", WORD_RESERVED },   { "window", WORD_NEEDS_AS },      { "with", WORD_RESERVED },
};

/* In both, a symbol comes before any that it starts with. */
static const char *const punctuation[] = { "(", ")", ",", ".", ";", "[", "]", "::", ":=", ":", NULL };
static const char *const operators[] = { "->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>", "=>", "=",
                                         "<",   ">",  "+",  "-",  "*",  "/",  "%",  "&",  "|",  "~",  NULL };

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || is_upper(c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_name(char c)
{
    return starts_name(c) || is_digit(c) || c == '$';
}

static const char *past(const char *at, bool (*belongs)(char))
{
    while (belongs(*at))
        at++;
    return at;
}

static size_t offset(const lexer *lex)
{
    return (size_t)(lex->at - lex->sql->text);
}

static bool reject(const lexer *lex, const char *reason)
{
    return sql_fail(lex->sql, offset(lex), lex->err, DW_E_INVALID, "%s", reason);
}

/* Space and comments */

/* Past white space and -- comments. */
static const char *past_blanks(const lexer *lex, const char *at)
{
    for (;;) {
        if (is_one_of(*at, " \t\n\r\f"))
            at++;
        else if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, sql_has(lex->dialect, SQL_CR_ENDS_LINE) ? "\r\n" : "\n");
        else if (sql_has(lex->dialect, SQL_BOM_IS_SPACE) && dw_bom_length(at))
            at += dw_bom_length(at);
        else
            return at;
    }
}

static bool opens_comment(const char *at)
{
    return at[0] == '/' && at[1] == '*';
}

static bool skip_block_comment(lexer *lex)
{
    const char *at = lex->at + 2;
    for (size_t depth = 1; depth;) {
        if (!*at)
            return reject(lex, "this comment is never closed");
        if (at[0] == '*' && at[1] == '/') {
            depth--;
            at += 2;
        } else if (opens_comment(at) && sql_has(lex->dialect, SQL_NESTED_COMMENTS)) {
            depth++;
            at += 2;
        } else {
            at++;
        }
    }
    lex->at = at;
    return true;
}

static bool skip_space(lexer *lex)
{
    for (lex->at = past_blanks(lex, lex->at); opens_comment(lex->at); lex->at = past_blanks(lex, lex->at))
        if (!skip_block_comment(lex))
            return false;
    return true;
}

/* Tokens */

/* The token is the text up to `end`, as it is written. */
static bool take(lexer *lex, sql_token *token, sql_token_kind kind, const char *end)
{
    token->kind = kind;
    token->key = token->text = dw_arena_strndup(&lex->sql->arena, lex->at, (size_t)(end - lex->at));
    lex->at = end;
    return true;
}

/* The token ends at `end`, and stands for the value that was gathered. */
static bool take_value(lexer *lex, sql_token *token, sql_token_kind kind, const char *end)
{
    token->kind = kind;
    token->key = token->text = dw_arena_strndup(&lex->sql->arena, dw_buf_str(&lex->value), lex->value.length);
    lex->value.length = 0;
    lex->at = end;
    return true;
}

/* Only ASCII is folded, as in the warehouses. */
static const char *folded(lexer *lex, const char *name)
{
    char *copy = NULL;
    for (size_t i = 0; name[i]; i++) {
        if (!is_upper(name[i]))
            continue;
        if (!copy)
            copy = dw_arena_strndup(&lex->sql->arena, name, strlen(name));
        copy[i] = (char)(name[i] - 'A' + 'a');
    }
    return copy ? copy : name;
}

static int compare_keyword(const void *word, const void *keyword)
{
    return strcmp(word, ((const struct keyword *)keyword)->word);
}

static bool lex_word(lexer *lex, sql_token *token)
{
    if (strncasecmp(lex->at, "u&\"", 3) == 0)
        return reject(lex, "names with Unicode escapes are not supported");
    take(lex, token, TOKEN_WORD, past(lex->at, continues_name));
    token->key = folded(lex, token->text);

    const struct keyword *keyword =
        bsearch(token->key, keywords, DW_COUNT(keywords), sizeof *keywords, compare_keyword);
    if (sql_listed(lex->dialect->reserved, token->key))
        token->word_class = WORD_RESERVED;
    else if (keyword)
        token->word_class = keyword->word_class;
    return true;
}

static bool lex_quoted_name(lexer *lex, sql_token *token)
{
    bool bracketed = *lex->at == '[';
    const char *closing = bracketed ? "]" : lex->at, *at = lex->at + 1;
    for (;; at++) {
        if (!*at)
            return reject(lex, "this quoted name is never closed");
        if (*at == *closing && (bracketed || at[1] != *closing))
            break;
        if (*at == *closing)
            at++;
        dw_buf_add(&lex->value, at, 1);
    }
    if (!lex->value.length)
        return reject(lex, "a quoted name cannot be empty");
    take_value(lex, token, TOKEN_QUOTED_NAME, at + 1);
    if (!sql_has(lex->dialect, SQL_QUOTES_KEEP_CASE))
        token->key = folded(lex, token->text);
    return true;
}

static const sql_string_form *string_form(const lexer *lex)
{
    for (const sql_string_form *form = lex->dialect->strings; form->opening; form++)
        if (strncasecmp(lex->at, form->opening, strlen(form->opening)) == 0)
            return form;
    return NULL;
}

/* The quote that reopens a string which closed just before `at`, or NULL. The rest of that string keeps the rules of
 * its first part, backslashes included. */
static const char *continuation(const lexer *lex, const char *at)
{
    if (!sql_has(lex->dialect, SQL_CONTINUED_STRINGS))
        return NULL;
    const char *next = past_blanks(lex, at);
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

static bool lex_string(lexer *lex, sql_token *token, const sql_string_form *form)
{
    bool encoded = form->encoded;
    for (const char *at = lex->at + strlen(form->opening); *at; at++) {
        if (*at == '\\' && form->backslashes && at[1]) {
            encoded |= is_one_of(*++at, "01234567xuU");
            dw_buf_add(&lex->value, unescaped(at), 1);
        } else if (*at != '\'') {
            dw_buf_add(&lex->value, at, 1);
        } else if (at[1] == '\'') {
            dw_buf_add(&lex->value, ++at, 1);
        } else {
            const char *reopened = continuation(lex, at + 1);
            if (!reopened)
                return take_value(lex, token, encoded ? TOKEN_ENCODED_STRING : TOKEN_STRING, at + 1);
            at = reopened;
        }
    }
    return reject(lex, "this string is never closed");
}

static bool continues_tag(char c)
{
    return starts_name(c) || is_digit(c);
}

/* The length of the $tag$ that starts here, or 0. */
static size_t dollar_tag_length(const lexer *lex)
{
    if (*lex->at != '$' || !sql_has(lex->dialect, SQL_DOLLAR_STRINGS) || is_digit(lex->at[1]))
        return 0;
    const char *end = past(lex->at + 1, continues_tag);
    return *end == '$' ? (size_t)(end - lex->at) + 1 : 0;
}

static bool lex_dollar_string(lexer *lex, sql_token *token, size_t tag_length)
{
    const char *body = lex->at + tag_length;
    for (const char *at = body; *at; at++) {
        if (*at == '$' && strncmp(at, lex->at, tag_length) == 0) {
            dw_buf_add(&lex->value, body, (size_t)(at - body));
            return take_value(lex, token, TOKEN_STRING, at + tag_length);
        }
    }
    return reject(lex, "this string is never closed");
}

static bool is_hex_digit(char c)
{
    return is_one_of(c, "0123456789abcdefABCDEF");
}

static const char *past_digits(const char *at)
{
    while (is_digit(*at))
        at += at[1] == '_' && is_digit(at[2]) ? 2 : 1;
    return at;
}

static const char *past_number(const char *at)
{
    if (at[0] == '0' && is_one_of(at[1], "xX") && is_hex_digit(at[2]))
        return past(at + 2, is_hex_digit);
    at = past_digits(at);
    if (*at == '.')
        at = past_digits(at + 1);
    if (!is_one_of(*at, "eE"))
        return at;
    const char *exponent = at + (is_one_of(at[1], "+-") ? 2 : 1);
    return is_digit(*exponent) ? past_digits(exponent) : at;
}

static bool lex_number(lexer *lex, sql_token *token)
{
    const char *end = past_number(lex->at);
    if (continues_name(*end))
        return reject(lex, "this number runs into a name; put a space between them");
    return take(lex, token, TOKEN_NUMBER, end);
}

static bool lex_parameter(lexer *lex, sql_token *token)
{
    bool anonymous = *lex->at == '?';
    bool named = !anonymous && sql_has(lex->dialect, SQL_NAMED_PARAMETERS);
    const char *end = past(lex->at + 1, named ? continues_name : is_digit);
    if (continues_name(*end) || (end == lex->at + 1 && !anonymous))
        return reject(lex, "this character starts no valid parameter or operator");
    return take(lex, token, TOKEN_PARAMETER, end);
}

/* PostgreSQL's rule: the longest run that holds no comment. So that `a=-1` is a comparison, it may end in a sign only
 * if it holds a character that no standard operator has. */
static size_t custom_operator_length(const char *at)
{
    size_t length = 0;
    bool exotic = false;
    for (; is_one_of(at[length], "+-*/<>=~!@#%^&|`?"); length++) {
        if (opens_comment(at + length) || dw_starts_with(at + length, "--"))
            break;
        if (length == LONGEST_OPERATOR)
            return 0;
        exotic |= !is_one_of(at[length], "+-*/<>=");
    }
    while (!exotic && length > 1 && is_one_of(at[length - 1], "+-"))
        length--;
    return length;
}

static size_t symbol_length(const char *at, const char *const *symbols)
{
    for (; *symbols; symbols++)
        if (**symbols == *at && dw_starts_with(at, *symbols))
            return strlen(*symbols);
    return 0;
}

static bool lex_symbol(lexer *lex, sql_token *token)
{
    size_t length = symbol_length(lex->at, punctuation);
    if (length)
        return take(lex, token, TOKEN_PUNCTUATION, lex->at + length);
    length = sql_has(lex->dialect, SQL_CUSTOM_OPERATORS) ? custom_operator_length(lex->at)
                                                         : symbol_length(lex->at, operators);
    if (length)
        return take(lex, token, TOKEN_OPERATOR, lex->at + length);
    return sql_fail(lex->sql, offset(lex), lex->err, DW_E_INVALID, "unexpected character '%c' (0x%02X)", *lex->at,
                    (unsigned)*lex->at);
}

static bool lex_token(lexer *lex, sql_token *token)
{
    char c = *lex->at;
    const sql_string_form *form = string_form(lex);
    size_t tag_length = dollar_tag_length(lex);

    if (!c)
        return take(lex, token, TOKEN_END, lex->at);
    if (form)
        return lex_string(lex, token, form);
    if (tag_length)
        return lex_dollar_string(lex, token, tag_length);
    if (starts_name(c))
        return lex_word(lex, token);
    if (is_digit(c) || (c == '.' && is_digit(lex->at[1])))
        return lex_number(lex, token);
    if (is_one_of(c, lex->dialect->name_quotes))
        return lex_quoted_name(lex, token);
    if (is_one_of(c, lex->dialect->parameter_marks))
        return lex_parameter(lex, token);
    return lex_symbol(lex, token);
}

/* Lets the parser look past a pair of parentheses, so that it never has to backtrack. It reports the unpaired. */
static bool pair_parentheses(const lexer *lex, sql_token *tokens)
{
    sql_token *open[DW_SQL_MAX_DEPTH];
    size_t depth = 0;
    for (sql_token *token = tokens; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_PUNCTUATION)
            continue;
        if (*token->text == '(') {
            if (depth == DW_COUNT(open))
                return sql_fail(lex->sql, token->span.start, lex->err, DW_E_LIMIT,
                                "the SQL nests more than %d levels deep", DW_SQL_MAX_DEPTH);
            open[depth++] = token;
        } else if (*token->text == ')' && depth) {
            depth--;
            open[depth]->reach = (size_t)(token - open[depth]);
        }
    }
    return true;
}

static sql_token *lex_all(lexer *lex)
{
    dw_autofree sql_token *tokens = NULL;
    for (size_t count = 0, capacity = 0; count <= DW_SQL_MAX_TOKENS; count++) {
        if (count == capacity) {
            capacity = DW_MAX(2 * capacity, (size_t)256);
            tokens = dw_resize(tokens, capacity, sizeof *tokens);
        }
        if (!skip_space(lex))
            return NULL;
        sql_token *token = &tokens[count];
        *token = (sql_token){ .span.start = offset(lex) };
        if (!lex_token(lex, token))
            return NULL;
        token->span.end = offset(lex);
        if (token->kind == TOKEN_END)
            return pair_parentheses(lex, tokens) ? dw_take(tokens) : NULL;
    }
    return dw_fail(lex->err, DW_E_LIMIT, "the SQL has more than %s tokens", dw_figure(DW_SQL_MAX_TOKENS).text);
}

sql_token *sql_lex(dw_sql *sql, dw_error *err)
{
    lexer lex = { .sql = sql, .dialect = sql->dialect, .at = sql->text + dw_bom_length(sql->text), .err = err };
    sql_token *tokens = lex_all(&lex);
    dw_buf_cleanup(&lex.value);
    return tokens;
}
