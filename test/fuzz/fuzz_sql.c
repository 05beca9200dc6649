/* A libFuzzer target for the SQL parser and tracer. The first byte chooses the dialect; the rest is the text. */
#include "libdw/sql/sql.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* By the first letter of the seeds: b for BigQuery, and so on. Any other byte picks one too. */
static const struct {
    char letter;
    const char *adapter;
} dialects[] = {
    { 'b', "bigquery" },   { 'd', "duckdb" }, { 'p', "postgres" }, { 'r', "redshift" }, { 's', "snowflake" },
    { 'k', "databricks" }, { 'l', "sqlite" }, { 't', "trino" },    { 'g', "unknown" },
};

static const struct {
    const char *name;
    const char *const *columns;
} tables[] = {
    { "t", DW_LIST("id", "a", "b") },
    { "u", DW_LIST("c", "ID") },
    { "v", DW_LIST("id", "d", "d") },
    { "w",
      DW_LIST("id", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s") },
    { "open", NULL },
    { "ajar", NULL },
};

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition))

static _Noreturn void broken(const char *invariant)
{
    fprintf(stderr, "broken: %s\n", invariant);
    abort();
}

static const char *dialect_for(uint8_t byte)
{
    for (size_t i = 0; i < DW_COUNT(dialects); i++)
        if (dialects[i].letter == (char)byte)
            return dialects[i].adapter;
    return dialects[byte % DW_COUNT(dialects)].adapter;
}

/* It claims a CTE called v, as a caller may. */
static bool look_up(DW_UNUSED void *ctx, const dw_sql_relation *relation, dw_sql_table *table)
{
    for (size_t i = 0; i < DW_COUNT(tables); i++) {
        if (!dw_equal_fold(tables[i].name, relation->name) || (relation->is_cte && !dw_equal(relation->name, "v")))
            continue;
        *table = (dw_sql_table){ tables[i].name, tables[i].columns };
        while (table->columns && table->columns[table->column_count])
            table->column_count++;
        return true;
    }
    return false;
}

static bool is_inside(dw_span span, dw_span whole)
{
    return whole.start <= span.start && span.start < span.end && span.end <= whole.end;
}

static void check_error(const dw_error *err)
{
    REQUIRE(err->code != DW_OK && err->code != DW_E_INTERNAL && *err->message);
}

static void check_sources(const dw_sql_source *sources, size_t count, dw_span whole)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(*sources[i].table && sources[i].column && is_inside(sources[i].span, whole));
        REQUIRE(!(sources[i].copied && sources[i].masked));
        for (size_t j = 0; j < i; j++)
            REQUIRE(sources[j].table != sources[i].table || dw_equal(sources[i].table, "v") ||
                    !dw_equal_fold(sources[j].column, sources[i].column));
    }
}

static void check_use(const dw_sql_use *use, dw_span whole)
{
    REQUIRE(*use->table && use->column && is_inside(use->span, whole));
    REQUIRE((use->role == DW_SQL_JOIN_KEY) == (use->join != NULL));
    REQUIRE(!use->other_table == !use->other_column);
    REQUIRE(use->role == DW_SQL_JOIN_KEY || (!use->other_table && !use->preserved));
    REQUIRE(!use->literal_count || (use->role == DW_SQL_FILTER && !use->masked));
    for (size_t i = 0; i < use->literal_count; i++)
        REQUIRE(strlen(use->literals[i]) <= whole.end);
}

static void check_trace(dw_sql *sql, dw_sql_lookup_fn *lookup)
{
    dw_error err = { 0 };
    dw_span whole = dw_sql_span(sql);
    const dw_sql_lineage *lineage = dw_sql_trace(sql, lookup, NULL, &err);
    if (!lineage) {
        check_error(&err);
        return;
    }
    for (size_t i = 0; i < lineage->output_count; i++) {
        const dw_sql_output *output = &lineage->outputs[i];
        REQUIRE(output->name && is_inside(output->span, whole) && (!output->type || *output->type));
        check_sources(output->sources, output->source_count, whole);
    }
    for (size_t i = 0; i < lineage->use_count; i++)
        check_use(&lineage->uses[i], whole);
    check_sources(lineage->named, lineage->named_count, whole);
}

static void check_relations(const dw_sql *sql)
{
    size_t count = 0;
    const dw_sql_relation *relations = dw_sql_relations(sql, &count);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(relations[i].name && is_inside(relations[i].span, dw_sql_span(sql)));
        REQUIRE(is_inside(relations[i].name_span, relations[i].span));
        REQUIRE(i == 0 || relations[i - 1].span.end <= relations[i].span.start);
    }
}

/* What callers rely on: the span can go in parentheses, and is then still one query over the same relations. */
static void check_wrapping(const dw_sql *sql, const char *text, const char *dialect)
{
    dw_error err = { 0 };
    dw_span span = dw_sql_span(sql);
    dw_autofree char *wrapped =
        dw_format("with wrapping as (%.*s) select 1", (int)(span.end - span.start), text + span.start);
    dw_auto(dw_sql) *again = dw_sql_parse(wrapped, dialect, &err);
    REQUIRE(again || err.code == DW_E_LIMIT);

    size_t count = 0, count_again = 0;
    dw_sql_relations(sql, &count);
    dw_sql_relations(again ? again : sql, &count_again);
    REQUIRE(count == count_again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const char *dialect = dialect_for(data[0]);
    dw_autofree char *text = dw_strndup((const char *)data + 1, size - 1);

    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(text, dialect, &err);
    if (sql) {
        REQUIRE(is_inside(dw_sql_span(sql), (dw_span){ 0, strlen(text) }));
        check_relations(sql);
        check_wrapping(sql, text, dialect);
        check_trace(sql, look_up);
        check_trace(sql, NULL);
        return 0;
    }
    check_error(&err);
    dw_auto(dw_sql) *expression = dw_sql_parse_expression(text, dialect, &err);
    if (!expression)
        check_error(&err);
    return 0;
}
