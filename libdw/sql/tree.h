/* The syntax tree. All of it lives in the arena of its dw_sql, and every node knows where it is in the text.
 *
 * What can be repeated without nesting (joins, set operations, AND, OR) is a list, so the limit on depth bounds
 * any recursion over it. Other operators do make trees as deep as the text is long: walk those with sql_walk(). */
#pragma once

#include "libdw/sql/dialect.h"
#include "libdw/sql/sql.h"

/* A growing array in an arena. Appending may move the items. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define SQL_LIST(type)                                                                                                 \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define SQL_APPEND(arena, list, item)                                                                                  \
    do {                                                                                                               \
        __typeof__(*(list).items) appended = (item);                                                                   \
        (list).items = sql_make_room(arena, (list).items, (list).count, sizeof(__typeof__(appended)));                 \
        (list).items[(list).count++] = appended;                                                                       \
    } while (0)

/* A list leaves its old copies behind as it doubles, so it takes up to this many times the size of its items. */
enum { SQL_LIST_OVERHEAD = 4 };

DW_ALLOCATES void *sql_make_room(dw_arena *arena, void *items, size_t count, size_t size);

typedef SQL_LIST(const char *) sql_names;
typedef struct sql_query sql_query;

typedef enum {
    SQL_COLUMN,   /* `text` is its name */
    SQL_STAR,     /* `*` or `t.*`; the star of count(*) is no node */
    SQL_NUMBER,   /* `text` is its value */
    SQL_LITERAL,  /* a string or a truth value; likewise */
    SQL_CONSTANT, /* any other value that reads no column: NULL, current_date, a parameter */
    SQL_PARENS,
    SQL_CAST,
    SQL_AND,
    SQL_OR,
    SQL_NOT,
    SQL_EQUAL,     /* = and IN: the first operand is one of the others */
    SQL_UNEQUAL,   /* <> and NOT IN */
    SQL_OPERATION, /* anything else that is computed from its operands; `text` says what */
    SQL_CALL,      /* `text` is the function; its FILTER, ORDER BY and window are operands too */
    SQL_WINDOW,    /* `text` is the named window that it builds on, or NULL */
    SQL_SUBQUERY,
    SQL_EXISTS,
} sql_expr_kind;

typedef struct sql_expr {
    sql_expr_kind kind;
    dw_span span;
    const char *text;
    const char *table, *schema; /* what qualifies a column or a star, or NULL */
    const sql_query *query;     /* of a subquery or EXISTS */
    struct sql_expr *parent, *first, *last, *next;
} sql_expr;

typedef SQL_LIST(const sql_expr *) sql_exprs;

/* An item of a select list, or of a WINDOW clause. */
typedef struct sql_item {
    dw_span span;
    const sql_expr *expr;
    const char *name; /* NULL if none is written */
} sql_item;

typedef struct sql_cte {
    dw_span span;
    const char *name;
    size_t number; /* from 0, over the whole text */
    sql_names columns;
    const sql_query *query;
} sql_cte;

typedef SQL_LIST(const sql_cte *) sql_ctes;

typedef enum { SQL_COMMA, SQL_CROSS, SQL_INNER, SQL_LEFT, SQL_RIGHT, SQL_FULL } sql_join_kind;

/* An item of a FROM, and how it joins those before it. The first counts as following a comma. */
typedef struct sql_join {
    dw_span span;
    sql_join_kind kind;
    bool natural;
    const struct sql_from *item;
    const sql_expr *on;
    sql_names using;
} sql_join;

typedef SQL_LIST(sql_join) sql_joins;

typedef struct sql_from {
    enum { SQL_FROM_RELATION, SQL_FROM_QUERY, SQL_FROM_FUNCTION, SQL_FROM_JOINS } kind;
    dw_span span;
    const char *alias;
    sql_names columns; /* those written after the alias */
    bool lateral;

    dw_sql_relation relation;
    const sql_cte *cte; /* that the relation names, or NULL */
    const sql_query *query;
    const sql_expr *call;
    sql_names declared; /* the columns that the call itself lists, as XMLTABLE does */
    bool ordinality;
    sql_joins joins;
} sql_from;

typedef struct sql_select {
    bool distinct;
    sql_exprs distinct_on;
    SQL_LIST(sql_item) items, windows;
    sql_joins from;
    const sql_expr *where, *having, *qualify;
    sql_exprs group_by;
} sql_select;

/* An operand of a set operation. They apply from left to right. */
typedef struct sql_branch {
    const sql_query *query;
    bool compares_rows; /* the operator before it is any but UNION ALL */
} sql_branch;

struct sql_query {
    /* A query in parentheses is a set operation with one branch. */
    enum { SQL_SELECT, SQL_VALUES, SQL_SET_OPERATION } kind;
    dw_span span;
    sql_ctes ctes;
    sql_select *select;
    sql_exprs rows; /* of VALUES: the operands of each are its cells */
    SQL_LIST(sql_branch) branches;
    sql_exprs order_by, limits;
};

struct dw_sql {
    dw_arena arena;
    const char *text;
    const sql_dialect *dialect;
    dw_span span;
    const sql_query *query; /* NULL if the text is an expression */
    size_t cte_count;
    SQL_LIST(dw_sql_relation) relations;
    sql_names column_names;
};

/* The node after `node` in a walk over `root` that visits parents first, or NULL. It needs no stack. */
const sql_expr *sql_walk(const sql_expr *root, const sql_expr *node);
/* What is inside any parentheses and casts. */
const sql_expr *sql_unwrap(const sql_expr *expr);

/* Like dw_fail(), with the line and column of `offset` in front. */
#define sql_fail(sql, offset, err, code, ...)                                                                          \
    (dw_error_set(err, code, __VA_ARGS__), sql_locate(sql, offset, err), dw_nothing())
void sql_locate(const dw_sql *sql, size_t offset, dw_error *err);
