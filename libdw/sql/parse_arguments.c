/* What stands between the parentheses of a call. Words that are no columns, such as parts of dates, leave no node. */
#include "libdw/sql/parser.h"

typedef bool arguments_parser(sql_parser *p, sql_expr *call);

/* Parts of dates */

/* Where a function takes a bare word such as `day`. With fewer arguments it is another function of the same name. */
static const struct {
    const char *const *functions;
    sql_feature feature;
    size_t position, least_arguments;
    bool spelled_out; /* an abbreviation such as `n` is more likely a column */
} word_arguments[] = {
    { DW_LIST("dateadd", "date_add", "datediff", "date_diff", "timeadd", "timediff", "timestampadd", "timestampdiff",
              "timestamp_add", "timestamp_diff"),
      SQL_LEADING_DATE_PARTS, 0, 3 },
    { DW_LIST("date_part", "datepart", "date_trunc", "datetrunc", "datename", "extract", "pgdate_part"),
      SQL_LEADING_DATE_PARTS, 0, 2 },
    { DW_LIST("last_day"), SQL_LEADING_DATE_PARTS, 1, 2 },
    { DW_LIST("trunc"), SQL_LEADING_DATE_PARTS, 1, 2, true },
    { DW_LIST("date_trunc", "datetime_trunc", "timestamp_trunc", "time_trunc", "last_day"), SQL_TRAILING_DATE_PARTS, 1,
      2 },
    { DW_LIST("date_diff", "datetime_diff", "timestamp_diff", "time_diff"), SQL_TRAILING_DATE_PARTS, 2, 3 },
    { DW_LIST("normalize", "normalize_and_casefold"), SQL_UNIVERSAL, 1, 2 },
};

/* Whether `wanted` more arguments follow the one that starts here. */
static bool has_more_arguments(const sql_token *token, size_t wanted)
{
    for (; wanted && token->kind != TOKEN_END && !sql_token_is(token, ")"); token = sql_token_after(token))
        wanted -= sql_token_is(token, ",");
    return !wanted;
}

static bool accept_date_part(sql_parser *p, const sql_expr *call, size_t position)
{
    if (!sql_token_is_label(p->token) || !(p->token->name->traits & WORD_DATE_PART))
        return false;
    const sql_token *end = p->token + 1;
    if (sql_at(p, "week (") && end->reach == 2 && sql_has(p->dialect, SQL_TRAILING_DATE_PARTS))
        end = sql_token_after(end); /* week(monday) */
    if (!sql_token_is_any(end, DW_LIST(",", ")")))
        return false;
    for (size_t i = 0; i < DW_COUNT(word_arguments); i++) {
        if (word_arguments[i].position == position && sql_has(p->dialect, word_arguments[i].feature) &&
            (!word_arguments[i].spelled_out || p->token->traits & WORD_INTERVAL_UNIT) &&
            sql_listed(word_arguments[i].functions, call->name->folded->text) &&
            has_more_arguments(p->token, word_arguments[i].least_arguments - position - 1)) {
            p->token = end;
            return true;
        }
    }
    return false;
}

/* Ordinary calls */

static sql_expr *parse_query_argument(sql_parser *p)
{
    sql_expr *node = sql_node(p, SQL_SUBQUERY, NULL, p->token);
    node->query = sql_parse_table_query(p);
    return node->query ? sql_finish(p, node) : NULL;
}

static sql_expr *parse_argument_value(sql_parser *p, const sql_expr *call)
{
    if (sql_at_lambda(p, call))
        return sql_parse_lambda(p);
    if (sql_at(p, "table (") || (sql_at(p, "table") && sql_token_is_name(p->token + 1)))
        return parse_query_argument(p);
    if (sql_at(p, "model") && sql_token_is_name(p->token + 1) && sql_has(p->dialect, SQL_PROJECT_NAMES)) {
        sql_expr *model = sql_node(p, SQL_CONSTANT, NULL, p->token++);
        while (sql_token_is_name(p->token) || sql_at(p, "."))
            p->token++;
        return sql_finish(p, model);
    }
    return sql_parse_expr(p);
}

static bool parse_argument(sql_parser *p, sql_expr *call)
{
    const sql_name *label = NULL;
    sql_accept(p, "variadic");
    if (sql_token_is_label(p->token) && sql_token_is_any(p->token + 1, DW_LIST("=>", ":="))) {
        label = p->token->name;
        p->token += 2;
    } else if (sql_has(p->dialect, SQL_FILE_TABLES) && dw_starts_with(call->name->folded->text, "read_") &&
               sql_token_is_label(p->token) && sql_token_is(p->token + 1, "=")) {
        p->token += 2; /* an option, as in read_csv('a', header = true) */
    }
    sql_expr *value = parse_argument_value(p, call);
    if (!sql_adopt(call, value))
        return false;
    value->label = label;
    bool may_go_bare = sql_is_called(call->name, "struct") && sql_token_is_name(p->token);
    return !(sql_accept(p, "as") || may_go_bare) || (value->label = sql_parse_label(p, "the name of a field"));
}

/* What an aggregate can have after its arguments. */
static bool parse_aggregate_options(sql_parser *p, sql_expr *call)
{
    static const char *const flags[] = { "ignore nulls",
                                         "respect nulls",
                                         "on overflow error",
                                         "with count",
                                         "without count",
                                         "on overflow truncate with count",
                                         "on overflow truncate without count",
                                         NULL };
    static const char *const clauses[] = { "order by", "partition by", "group by", "having max", "having min",
                                           "having",   "where",        "limit",    "separator",  "on overflow truncate",
                                           NULL };
    while (p->token->kind == TOKEN_WORD) {
        if (sql_accept_any(p, flags))
            continue;
        if (!sql_accept_any(p, clauses))
            break;
        sql_expr *modifier = sql_node(p, SQL_MODIFIER, NULL, p->token);
        if (!sql_adopt(call, modifier) || !sql_parse_sort_keys(p, modifier))
            return false;
    }
    return true;
}

static bool parse_plain_arguments(sql_parser *p, sql_expr *call)
{
    if (sql_at(p, "* )") && sql_is_called(call->name, "count"))
        return sql_accept(p, "*");
    if (sql_token_is_name(p->token) && sql_token_is(p->token + 1, ". * )") && sql_is_called(call->name, "count") &&
        sql_has(p->dialect, SQL_COUNTS_ROWS)) {
        p->token += 3;
        return true;
    }
    /* date_part(year from a) */
    if (p->token->traits & WORD_DATE_PART && sql_token_is(p->token + 1, "from"))
        p->token += 2;
    if (!sql_at(p, "all ("))
        sql_accept_any(p, DW_LIST("distinct", "all"));
    size_t position = 0;
    for (bool more = !sql_at(p, ")") && !sql_at(p, "order by"); more; more = sql_accept_comma(p))
        if (!accept_date_part(p, call, position++) && !parse_argument(p, call))
            return false;
    return parse_aggregate_options(p, call);
}

/* Calls with a syntax of their own */

/* substring(a from 1 for 2) */
static bool parse_worded_arguments(sql_parser *p, sql_expr *call)
{
    do {
        if (!sql_parse_operand(p, call))
            return false;
    } while (sql_accept_any(p, DW_LIST(",", "from", "for", "placing", "similar", "escape")));
    return true;
}

/* extract(year from a), where `year` is no column. */
static bool parse_extract_arguments(sql_parser *p, sql_expr *call)
{
    if (p->token->kind == TOKEN_STRING)
        p->token++;
    else if (!sql_parse_label(p, "a part of a date") || (sql_at(p, "(") && !sql_skip_inert(p)))
        return false;
    return (sql_accept(p, ",") || sql_expect(p, "from")) && sql_parse_operand(p, call);
}

/* position(a in b) */
static bool parse_position_arguments(sql_parser *p, sql_expr *call)
{
    return sql_adopt(call, sql_parse_arithmetic(p)) && (sql_accept(p, ",") || sql_expect(p, "in")) &&
           sql_parse_operands(p, call);
}

/* trim(leading 'x' from a), or trim(from a) */
static bool parse_trim_arguments(sql_parser *p, sql_expr *call)
{
    sql_accept_any(p, DW_LIST("both", "leading", "trailing"));
    sql_accept(p, "from");
    return parse_worded_arguments(p, call);
}

/* SQL/JSON and SQL/XML: values among a great many words that say how to treat them. */

static bool accept_document_words(sql_parser *p)
{
    static const char *const phrases[] = {
        "absent on null",
        "null on null",
        "null on empty",
        "null on error",
        "error on empty",
        "error on error",
        "empty array",
        "empty object",
        "empty on empty",
        "empty on error",
        "true on error",
        "false on error",
        "unknown on error",
        "on empty",
        "on error",
        "on scalar string",
        "format json",
        "encoding utf8",
        "with unique keys",
        "without unique keys",
        "with unique",
        "without unique",
        "with conditional",
        "with unconditional",
        "with array wrapper",
        "with wrapper",
        "without array wrapper",
        "without wrapper",
        "array wrapper",
        "wrapper",
        "keep quotes",
        "omit quotes",
        "by ref",
        "by value",
        "preserve whitespace",
        "strip whitespace",
        "not null",
        "exists",
        NULL,
    };
    const sql_token *first = p->token;
    while (sql_accept_any(p, phrases))
        continue;
    return p->token > first;
}

/* Stops at the closing parenthesis, at COLUMNS, or at a comma if `separators` has none. */
static bool parse_document_values(sql_parser *p, sql_expr *call, const char *const *separators)
{
    for (bool parsed = true; parsed;) {
        accept_document_words(p);
        if (sql_accept_any(p, DW_LIST("returning", "as"))) {
            parsed = sql_parse_type(p) != NULL;
        } else if (sql_accept_any(p, separators)) {
            if (sql_at(p, "key") && p->token[1].kind == TOKEN_STRING)
                p->token++;
            sql_accept_any(p, DW_LIST("by ref", "by value"));
            parsed = sql_adopt(call, sql_parse_arithmetic(p));
            sql_skip_sort_order(p);
        } else {
            return true;
        }
    }
    return false;
}

static bool parse_document_arguments(sql_parser *p, sql_expr *call)
{
    static const char *const separators[] = { ",", ":", "value", "passing", "default", "order by", NULL };
    if (sql_at(p, ")"))
        return true;
    if (sql_at(p, "name") && sql_is_called(call->name, "xmlelement") && sql_token_is_label(p->token + 1)) {
        p->token += 2;
        return parse_document_values(p, call, separators);
    }
    if (!sql_token_ends_list(p->token + 1) && sql_token_is_any(p->token, DW_LIST("key", "document", "content")) &&
        (p->token[1].kind == TOKEN_STRING || sql_token_is_name(p->token + 1)) && !sql_token_is(p->token + 1, "value"))
        p->token++;
    return sql_adopt(call, sql_parse_arithmetic(p)) && parse_document_values(p, call, separators);
}

static bool parse_document_columns(sql_parser *p, sql_expr *call, sql_mentions *columns);

static bool parse_document_column(sql_parser *p, sql_expr *call, sql_mentions *columns)
{
    if (sql_at(p, "nested path") || (sql_at(p, "nested") && p->token[1].kind == TOKEN_STRING)) {
        sql_accept_any(p, DW_LIST("nested path", "nested"));
        return sql_parse_operand(p, call) && (!sql_accept(p, "as") || sql_parse_name(p, "the name of a path")) &&
               parse_document_columns(p, call, columns);
    }
    if (!sql_parse_mention(p, columns) || !(sql_accept(p, "for ordinality") || sql_parse_type(p)) ||
        !parse_document_values(p, call, DW_LIST("path", "default")))
        return false;
    sql_accept(p, "null");
    return true;
}

static bool parse_document_columns(sql_parser *p, sql_expr *call, sql_mentions *columns)
{
    if (!sql_descend(p) || !sql_expect(p, "columns"))
        return false;
    bool enclosed = sql_accept(p, "(");
    do {
        if (!parse_document_column(p, call, columns))
            return false;
    } while (sql_accept(p, ","));
    sql_ascend(p);
    return !enclosed || sql_expect(p, ")");
}

sql_expr *sql_parse_document_table(sql_parser *p, sql_mentions *columns)
{
    sql_expr *call = sql_node(p, SQL_CALL, p->token->name, p->token);
    p->token += 2;
    if (!parse_document_arguments(p, call) || !parse_document_columns(p, call, columns))
        return NULL;
    accept_document_words(p);
    return sql_expect(p, ")") ? sql_finish(p, call) : NULL;
}

/* Whether any word of SQL/JSON stands among the arguments. Without one, the function is an ordinary namesake. */
static bool has_document_words(const sql_token *token)
{
    static const char *const words[] = { ":",   "value",   "passing",  "returning", "on",     "format", "with", "name",
                                         "key", "without", "document", "content",   "quotes", "as",     NULL };
    for (bool starts_argument = true; token->kind != TOKEN_END && !sql_token_is(token, ")");
         token = sql_token_after(token)) {
        bool is_column = starts_argument && !sql_token_is_name(token + 1) && token[1].kind != TOKEN_STRING;
        if (!is_column && sql_token_is_any(token, words))
            return true;
        starts_argument = token->kind == TOKEN_OPERATOR || sql_token_is_any(token, DW_LIST(",", "."));
    }
    return false;
}

static bool parse_json_arguments(sql_parser *p, sql_expr *call)
{
    bool is_standard = !sql_has(p->dialect, SQL_COLON_PATHS) && has_document_words(p->token);
    return is_standard ? parse_document_arguments(p, call) : parse_plain_arguments(p, call);
}

static arguments_parser *parser_for(const sql_name *function)
{
    static const struct {
        const char *name;
        arguments_parser *parse;
    } special[] = {
        { "extract", parse_extract_arguments },     { "json_array", parse_json_arguments },
        { "json_arrayagg", parse_json_arguments },  { "json_exists", parse_json_arguments },
        { "json_object", parse_json_arguments },    { "json_objectagg", parse_json_arguments },
        { "json_query", parse_json_arguments },     { "json_serialize", parse_json_arguments },
        { "json_value", parse_json_arguments },     { "overlay", parse_worded_arguments },
        { "position", parse_position_arguments },   { "substr", parse_worded_arguments },
        { "substring", parse_worded_arguments },    { "trim", parse_trim_arguments },
        { "xmlelement", parse_document_arguments }, { "xmlexists", parse_document_arguments },
        { "xmlparse", parse_document_arguments },   { "xmlserialize", parse_document_arguments },
    };
    for (size_t i = 0; i < DW_COUNT(special); i++)
        if (sql_is_called(function, special[i].name))
            return special[i].parse;
    return parse_plain_arguments;
}

bool sql_parse_arguments(sql_parser *p, sql_expr *call)
{
    /* any(select ...) and array(select ...) share their parentheses with the query. */
    if (sql_opens_subquery(p, p->token) && !sql_at(p, "( table") &&
        !(sql_at(p, "( from") && sql_is_called(call->name, "trim")))
        return sql_adopt(call, sql_parse_subquery_term(p, SQL_SUBQUERY, p->token));
    arguments_parser *parse = call->first ? parse_plain_arguments : parser_for(call->name);
    return sql_expect(p, "(") && parse(p, call) && sql_expect(p, ")");
}
