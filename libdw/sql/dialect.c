#include "libdw/sql/dialect.h"

enum {
    GENERIC = 1 << 0,
    BIGQUERY = 1 << 1,
    DUCKDB = 1 << 2,
    POSTGRES = 1 << 3,
    REDSHIFT = 1 << 4,
    SNOWFLAKE = 1 << 5,
    SPARK = 1 << 6,
    SQLITE = 1 << 7,
    TRINO = 1 << 8,

    ALL = (1 << 9) - 1,
    POSTGRES_FAMILY = POSTGRES | REDSHIFT | DUCKDB,
};

const unsigned sql_dialects_with[SQL_FEATURE_COUNT] = {
    [SQL_UNIVERSAL] = ALL,

    [SQL_NESTED_COMMENTS] = GENERIC | POSTGRES_FAMILY | SPARK,
    [SQL_HASH_COMMENTS] = BIGQUERY,
    [SQL_SLASH_COMMENTS] = SNOWFLAKE,
    [SQL_CONTINUED_COMMENTS] = SPARK,
    [SQL_HINT_COMMENTS] = SPARK,
    [SQL_CR_ENDS_LINE] = ALL & ~SQLITE,
    [SQL_BOM_IS_SPACE] = SQLITE,
    [SQL_UNICODE_SPACES] = GENERIC | BIGQUERY | DUCKDB | SNOWFLAKE | SPARK,

    [SQL_DOLLAR_STRINGS] = GENERIC | POSTGRES_FAMILY | SNOWFLAKE,
    [SQL_DOLLAR_TAGS] = POSTGRES_FAMILY,
    [SQL_CONTINUED_STRINGS] = GENERIC | POSTGRES_FAMILY,
    [SQL_CONTINUED_ESCAPES] = POSTGRES | REDSHIFT,
    [SQL_ADJACENT_STRINGS] = BIGQUERY | SPARK,
    [SQL_CUSTOM_OPERATORS] = POSTGRES_FAMILY,
    [SQL_NAMED_PARAMETERS] = GENERIC | BIGQUERY | DUCKDB | SNOWFLAKE | SPARK | SQLITE,
    [SQL_TCL_PARAMETERS] = SQLITE,
    [SQL_QUOTES_KEEP_CASE] = POSTGRES,
    [SQL_NUMBER_SUFFIXES] = SPARK,
    [SQL_TIGHT_NUMBERS] = GENERIC | DUCKDB | REDSHIFT | SNOWFLAKE,
    [SQL_PROJECT_NAMES] = BIGQUERY,
    [SQL_STAGES] = SNOWFLAKE,
    [SQL_COLUMN_POSITIONS] = SNOWFLAKE,
    [SQL_HASH_POSITIONS] = DUCKDB,
    [SQL_BRACES] = GENERIC | BIGQUERY | DUCKDB | SNOWFLAKE | TRINO,

    [SQL_TYPED_LITERALS] = ALL & ~SQLITE,
    [SQL_ANGLE_TYPES] = GENERIC | BIGQUERY | SPARK | TRINO,
    [SQL_COLON_PATHS] = GENERIC | SNOWFLAKE | SPARK,
    [SQL_LAMBDAS] = GENERIC | BIGQUERY | DUCKDB | SNOWFLAKE | SPARK | TRINO,
    [SQL_JSON_ARROWS] = GENERIC | POSTGRES_FAMILY | SQLITE,
    [SQL_METHOD_CALLS] = DUCKDB,
    [SQL_COLUMN_SETS] = DUCKDB,
    [SQL_IN_VALUES] = GENERIC | BIGQUERY | DUCKDB,
    [SQL_LEADING_DATE_PARTS] = GENERIC | REDSHIFT | SNOWFLAKE | SPARK,
    [SQL_TRAILING_DATE_PARTS] = BIGQUERY,
    [SQL_LEADING_TYPES] = REDSHIFT,
    [SQL_IDENTIFIER_CALLS] = SNOWFLAKE | SPARK,
    [SQL_SOFT_KEYWORDS] = SPARK,
    [SQL_WITH_EXPRESSIONS] = BIGQUERY,
    [SQL_COUNTS_ROWS] = POSTGRES_FAMILY,

    [SQL_STRING_ALIASES] = DUCKDB | SQLITE,
    [SQL_PREFIX_ALIASES] = DUCKDB,
    [SQL_TRAILING_COMMAS] = GENERIC | BIGQUERY | DUCKDB | REDSHIFT | SNOWFLAKE | SPARK,
    [SQL_EMPTY_SELECTS] = POSTGRES,
    [SQL_TOP] = GENERIC | REDSHIFT | SNOWFLAKE,
    [SQL_FROM_FIRST] = GENERIC | BIGQUERY | DUCKDB | SPARK,
    [SQL_PIVOT_STATEMENTS] = DUCKDB,
    [SQL_PIPES] = BIGQUERY | SPARK,
    [SQL_HIERARCHIES] = GENERIC | REDSHIFT | SNOWFLAKE,
    [SQL_TABLE_SUFFIXES] = ALL & ~(POSTGRES | SQLITE),
    [SQL_FILE_TABLES] = DUCKDB | SNOWFLAKE,
    [SQL_PATH_TABLES] = BIGQUERY | REDSHIFT,
    [SQL_OMITTED_SCHEMAS] = GENERIC | SNOWFLAKE,
    [SQL_STREAMS] = SPARK,
    [SQL_TIGHT_INTERSECT] = ALL & ~SQLITE,
    [SQL_BRANCH_LIMITS] = GENERIC | SNOWFLAKE,
    [SQL_TIGHT_JOINS] = GENERIC | POSTGRES_FAMILY | SPARK | TRINO,
    [SQL_OUTER_ASOF] = SNOWFLAKE,

    [SQL_ALWAYS_RECURSIVE] = SQLITE,
    [SQL_IMPLICIT_RECURSION] = GENERIC | SNOWFLAKE,
    [SQL_USING_GOES_FIRST] = ALL & ~(DUCKDB | SQLITE),
    [SQL_FILTER_ALIASES] = GENERIC | DUCKDB | REDSHIFT | SNOWFLAKE | SQLITE,
    [SQL_HAVING_ALIASES] = ALL & ~(POSTGRES | TRINO),
    [SQL_LATERAL_ALIASES] = GENERIC | DUCKDB | REDSHIFT | SNOWFLAKE | SPARK,
    [SQL_IMPLICIT_LATERAL] = DUCKDB,
    [SQL_GROUP_ALIASES_WIN] = BIGQUERY,
    [SQL_DOTTED_FIELDS] = GENERIC | BIGQUERY | DUCKDB | REDSHIFT | SPARK | TRINO,
    [SQL_ROW_VALUES] = GENERIC | BIGQUERY | DUCKDB | POSTGRES,
    [SQL_QUOTED_FALLBACK] = SQLITE,
    [SQL_ELEMENT_TABLES] = BIGQUERY,
    [SQL_GENERATOR_COLUMNS] = SPARK,
    [SQL_UNNEST_SPREADS] = DUCKDB,
    [SQL_PIVOT_KEEPS_QUOTES] = SNOWFLAKE,
    [SQL_PIVOT_PREFIXES] = BIGQUERY,
    [SQL_PIVOT_BARE_VALUES] = SPARK,
    [SQL_UNPIVOT_VALUES_FIRST] = BIGQUERY,
};

/* Quoting */

static const sql_quoting standard_quotings[] = {
    { "'", "'", QUOTE_DOUBLES },
    { "\"", "\"", QUOTE_DOUBLES | QUOTE_NAME },
    { "`", "`", QUOTE_DOUBLES | QUOTE_NAME },
    { "n'", "'", QUOTE_DOUBLES },
    { "x'", "'", QUOTE_DOUBLES | QUOTE_ENCODED },
    { "u&'", "'", QUOTE_DOUBLES | QUOTE_ENCODED },
    { 0 },
};

/* With standard_conforming_strings on, as it is by default. */
static const sql_quoting postgres_quotings[] = {
    { "'", "'", QUOTE_DOUBLES },
    { "\"", "\"", QUOTE_DOUBLES | QUOTE_NAME },
    { "n'", "'", QUOTE_DOUBLES },
    { "e'", "'", QUOTE_DOUBLES | QUOTE_ESCAPES },
    { "b'", "'", QUOTE_DOUBLES | QUOTE_ENCODED },
    { "x'", "'", QUOTE_DOUBLES | QUOTE_ENCODED },
    { "u&'", "'", QUOTE_DOUBLES | QUOTE_ENCODED },
    { 0 },
};

static const sql_quoting redshift_quotings[] = {
    { "'", "'", QUOTE_DOUBLES | QUOTE_ESCAPES },
    { "\"", "\"", QUOTE_DOUBLES | QUOTE_NAME },
    { "n'", "'", QUOTE_DOUBLES | QUOTE_ESCAPES },
    { "e'", "'", QUOTE_DOUBLES | QUOTE_ESCAPES },
    { "b'", "'", QUOTE_ENCODED },
    { "x'", "'", QUOTE_ENCODED },
    { 0 },
};

static const sql_quoting snowflake_quotings[] = {
    { "'", "'", QUOTE_DOUBLES | QUOTE_ESCAPES },
    { "\"", "\"", QUOTE_DOUBLES | QUOTE_NAME },
    { "x'", "'", QUOTE_ENCODED },
    { 0 },
};

/* clang-format off */
#define FOUR_QUOTES(prefix, rules) \
    { prefix "'''", "'''", rules }, { prefix "\"\"\"", "\"\"\"", rules }, \
    { prefix "'", "'", rules }, { prefix "\"", "\"", rules }
/* clang-format on */

static const sql_quoting bigquery_quotings[] = {
    { "`", "`", QUOTE_ESCAPES | QUOTE_NAME },
    FOUR_QUOTES("", QUOTE_ESCAPES),
    FOUR_QUOTES("r", QUOTE_SHIELDS),
    FOUR_QUOTES("b", QUOTE_ESCAPES | QUOTE_ENCODED),
    FOUR_QUOTES("rb", QUOTE_SHIELDS | QUOTE_ENCODED),
    FOUR_QUOTES("br", QUOTE_SHIELDS | QUOTE_ENCODED),
    { 0 },
};

/* With double_quoted_identifiers off, as it is by default. */
static const sql_quoting spark_quotings[] = {
    { "'", "'", QUOTE_ESCAPES },
    { "\"", "\"", QUOTE_ESCAPES },
    { "`", "`", QUOTE_DOUBLES | QUOTE_NAME },
    { "r'", "'" },
    { "r\"", "\"" },
    { "x'", "'", QUOTE_ESCAPES | QUOTE_ENCODED },
    { 0 },
};

static const sql_quoting sqlite_quotings[] = {
    { "'", "'", QUOTE_DOUBLES }, { "\"", "\"", QUOTE_DOUBLES | QUOTE_NAME },   { "`", "`", QUOTE_DOUBLES | QUOTE_NAME },
    { "[", "]", QUOTE_NAME },    { "x'", "'", QUOTE_DOUBLES | QUOTE_ENCODED }, { 0 },
};

/* Table functions */

static const char *const just_value[] = { "value", NULL };
static const char *const key_and_value[] = { "key", "value", NULL };
static const char *const json_walk[] = { "key", "value", "type", "atom", "id", "parent", "fullkey", "path", NULL };
static const char *const split_parts[] = { "seq", "index", "value", NULL };

static const sql_table_function standard_functions[] = { { "unnest" }, { "generate_series" }, { 0 } };

static const sql_table_function postgres_functions[] = {
    { "generate_series" },
    { "generate_subscripts" },
    { "json_array_elements", just_value },
    { "json_array_elements_text", just_value },
    { "json_each", key_and_value },
    { "json_each_text", key_and_value },
    { "json_object_keys" },
    { "jsonb_array_elements", just_value },
    { "jsonb_array_elements_text", just_value },
    { "jsonb_each", key_and_value },
    { "jsonb_each_text", key_and_value },
    { "jsonb_object_keys" },
    { "jsonb_path_query" },
    { "regexp_matches" },
    { "regexp_split_to_table" },
    { "string_to_table" },
    { "unnest" },
    { 0 },
};

static const sql_table_function duckdb_functions[] = {
    { "generate_series", DW_LIST("generate_series") },
    { "glob", DW_LIST("file") },
    { "json_each", json_walk },
    { "json_tree", json_walk },
    { "range", DW_LIST("range") },
    { "unnest", DW_LIST("unnest") },
    { 0 },
};

static const sql_table_function snowflake_functions[] = {
    { "flatten", DW_LIST("seq", "key", "path", "index", "value", "this") },
    { "generator", (const char *const[]){ NULL } },
    { "split_to_table", split_parts },
    { "strtok_split_to_table", split_parts },
    { 0 },
};

static const sql_table_function spark_functions[] = {
    { "explode", DW_LIST("col") },
    { "explode_outer", DW_LIST("col") },
    { "posexplode", DW_LIST("pos", "col") },
    { "posexplode_outer", DW_LIST("pos", "col") },
    { "range", DW_LIST("id") },
    { "variant_explode", DW_LIST("pos", "key", "value") },
    { "variant_explode_outer", DW_LIST("pos", "key", "value") },
    { 0 },
};

static const sql_table_function sqlite_functions[] = {
    { "generate_series", just_value },
    { "json_each", json_walk },
    { "json_tree", json_walk },
    { 0 },
};

static const sql_table_function trino_functions[] = {
    { "sequence", DW_LIST("sequential_number") },
    { "unnest" },
    { 0 },
};

/* The last is for any other adapter. */
static const sql_dialect dialects[] = {
    { DW_LIST("bigquery"), BIGQUERY, bigquery_quotings, .parameter_marks = "?@", .reserved = DW_LIST("interval"),
      .constants = DW_LIST("current_datetime"),
      .implicit_names = DW_LIST("_table_suffix", "_partitiontime", "_partitiondate", "_file_name"),
      .table_functions = standard_functions, .values_prefix = "column", .values_base = 1 },

    { DW_LIST("duckdb", "motherduck"), DUCKDB, postgres_quotings, .parameter_marks = "?$",
      .implicit_names = DW_LIST("rowid", "user", "session_user", "current_role", "current_schema", "current_catalog"),
      .table_functions = duckdb_functions, .values_prefix = "col" },

    { DW_LIST("postgres", "alloydb", "greenplum", "timescaledb", "materialize", "risingwave", "cockroachdb",
              "yellowbrick"),
      POSTGRES, postgres_quotings, .parameter_marks = "$", .reserved = DW_LIST("only"),
      .implicit_names = DW_LIST("user", "session_user", "current_role", "current_schema", "current_catalog", "ctid",
                                "tableoid", "xmin", "xmax"),
      .table_functions = postgres_functions, .values_prefix = "column", .values_base = 1 },

    { DW_LIST("redshift"), REDSHIFT, redshift_quotings, .parameter_marks = "$",
      .constants = DW_LIST("sysdate", "current_user_id", "current_aws_account"),
      .implicit_names = DW_LIST("user", "session_user", "current_schema", "oid", "$path", "$size"),
      .table_functions = standard_functions, .values_prefix = "column", .values_base = 1 },

    { DW_LIST("snowflake"), SNOWFLAKE, snowflake_quotings, .parameter_marks = "?$",
      .implicit_names = DW_LIST("metadata$action", "metadata$isupdate", "metadata$row_id", "metadata$filename",
                                "metadata$file_row_number", "metadata$file_last_modified"),
      .table_functions = snowflake_functions, .values_prefix = "column", .values_base = 1 },

    { DW_LIST("spark", "databricks", "glue", "fabricspark", "hive", "impala"), SPARK, spark_quotings,
      .parameter_marks = "?@", .implicit_names = DW_LIST("_metadata", "user", "session_user", "grouping__id"),
      .table_functions = spark_functions, .values_prefix = "col", .values_base = 1 },

    { DW_LIST("sqlite"), SQLITE, sqlite_quotings, .parameter_marks = "?:@$#",
      .implicit_names = DW_LIST("rowid", "oid", "_rowid_"), .table_functions = sqlite_functions,
      .values_prefix = "column", .values_base = 1 },

    { DW_LIST("trino", "athena", "presto", "starburst"), TRINO, standard_quotings, .parameter_marks = "?",
      .constants = DW_LIST("current_catalog", "current_schema", "current_path"),
      .implicit_names = DW_LIST("$path", "$file_size", "$file_modified_time", "$partition", "$bucket"),
      .table_functions = trino_functions, .values_prefix = "_col" },

    { NULL, GENERIC, standard_quotings, .parameter_marks = "?@$",
      .implicit_names = DW_LIST("user", "session_user", "current_schema", "sysdate", "rownum"),
      .table_functions = standard_functions, .values_prefix = "column", .values_base = 1 },
};

const sql_dialect *sql_dialect_named(const char *adapter)
{
    const sql_dialect *dialect = dialects;
    for (; dialect->adapters; dialect++)
        for (const char *const *name = dialect->adapters; *name; name++)
            if (dw_equal_fold(*name, adapter))
                return dialect;
    return dialect;
}

bool sql_listed(const char *const *list, const char *word)
{
    for (; list && *list; list++)
        if (**list == *word && strcmp(*list, word) == 0)
            return true;
    return false;
}
