/* What the parts of the parser share. It descends recursively and never backtracks.
 *
 * A "phrase" is one or more keywords or symbols in lower case, with a space between each two: "group by", "filter (".
 * Functions named sql_parse_* return false or NULL on failure, with the error filled in. */
#pragma once

#include "libdw/sql/lexer.h"

typedef struct sql_reference {
    sql_from *from;
    const char *key; /* of its name; NULL if that is qualified, and so cannot be a CTE's */
} sql_reference;

typedef struct sql_parser {
    dw_sql *sql;
    dw_arena *arena;
    const sql_dialect *dialect;
    const sql_token *token; /* the next one */
    unsigned depth;
    bool lone_expression;               /* so no subquery and no parameter */
    SQL_LIST(sql_reference) references; /* every relation so far */
    dw_error *err;
} sql_parser;

/* parser.c: the cursor */

bool sql_token_is(const sql_token *token, const char *phrase);
bool sql_token_is_any(const sql_token *token, const char *const *phrases);
bool sql_token_is_name(const sql_token *token);
bool sql_at(const sql_parser *p, const char *phrase);
bool sql_accept(sql_parser *p, const char *phrase);
bool sql_accept_any(sql_parser *p, const char *const *phrases);
bool sql_expect(sql_parser *p, const char *phrase);
/* From the start of `first` to the end of the last token taken. */
dw_span sql_span_from(const sql_parser *p, const sql_token *first);

/* Fails at the next token. */
#define sql_unexpected(p, expected) (sql_report_unexpected(p, expected), dw_nothing())
void sql_report_unexpected(sql_parser *p, const char *expected);

/* Every cycle of calls in the grammar passes through these two. */
bool sql_descend(sql_parser *p);
void sql_ascend(sql_parser *p);

const char *sql_parse_name(sql_parser *p, const char *expected);
/* Any word will do, even a reserved one, as after a dot. */
const char *sql_parse_label(sql_parser *p, const char *expected);
/* Leaves `alias` alone if there is none. */
bool sql_parse_alias(sql_parser *p, const char **alias);

/* parse_query.c */

sql_query *sql_parse_query(sql_parser *p);
/* Whether the next token is a parenthesis that holds a query and nothing else. */
bool sql_at_subquery(const sql_parser *p);
sql_query *sql_parse_subquery(sql_parser *p);

/* parse_from.c */

bool sql_parse_from(sql_parser *p, sql_joins *joins);
/* An optional `(a, b)`. Each name may have a type after it. */
bool sql_parse_column_list(sql_parser *p, sql_names *names);

/* parse_expr.c: operators */

sql_expr *sql_parse_expr(sql_parser *p);
/* Stops at any comparison or logical operator, for places where IN or AND belongs to what surrounds it. */
sql_expr *sql_parse_arithmetic(sql_parser *p);
/* These two add what they parse to the operands of `parent`. */
bool sql_parse_operand(sql_parser *p, sql_expr *parent);
bool sql_parse_operands(sql_parser *p, sql_expr *parent);

/* A node that starts at `first` and, until sql_finish(), ends with the last token taken. */
sql_expr *sql_node(sql_parser *p, sql_expr_kind kind, const char *text, const sql_token *first);
sql_expr *sql_finish(const sql_parser *p, sql_expr *node);
/* False if `operand` is NULL, so that it can take the result of a parse. */
bool sql_adopt(sql_expr *parent, sql_expr *operand);

/* parse_term.c: what operators work on */

sql_expr *sql_parse_term(sql_parser *p);
sql_expr *sql_parse_subquery_term(sql_parser *p, sql_expr_kind kind, const sql_token *first);

/* parse_call.c */

/* From the parenthesis after the name, which started at `first`. */
sql_expr *sql_parse_call(sql_parser *p, const sql_token *first);
sql_expr *sql_parse_window(sql_parser *p);
/* An expression with its ASC, DESC and NULLS FIRST, which are dropped. */
sql_expr *sql_parse_sort_key(sql_parser *p);

/* parse_type.c. Types are checked and dropped. */

bool sql_parse_type(sql_parser *p);
/* Where a comma or a parenthesis must follow, so that the type can be any words. */
bool sql_parse_enclosed_type(sql_parser *p);
bool sql_at_typed_literal(const sql_parser *p);
/* Takes the `day` or `year to month` of an interval. */
bool sql_accept_interval_unit(sql_parser *p);
