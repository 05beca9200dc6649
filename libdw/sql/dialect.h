/* How dialects differ. The lexer, the parser and the tracer ask about features, never about a dialect's name. */
#pragma once

#include "libdw/base/base.h"

typedef enum {
    /* Tokens */
    SQL_NESTED_COMMENTS = 1 << 0,
    SQL_CR_ENDS_LINE = 1 << 1,      /* a lone carriage return ends a -- comment */
    SQL_BOM_IS_SPACE = 1 << 2,      /* between any two tokens, not only before the first */
    SQL_DOLLAR_STRINGS = 1 << 3,    /* $tag$...$tag$ */
    SQL_CONTINUED_STRINGS = 1 << 4, /* 'a' and 'b' on separate lines are one string */
    SQL_CUSTOM_OPERATORS = 1 << 5,  /* any run of operator characters is one operator */
    SQL_NAMED_PARAMETERS = 1 << 6,  /* :name, where other dialects have only numbers */
    SQL_QUOTES_KEEP_CASE = 1 << 7,  /* "Orders" is not orders */

    /* Grammar */
    SQL_TYPED_LITERALS = 1 << 8,   /* date '2020-01-01' */
    SQL_STRING_ALIASES = 1 << 9,   /* select 1 as 'one' */
    SQL_TIGHT_INTERSECT = 1 << 10, /* INTERSECT binds tighter than UNION and EXCEPT */
    SQL_TIGHT_JOINS = 1 << 11,     /* JOIN binds tighter than a comma */
    SQL_STACKED_JOINS = 1 << 12,   /* a join b join c on x on y */

    /* Names */
    SQL_ALWAYS_RECURSIVE = 1 << 13, /* WITH means WITH RECURSIVE */
    SQL_USING_GOES_FIRST = 1 << 14, /* in a star, USING columns come before the others */
    SQL_FILTER_ALIASES = 1 << 15,   /* WHERE and HAVING see the aliases of the select list */
    SQL_LATERAL_ALIASES = 1 << 16,  /* so do the later items of that list */
} sql_feature;

/* A way to open a string. */
typedef struct sql_string_form {
    const char *opening; /* up to and with the quote, in any case */
    bool backslashes;    /* a backslash escapes the next character */
    bool encoded;        /* what is written is not the value: bits, bytes or code points */
} sql_string_form;

/* A function that stands in a FROM, and whose columns are known. */
typedef struct sql_table_function {
    const char *name;
    const char *const *columns; /* NULL for a single column, named after the alias or else the function */
} sql_table_function;

/* Each list ends with an empty entry. */
typedef struct sql_dialect {
    const char *name;
    unsigned features;
    const char *name_quotes; /* the characters that open a quoted name */
    const char *parameter_marks;
    const sql_string_form *strings;
    const char *const *reserved;       /* beyond the words that every dialect reserves */
    const char *const *implicit_names; /* they resolve though no table lists them */
    const sql_table_function *table_functions;
} sql_dialect;

/* Standard SQL for NULL or a name that is not known. */
const sql_dialect *sql_dialect_named(const char *name);

static inline bool sql_has(const sql_dialect *dialect, sql_feature feature)
{
    return (dialect->features & feature) != 0;
}

/* Whether a NULL-ended list holds `word`, in any case. */
bool sql_listed(const char *const *list, const char *word);
