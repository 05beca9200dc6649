/* How dialects differ. The lexer, the parser and the tracer ask about features, never about a dialect's name.
 * Syntax that cannot be mistaken for anything else needs no feature: every dialect reads it. */
#pragma once

#include "libdw/base/base.h"

#pragma GCC visibility push(hidden)

typedef enum {
    SQL_UNIVERSAL, /* for the rows of a table that hold in every dialect */

    /* Space and comments */
    SQL_NESTED_COMMENTS,
    SQL_HASH_COMMENTS,
    SQL_SLASH_COMMENTS,
    SQL_CONTINUED_COMMENTS, /* a backslash carries a -- comment over to the next line */
    SQL_HINT_COMMENTS,      /* a block comment that starts with + holds tokens */
    SQL_CR_ENDS_LINE,       /* a lone carriage return ends a -- comment */
    SQL_BOM_IS_SPACE,       /* between any two tokens, not only before the first */
    SQL_UNICODE_SPACES,

    /* Tokens */
    SQL_DOLLAR_STRINGS,    /* $$...$$ */
    SQL_DOLLAR_TAGS,       /* $tag$...$tag$ */
    SQL_CONTINUED_STRINGS, /* 'a' and 'b' on separate lines are one string */
    SQL_CONTINUED_ESCAPES, /* the later parts of an e'' string take escapes too */
    SQL_ADJACENT_STRINGS,  /* and so they are on one line */
    SQL_CUSTOM_OPERATORS,  /* any run of operator characters is one operator */
    SQL_NAMED_PARAMETERS,  /* $name, where other dialects have only numbers */
    SQL_TCL_PARAMETERS,    /* $a::b(anything) is one token */
    SQL_QUOTES_KEEP_CASE,  /* "Orders" is not orders */
    SQL_NUMBER_SUFFIXES,   /* 10L, and names that start with a digit */
    SQL_TIGHT_NUMBERS,     /* `1and` is two tokens */
    SQL_PROJECT_NAMES,     /* my-project.a.b, and `my-project.a.b` in one pair of quotes */
    SQL_STAGES,            /* @stage/folder */
    SQL_COLUMN_POSITIONS,  /* $2 is the second column */
    SQL_HASH_POSITIONS,    /* and so is #2 */
    SQL_BRACES,

    /* Expressions */
    SQL_TYPED_LITERALS,      /* date '2020-01-01' */
    SQL_ANGLE_TYPES,         /* array<int> */
    SQL_COLON_PATHS,         /* payload:customer.id */
    SQL_LAMBDAS,             /* x -> x + 1 */
    SQL_JSON_ARROWS,         /* payload -> 'customer' */
    SQL_METHOD_CALLS,        /* name.lower() */
    SQL_COLUMN_SETS,         /* columns('pattern') */
    SQL_IN_VALUES,           /* x in unnest(a), or x in a */
    SQL_LEADING_DATE_PARTS,  /* dateadd(day, 1, x) */
    SQL_TRAILING_DATE_PARTS, /* date_trunc(x, day) */
    SQL_LEADING_TYPES,       /* convert(int, x) */
    SQL_IDENTIFIER_CALLS,    /* identifier('name') */
    SQL_SOFT_KEYWORDS,       /* a column may be called order or group */
    SQL_WITH_EXPRESSIONS,    /* with(a as x + 1, a * a) */
    SQL_COUNTS_ROWS,         /* count(t.*) looks at no column */

    /* Clauses */
    SQL_STRING_ALIASES,  /* select 1 as 'one' */
    SQL_PREFIX_ALIASES,  /* select one: 1 */
    SQL_TRAILING_COMMAS, /* select a, from t */
    SQL_EMPTY_SELECTS,   /* exists (select from t) */
    SQL_TOP,
    SQL_FROM_FIRST,       /* from t select a */
    SQL_PIVOT_STATEMENTS, /* pivot t on a using sum(b) */
    SQL_PIPES,            /* from t |> where a */
    SQL_HIERARCHIES,      /* CONNECT BY */
    SQL_TABLE_SUFFIXES,   /* PIVOT, SAMPLE, AT and the like are no aliases */
    SQL_FILE_TABLES,      /* from 'orders.csv' */
    SQL_PATH_TABLES,      /* from t, t.items */
    SQL_OMITTED_SCHEMAS,  /* from database..t */
    SQL_STREAMS,          /* from stream t, and t@v3 */
    SQL_TIGHT_INTERSECT,  /* INTERSECT binds tighter than UNION and EXCEPT */
    SQL_BRANCH_LIMITS,    /* a branch can have ORDER BY and LIMIT without parentheses */
    SQL_TIGHT_JOINS,      /* JOIN binds tighter than a comma */
    SQL_OUTER_ASOF,       /* an ASOF JOIN keeps the rows that match nothing */

    /* Names */
    SQL_ALWAYS_RECURSIVE,     /* WITH means WITH RECURSIVE */
    SQL_IMPLICIT_RECURSION,   /* without RECURSIVE, the later branches of a CTE can still read it */
    SQL_USING_GOES_FIRST,     /* in a star, USING columns come before the others */
    SQL_FILTER_ALIASES,       /* WHERE sees the aliases of the select list */
    SQL_HAVING_ALIASES,       /* so does HAVING */
    SQL_LATERAL_ALIASES,      /* and so do the later items of that list */
    SQL_IMPLICIT_LATERAL,     /* a subquery in FROM sees the items before it */
    SQL_GROUP_ALIASES_WIN,    /* in GROUP BY, an alias hides a column */
    SQL_DOTTED_FIELDS,        /* a.b can be a field of the column a */
    SQL_ROW_VALUES,           /* the name of a table stands for its whole row */
    SQL_QUOTED_FALLBACK,      /* "text" is a string if it is no column */
    SQL_ELEMENT_TABLES,       /* the fields of an unnested struct are columns */
    SQL_GENERATOR_COLUMNS,    /* in a select list, explode() names its own columns */
    SQL_UNNEST_SPREADS,       /* in a select list, unnest() of a struct gives its fields */
    SQL_PIVOT_KEEPS_QUOTES,   /* the pivoted column for 'a' is called 'a', with the quotes */
    SQL_PIVOT_PREFIXES,       /* it is total_a, not a_total */
    SQL_PIVOT_BARE_VALUES,    /* it is just a, unless there are several aggregates */
    SQL_UNPIVOT_VALUES_FIRST, /* the columns of values come before that of names */

    SQL_FEATURE_COUNT
} sql_feature;

typedef enum {
    QUOTE_DOUBLES = 1 << 0, /* the closing quote stands for itself when written twice */
    QUOTE_ESCAPES = 1 << 1, /* a backslash escapes the next character */
    QUOTE_SHIELDS = 1 << 2, /* a backslash keeps the next character from closing, and both stay */
    QUOTE_ENCODED = 1 << 3, /* what is written is not the value: bits, bytes or code points */
    QUOTE_NAME = 1 << 4,    /* it quotes a name, not a string */
} sql_quote_rule;

/* A way to quote. One comes before any other that its opening starts with. */
typedef struct sql_quoting {
    const char *opening; /* in lower case, though any case matches */
    const char *closing;
    unsigned rules;
} sql_quoting;

/* A function that stands in a FROM, and whose columns are known. */
typedef struct sql_table_function {
    const char *name;
    const char *const *columns; /* NULL for a single column, named after the alias or else the function */
} sql_table_function;

/* Each list ends with an empty entry, or is NULL. */
typedef struct sql_dialect {
    const char *const *adapters;
    unsigned bit;
    const sql_quoting *quotings;
    const char *parameter_marks;
    const char *const *reserved;       /* beyond the words that every dialect reserves */
    const char *const *constants;      /* words that are values, beyond current_date and its kin */
    const char *const *implicit_names; /* they resolve though no table lists them */
    const sql_table_function *table_functions;
    const char *values_prefix; /* with `values_base`, how VALUES names its columns */
    size_t values_base;
} sql_dialect;

/* A permissive dialect for NULL or an adapter that is not known. */
const sql_dialect *sql_dialect_named(const char *adapter);

extern const unsigned sql_dialects_with[SQL_FEATURE_COUNT];

static inline bool sql_has(const sql_dialect *dialect, sql_feature feature)
{
    return (sql_dialects_with[feature] & dialect->bit) != 0;
}

/* Whether a NULL-ended list, which may be NULL itself, holds `word` exactly. */
bool sql_listed(const char *const *list, const char *word);

#pragma GCC visibility pop
