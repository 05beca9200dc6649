/* What the SQL tests share: a few tables, and lineage as text that is easy to compare. */
#pragma once

#include "libdw/sql/sql.h"
#include "test/unit/checks.h"

static const struct {
    const char *name;
    const char *const *columns;
} known_tables[] = {
    { "t", DW_LIST("id", "a", "b") },
    { "u", DW_LIST("c", "id") },
    { "v", DW_LIST("id", "d") },
    { "mixed", DW_LIST("OrderId", "größe") },
    { "open", NULL },
    { "ajar", NULL },
};

static inline bool look_up(DW_UNUSED void *ctx, const dw_sql_relation *relation, dw_sql_table *table)
{
    for (size_t i = 0; i < DW_COUNT(known_tables); i++) {
        if (!dw_equal_fold(known_tables[i].name, relation->name) ||
            (relation->is_cte && !dw_equal(relation->name, "v")))
            continue;
        *table = (dw_sql_table){ known_tables[i].name, known_tables[i].columns };
        while (table->columns && table->columns[table->column_count])
            table->column_count++;
        return true;
    }
    return false;
}

/* "x: t.a ~t.b; y:", where ~ marks a source that is computed on, ! a masked one, and ? an unlisted one. */
static inline void describe_outputs(const dw_sql_lineage *lineage, dw_buf *text)
{
    for (size_t i = 0; i < lineage->output_count; i++) {
        const dw_sql_output *output = &lineage->outputs[i];
        dw_buf_separate(text, "; ");
        dw_buf_printf(text, "%s:", output->name);
        for (size_t j = 0; j < output->source_count; j++) {
            const dw_sql_source *source = &output->sources[j];
            dw_buf_printf(text, " %s%s.%s%s",
                          source->masked   ? "!"
                          : source->copied ? ""
                                           : "~",
                          source->table, source->column, source->unlisted ? "?" : "");
        }
    }
}

/* "left t.id; filter t.a not [x] [y]; group t.b" */
static inline void describe_uses(const dw_sql_lineage *lineage, dw_buf *text)
{
    for (size_t i = 0; i < lineage->use_count; i++) {
        const dw_sql_use *use = &lineage->uses[i];
        const char *roles[] = {
            [DW_SQL_FILTER] = "filter", [DW_SQL_JOIN_KEY] = use->join, [DW_SQL_GROUP_KEY] = "group"
        };
        dw_buf_separate(text, "; ");
        dw_buf_printf(text, "%s %s%s.%s%s", roles[use->role], use->masked ? "!" : "", use->table, use->column,
                      use->negated ? " not" : "");
        for (size_t j = 0; j < use->literal_count; j++)
            dw_buf_printf(text, " [%s]", use->literals[j]);
    }
    for (size_t i = 0; i < lineage->wholly_used_count; i++) {
        dw_buf_separate(text, "; ");
        dw_buf_printf(text, "all of %s", lineage->wholly_used[i]);
    }
}

/* "t.a t.new?" */
static inline void describe_named(const dw_sql_lineage *lineage, dw_buf *text)
{
    for (size_t i = 0; i < lineage->named_count; i++) {
        const dw_sql_source *source = &lineage->named[i];
        dw_buf_separate(text, " ");
        dw_buf_printf(text, "%s.%s%s", source->table, source->column, source->unlisted ? "?" : "");
    }
}

static inline void check_lineage(const char *dialect, const char *query,
                                 void (*describe)(const dw_sql_lineage *, dw_buf *), const char *expected)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(query, dialect, &err);
    const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
    expect(lineage, "%.200s\n  failed: %s\n", query, err.message);
    dw_auto(dw_buf) text = { 0 };
    describe(lineage, &text);
    expect(dw_equal(dw_buf_str(&text), expected), "%.200s\n  gave %s\n  not  %s\n", query, dw_buf_str(&text), expected);
}

static inline void check_outputs(const char *dialect, const char *query, const char *expected)
{
    check_lineage(dialect, query, describe_outputs, expected);
}

static inline void check_uses(const char *dialect, const char *query, const char *expected)
{
    check_lineage(dialect, query, describe_uses, expected);
}

static inline void check_error(const char *query, const dw_error *err, dw_code code, const char *words)
{
    expect(err->code == code && strstr(err->message, words), "%.200s\n  gave error %d \"%s\"\n  not  error %d \"%s\"\n",
           query, (int)err->code, err->message, (int)code, words);
}

static inline void check_parse_fails(const char *dialect, const char *query, dw_code code, const char *words)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(query, dialect, &err);
    expect(!sql, "%.200s\n  was accepted\n", query);
    check_error(query, &err, code, words);
}

static inline void check_trace_fails(const char *dialect, const char *query, dw_code code, const char *words)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(query, dialect, &err);
    expect(sql, "%.200s\n  failed: %s\n", query, err.message);
    expect(!dw_sql_trace(sql, look_up, NULL, &err), "%.200s\n  was traced\n", query);
    check_error(query, &err, code, words);
}

/* A row of a table of cases. Whichever of the last three is NULL is not checked. */
typedef struct sql_case {
    const char *dialect, *query;
    const char *outputs, *uses, *named;
} sql_case;

static inline bool holds(const sql_case *c, const dw_sql_lineage *lineage,
                         void (*describe)(const dw_sql_lineage *, dw_buf *), const char *expected)
{
    dw_auto(dw_buf) text = { 0 };
    describe(lineage, &text);
    if (!expected || dw_equal(dw_buf_str(&text), expected))
        return true;
    print_error("%s: %s\n  gave %s\n  not  %s\n", c->dialect, c->query, dw_buf_str(&text), expected);
    return false;
}

/* Reports every case that fails, not only the first. */
static inline void check_cases(const sql_case *cases, size_t count)
{
    size_t failures = 0;
    for (const sql_case *c = cases; c < cases + count; c++) {
        dw_error err = { 0 };
        dw_auto(dw_sql) *sql = dw_sql_parse(c->query, c->dialect, &err);
        const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
        if (!lineage)
            print_error("%s: %s\n  failed: %s\n", c->dialect, c->query, err.message);
        failures += !lineage || !holds(c, lineage, describe_outputs, c->outputs) ||
                    !holds(c, lineage, describe_uses, c->uses) || !holds(c, lineage, describe_named, c->named);
    }
    assert_int_equal(failures, 0);
}
