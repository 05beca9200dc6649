/* What the parts of the tracer share.
 *
 * Each query of the text is traced at most once, into a shape: its columns, each with a value. Values form a graph
 * whose leaves are the columns of tables. A CTE that is read twice shares its values, and a recursive one makes a
 * cycle. Only when the graph is whole is it searched for the leaves behind each output, use and name. */
#pragma once

#include "libdw/sql/tree.h"

#pragma GCC visibility push(hidden)

typedef struct sql_shape sql_shape;
typedef struct sql_table sql_table;
typedef struct sql_value sql_value;

/* What a value does to its inputs. The effect of a path through the graph is the greatest along it. */
typedef enum { SQL_COPIES, SQL_COMPUTES, SQL_MASKS } sql_effect;

/* A column of a table that the caller knows. There is one of each, however often it is read. */
typedef struct sql_origin {
    sql_table *table;
    const sql_name *name; /* NULL stands for all of those that the table does not list */
    bool is_unlisted, is_named;

    /* What the last search that came here found. */
    size_t search;
    sql_effect effect;
    const dw_span *span;
    struct sql_origin *next_found;
} sql_origin;

struct sql_table {
    const char *id;
    sql_shape *shape;
    bool is_open; /* its columns are not known */
    bool is_wholly_used;
    DW_VECTOR(sql_origin *) picked; /* the columns that the query names, though the table does not list them */
};

/* A name that could be any of several columns. They all count as used, but no output may rest on the guess. */
typedef struct sql_doubt {
    const sql_mention *mention;
    sql_shape *columns; /* among which it was looked for */
} sql_doubt;

struct sql_value {
    enum {
        SQL_VALUE_LEAF,    /* a reading of `origin` */
        SQL_VALUE_CARRIER, /* any field of it is that field of its inputs */
        SQL_VALUE_OPAQUE,  /* any field of it comes from all of its inputs */
        SQL_VALUE_ROW,     /* its inputs are its `fields` */
        SQL_VALUE_PICK,    /* the field `name` of `whole`; a carrier once sql_expand() has found its inputs */
    } kind;
    sql_effect effect;
    DW_VECTOR(sql_value *) inputs;
    sql_shape *fields;    /* of a struct, or of the structs in an array, where the query builds them */
    const sql_name *type; /* of a cast */
    union {
        struct {
            sql_origin *origin;
            const dw_span *span; /* NULL until the text reads it */
        };
        struct {
            sql_value *whole;
            const sql_name *name;
        };
        const sql_doubt *doubt; /* of an opaque value, or NULL */
    };
    sql_shape *except; /* of an unexpanded star: the names that it no longer holds */

    const sql_name *named_as; /* the last name that was followed through here */
    uint32_t search;          /* the last that came this way */
    uint8_t reached;          /* and the greatest sql_effect that it came with */
    uint8_t pick_depth;       /* how many picks of picks it is */
};

/* A column without a name is an unexpanded star: it stands for any number of columns that nobody has listed. */
typedef struct sql_column {
    const sql_name *name;
    sql_value *value;
    const sql_name *nickname; /* a second name, as `count` is for an unnamed count(*); of a star, its table */
    const dw_span *span;      /* of its select item */
    uint32_t source;          /* in a scope: the position of the source that it comes from */
    bool aggregated;          /* in a select list: it is no key of GROUP BY ALL */
} sql_column;

/* Where a name may yet be, though no column has it. Of two such places, the later kind wins. */
typedef struct sql_fallback {
    enum { SQL_NOWHERE, SQL_IN_TABLE, SQL_IN_TABLES, SQL_IN_ELEMENTS } kind;
    sql_value *value; /* to pick it from */
} sql_fallback;

struct sql_shape {
    sql_column *items;
    size_t count, capacity;
    sql_fallback fallback;
    bool has_nicknames;
    struct sql_index *index;
    size_t scans;
};

/* An item of a FROM, as a qualified name finds it. */
typedef struct sql_source {
    const sql_from *from;
    const sql_name *name;
    sql_shape *shape;
    bool is_product; /* it follows a comma or CROSS JOIN, so it is left to WHERE to join it */
    bool is_cte;
} sql_source;

/* A range of sources, which is empty if `lowest` is above `highest`. */
typedef struct sql_reads {
    size_t lowest, highest;
} sql_reads;

/* The names that one SELECT can see. */
typedef struct sql_scope {
    struct sql_scope *outer;
    const sql_select *select;
    DW_VECTOR(sql_source) sources;
    sql_shape source_names; /* to find them by */
    sql_shape *columns;     /* what a star or an unqualified name finds: those of the sources, after USING */
    size_t first_column;    /* an ON sees only the columns of its own join */
    sql_shape *outputs;     /* the select list, as far as it is traced; NULL before it */
    sql_shape *foreseen;    /* the items that something before the select list has named */
    sql_shape *guessed;     /* the names that were taken out of stars, and so are no aliases */
    sql_shape *windows;
    const sql_column *each; /* what columns(...) stands for now */
    bool sees_aliases;      /* the dialect lets the clause being traced name the outputs */
    bool in_condition;
    bool any_qualifier; /* one that names no source is passed over, as a pattern variable is */
    bool saw_aggregate;
    sql_reads reads; /* what the expression being traced has read so far */
} sql_scope;

typedef struct sql_cte_trace {
    enum { CTE_UNREAD, CTE_STARTED, CTE_RECURRING, CTE_TRACED } state;
    bool is_needed;   /* the main query reads it, perhaps through others */
    sql_scope *outer; /* of the query that defines it */
    sql_shape *shape;
} sql_cte_trace;

/* A use of a value. Its table and column are filled in later, once for each leaf. */
typedef struct sql_pending_use {
    sql_value *value;
    sql_value *other; /* that a join key is equated with, or NULL */
    dw_sql_use use;
} sql_pending_use;

typedef struct sql_naming {
    sql_value *value;
    const sql_mention *mention;
} sql_naming;

typedef struct sql_step {
    sql_value *value;
    sql_effect effect;
} sql_step;

typedef struct sql_tracer {
    dw_sql *sql;
    dw_arena *scratch; /* ends with the trace; results go to the arena of `sql` */
    dw_sql_lookup_fn *lookup;
    void *ctx;
    sql_map memo;        /* tables by id, their picked columns by name, and the picks of each value by name */
    sql_cte_trace *ctes; /* by number */
    DW_VECTOR(sql_pending_use) uses;
    DW_VECTOR(sql_naming) namings;
    sql_step *steps; /* the stack of a search */
    size_t step_count, step_capacity;
    const sql_doubt *doubt; /* one that the last search came across, or NULL */
    unsigned depth;
    size_t effort; /* roughly the steps taken plus the bytes allocated */
    uint32_t searches;
    dw_error *err;
} sql_tracer;

static inline bool sql_traces(const sql_tracer *t, sql_feature feature)
{
    return sql_has(t->sql->dialect, feature);
}

#define sql_trace_fail(t, span, code, ...) sql_fail((t)->sql, (span).start, (t)->err, code, __VA_ARGS__)

/* trace.c: limits */

/* Work only adds to the effort. Every loop that can multiply it must ask here. */
bool sql_within_budget(sql_tracer *t);
/* Every cycle of calls in the tracer passes through here, and takes one from `depth` on its way back. */
bool sql_trace_deeper(sql_tracer *t);
const sql_name *sql_make_name(sql_tracer *t, const char *format, ...) DW_PRINTF(2, 3);

/* values.c: building the graph */

sql_value *sql_new_computed(sql_tracer *t);
sql_value *sql_new_carrier(sql_tracer *t, sql_effect effect);
/* These take the result of a trace, and pass a failure on. */
bool sql_add_input(sql_tracer *t, sql_value *value, sql_value *input);
sql_value *sql_computed_from(sql_tracer *t, sql_value *input);
sql_value *sql_carried_from(sql_tracer *t, sql_value *input, sql_effect effect);
/* The value, marked with `span` if this is where the text first reads it from a table. */
sql_value *sql_read(sql_tracer *t, sql_value *value, const dw_span *span);
/* A struct with the columns as its fields. */
sql_value *sql_row(sql_tracer *t, const sql_shape *shape, const dw_span *span);
/* The field `name` of a struct, or the column `name` out of an unexpanded star. */
sql_value *sql_pick(sql_tracer *t, sql_value *whole, const sql_name *name);
void sql_expand(sql_tracer *t, sql_value *pick);
/* NULL if the caller does not know the relation. */
sql_table *sql_look_up(sql_tracer *t, const sql_from *from);

/* search.c */

/* The origins behind a value, each once, linked by `next_found`. They hold until the next search. */
sql_origin *sql_search(sql_tracer *t, sql_value *value);
/* Likewise, those that have reached the value under this name and that no such search has found before. */
sql_origin *sql_search_named(sql_tracer *t, sql_value *value, const sql_name *name);

/* shape.c */

sql_shape *sql_new_shape(sql_tracer *t);
void sql_reserve_columns(sql_tracer *t, sql_shape *shape, size_t more);
void sql_add_column(sql_tracer *t, sql_shape *shape, sql_column column);
/* To be called after columns have moved or gone. */
void sql_forget_index(sql_shape *shape);
/* The shape of a lone unexpanded star. */
sql_shape *sql_unexpanded(sql_tracer *t, const sql_name *table, sql_value *value);
/* The first column called `name`, or with NULL the first star. The shape may be NULL. */
sql_column *sql_find(sql_tracer *t, sql_shape *shape, const sql_name *name);
/* The next after `column`, likewise. */
sql_column *sql_find_next(sql_tracer *t, sql_shape *shape, const sql_column *column);
/* The first from the position `start` on. */
sql_column *sql_find_from(sql_tracer *t, sql_shape *shape, const sql_name *name, size_t start);
void sql_add_fallback(sql_tracer *t, sql_shape *shape, sql_fallback fallback);
/* Applies the (a, b) after an alias. */
sql_shape *sql_rename_columns(sql_tracer *t, sql_shape *shape, sql_mentions names);

/* scope.c: names */

sql_scope sql_new_scope(sql_tracer *t, sql_scope *outer);
/* The column that `mention` names among the positions from `start` to before `end`. */
sql_value *sql_resolve_in(sql_tracer *t, sql_shape *shape, size_t start, size_t end, const sql_mention *mention);
sql_value *sql_resolve_path(sql_tracer *t, sql_scope *scope, const sql_expr *column);
/* The source that all of `path` names, or NULL. */
const sql_source *sql_find_source(sql_tracer *t, sql_scope *scope, sql_mentions path);
/* Fills in the error for an output that depends on it. */
void sql_report_doubt(sql_tracer *t, const sql_doubt *doubt);
void sql_note_naming(sql_tracer *t, sql_value *value, const sql_mention *mention);

/* trace_star.c */

/* Adds the columns of a star, or of the operand of columns(...), to `shape`. */
bool sql_expand_star(sql_tracer *t, sql_scope *scope, const sql_expr *star, sql_shape *shape);
bool sql_expand_each(sql_tracer *t, sql_scope *scope, const sql_expr *each, sql_shape *shape);
/* Adds the fields of a struct, or an unexpanded star if they are not known. */
void sql_expand_fields(sql_tracer *t, sql_value *value, const sql_name *name, sql_shape *shape);
/* The columns of `shape` but those that `names` has. */
sql_shape *sql_without(sql_tracer *t, const sql_shape *shape, sql_shape *names, const dw_span *span);

/* patterns.c */

bool sql_matches_like(sql_tracer *t, const char *pattern, const char *text);
/* Adds to `shape` the columns of `all` whose names the regular expression matches, and any stars. */
bool sql_choose_by_regex(sql_tracer *t, const sql_expr *pattern, const sql_shape *all, sql_shape *shape);

/* trace_expr.c */

sql_value *sql_trace_expr(sql_tracer *t, sql_scope *scope, const sql_expr *expr);
/* One value that is computed from them all. */
sql_value *sql_trace_exprs(sql_tracer *t, sql_scope *scope, sql_exprs exprs);

/* masks.c */

/* The position of the last argument of a call that is a default for the nulls of those before it, or 0. */
size_t sql_default_position(const sql_expr *call);
/* Adds to `value` the columns whose nulls a CASE hides. */
bool sql_add_case_masks(sql_tracer *t, sql_scope *scope, const sql_expr *expr, sql_value *value);

/* trace_condition.c */

/* A join, and the position of the first source on its right. */
typedef struct sql_joining {
    const sql_join *join;
    size_t right;
} sql_joining;

/* False if `value` is NULL. */
bool sql_note_use(sql_tracer *t, sql_value *value, dw_sql_role role);
void sql_note_join_keys(sql_tracer *t, const sql_join *join, sql_value *left, sql_value *right);
/* Notes the uses of a condition, which may be NULL. `joining` is that whose ON it is, or else NULL. */
bool sql_trace_condition(sql_tracer *t, sql_scope *scope, const sql_expr *condition, const sql_joining *joining);

/* trace_from.c */

bool sql_trace_from(sql_tracer *t, sql_scope *scope, sql_joins joins);
bool sql_add_source(sql_tracer *t, sql_scope *scope, const sql_from *from, bool is_product);

/* trace_function.c */

/* The columns of a table function, or of a generator in a select list, which then has only `call` and `columns`. */
sql_shape *sql_trace_function(sql_tracer *t, sql_scope *scope, const sql_from *from);

/* trace_reshape.c */

sql_shape *sql_trace_reshaping(sql_tracer *t, sql_scope *outer, const sql_from *from);

/* trace_select.c */

/* Unless `may_share`, the shape is a new one, with the spans of this select list. */
sql_shape *sql_trace_select(sql_tracer *t, sql_scope *outer, const sql_query *query, bool may_share);
/* The ORDER BY and LIMIT of a query, whose outputs `scope` has. */
bool sql_trace_tail(sql_tracer *t, sql_scope *scope, const sql_query *query);

/* trace_set.c */

/* If it is the body of `cte`, that becomes readable after the first branch, which is how it can recur. */
sql_shape *sql_trace_set_operation(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte);

/* trace_query.c */

sql_shape *sql_trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query);
sql_shape *sql_trace_cte(sql_tracer *t, const sql_cte *cte);
void sql_find_needed_ctes(sql_tracer *t);

#pragma GCC visibility pop
