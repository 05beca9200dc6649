#include "libdw/sql/dialect.h"

static const char *const nothing[] = { NULL };
static const char *const just_value[] = { "value", NULL };
static const char *const key_and_value[] = { "key", "value", NULL };
static const char *const json_walk[] = { "key", "value", "type", "atom", "id", "parent", "fullkey", "path", NULL };

static const sql_dialect standard = {
    .name = "standard",
    .features = SQL_NESTED_COMMENTS | SQL_CR_ENDS_LINE | SQL_CONTINUED_STRINGS | SQL_TYPED_LITERALS |
                SQL_TIGHT_INTERSECT | SQL_TIGHT_JOINS | SQL_USING_GOES_FIRST | SQL_FILTER_ALIASES | SQL_LATERAL_ALIASES,
    .name_quotes = "\"",
    .parameter_marks = "?",
    .strings =
        (const sql_string_form[]){
            { "'" },
            { "n'" },
            { "x'", .encoded = true },
            { "u&'", .encoded = true },
            { 0 },
        },
    .reserved = nothing,
    .implicit_names = DW_LIST("user", "session_user", "current_schema"),
    .table_functions =
        (const sql_table_function[]){
            { "unnest" },
            { 0 },
        },
};

/* With standard_conforming_strings on, as it is by default. */
static const sql_dialect postgres = {
    .name = "postgres",
    .features = SQL_NESTED_COMMENTS | SQL_CR_ENDS_LINE | SQL_DOLLAR_STRINGS | SQL_CONTINUED_STRINGS |
                SQL_CUSTOM_OPERATORS | SQL_QUOTES_KEEP_CASE | SQL_TYPED_LITERALS | SQL_TIGHT_INTERSECT |
                SQL_TIGHT_JOINS | SQL_STACKED_JOINS | SQL_USING_GOES_FIRST,
    .name_quotes = "\"",
    .parameter_marks = "$",
    .strings =
        (const sql_string_form[]){
            { "'" },
            { "n'" },
            { "e'", .backslashes = true },
            { "b'", .encoded = true },
            { "x'", .encoded = true },
            { "u&'", .encoded = true },
            { 0 },
        },
    .reserved = DW_LIST("only"),
    .implicit_names = DW_LIST("user", "session_user", "current_role", "current_schema", "current_catalog", "ctid",
                              "tableoid", "xmin", "xmax"),
    .table_functions =
        (const sql_table_function[]){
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
        },
};

static const sql_dialect sqlite = {
    .name = "sqlite",
    .features =
        SQL_BOM_IS_SPACE | SQL_NAMED_PARAMETERS | SQL_STRING_ALIASES | SQL_ALWAYS_RECURSIVE | SQL_FILTER_ALIASES,
    .name_quotes = "\"`[",
    .parameter_marks = "?:@$#",
    .strings =
        (const sql_string_form[]){
            { "'" },
            { "x'", .encoded = true },
            { 0 },
        },
    .reserved = nothing,
    .implicit_names = DW_LIST("rowid", "oid", "_rowid_"),
    .table_functions =
        (const sql_table_function[]){
            { "generate_series", just_value },
            { "json_each", json_walk },
            { "json_tree", json_walk },
            { 0 },
        },
};

const sql_dialect *sql_dialect_named(const char *name)
{
    static const sql_dialect *const dialects[] = { &postgres, &sqlite, NULL };
    for (const sql_dialect *const *dialect = dialects; *dialect; dialect++)
        if (dw_equal_fold((*dialect)->name, name))
            return *dialect;
    return &standard;
}

bool sql_listed(const char *const *list, const char *word)
{
    while (*list && !dw_equal_fold(*list, word))
        list++;
    return *list != NULL;
}
