#include "agents/dw-incidents/figures.h"

#include <math.h>

#include "agents/dw-incidents/trail/columns.h"

enum { MOST_SUMS = 100, MOST_COUNTS = 200 };

static const char *relation(inquiry *q, const json_t *table, const char *instead)
{
    return instead ? dw_arena_format(q->arena, "(\n%s\n)", instead) : dw_json_str(table, "sql");
}

/* [{figure, sql}] */
static json_t *aggregates_of(inquiry *q, const json_t *table)
{
    json_t *aggregates = keep(q, json_pack("[{s:s, s:s}]", "figure", "rows", "sql", "count(*)"));
    size_t summed = 0, counted = 0;
    dw_json_each(column, dw_json_get(table, "columns")) {
        dw_autofree char *sum =
            is_quantity(column) && summed++ < MOST_SUMS ? dw_warehouse_sum_sql(q->warehouse, column) : NULL;
        if (sum)
            json_array_append_new(aggregates,
                                  DW_JSON({ "figure", dw_json_format("sum of %s", dw_json_str(column, "name")) },
                                          { "sql", dw_json_text(sum) }));
    }
    dw_json_each(column, dw_json_get(table, "columns"))
        if (counted++ < MOST_COUNTS)
            json_array_append_new(aggregates,
                                  DW_JSON({ "figure", dw_json_format(FIGURE_FILLED "%s", dw_json_str(column, "name")) },
                                          { "sql", dw_json_format("count(%s)", dw_json_str(column, "sql")) }));
    return aggregates;
}

const char *figures_sql(inquiry *q, const json_t *table, const char *instead)
{
    const json_t *aggregates = aggregates_of(q, table);
    dw_auto(dw_buf) list = { 0 };
    for (size_t i = 0; i < json_array_size(aggregates); i++)
        dw_buf_printf(&list, "%s%s as f%zu", i ? ", " : "", dw_json_str(json_array_get(aggregates, i), "sql"), i);
    return dw_arena_format(q->arena, "select %s from %s as model", list.data, relation(q, table, instead));
}

json_t *figures_of(inquiry *q, const json_t *table, const char *instead, dw_error *err)
{
    const json_t *row = inquiry_probe(q, figures_sql(q, table, instead), err), *aggregates = aggregates_of(q, table);
    json_t *figures = row ? keep(q, json_object()) : NULL;
    for (size_t i = 0; row && i < json_array_size(aggregates); i++)
        json_object_set_new(figures, dw_json_str(json_array_get(aggregates, i), "figure"),
                            dw_json_number(dw_json_num(row, dw_arena_format(q->arena, "f%zu", i))));
    return figures;
}

void add_figure_evidence(inquiry *q, json_t *evidence, const json_t *table, const char *instead, const char *figure,
                         const char *claim)
{
    const json_t *figures = figures_of(q, table, instead, &(dw_error){ 0 });
    const char *aggregate = dw_json_str(dw_json_find(aggregates_of(q, table), "figure", figure), "sql");
    add_evidence(
        evidence,
        dw_arena_format(q->arena, "select %s as figure from %s as model", aggregate, relation(q, table, instead)),
        keep(q, json_pack("{s:O?}", "figure", dw_json_get(figures, figure))), "%s: %s (%s)", claim,
        FIGURE(figures, figure), figure);
}

const json_t *columns_in_both(inquiry *q, const json_t *table, const char *query, dw_error *err)
{
    /* One row of nulls, which tells the query's columns and none of its values. */
    const char *sql = dw_arena_format(
        q->arena, "select model.* from (select 1 as one) as one left join (\n%s\n) as model on 1 = 0", query);
    json_t *row = inquiry_probe(q, sql, err), *narrowed = row ? keep(q, json_copy((json_t *)table)) : NULL,
           *value = NULL;
    json_t *columns = json_array();
    const char *name = NULL;
    json_object_foreach(row, name, value)
        json_array_append(columns, dw_table_column(table, name, &(dw_error){ 0 }));
    json_object_set_new(narrowed, "columns", columns);
    return narrowed;
}

/* Two scans, where a count of the differences has to group every row. A no only means that the count is needed. */
static bool hash_alike(inquiry *q, const char *columns, const char *one, const char *other)
{
    dw_autofree char *digest = dw_warehouse_digest_sql(q->warehouse, columns);
    if (!digest)
        return false;
    const char *sql = dw_arena_format(q->arena,
                                      "select (select %s from (\n%s\n) as one) as one, "
                                      "(select %s from (\n%s\n) as other) as other",
                                      digest, one, digest, other);
    const json_t *digests = inquiry_probe(q, sql, &(dw_error){ 0 });
    return json_equal(dw_json_get(digests, "one"), dw_json_get(digests, "other"));
}

json_t *rows_at_odds(inquiry *q, const json_t *table, const json_t *names, const char *one, const char *other,
                     dw_error *err)
{
    dw_autofree char *columns = dw_table_columns_sql(table, names, "", ", ", err);
    if (!columns)
        return NULL;
    if (hash_alike(q, columns, one, other))
        return keep(q, DW_JSON({ "at_odds", json_integer(0) }));
    return inquiry_probe(
        q,
        dw_arena_format(
            q->arena,
            "select coalesce(sum(abs(balance)), 0) as at_odds from (select sum(dw_side) as balance from (\n"
            "select %s, 1 as dw_side from (\n%s\n) as one\nunion all\nselect %s, -1 from (\n%s\n) as other\n"
            ") as sides group by %s) as by_row",
            columns, one, columns, other, columns),
        err);
}

bool figures_lag(json_t *stored, const json_t *fresh, double least_share)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(stored, name, value) {
        double has = fabs(json_number_value(value)), due = fabs(dw_json_num(fresh, name));
        if (has > due * (1 + 1e-9) || has < due * least_share)
            return false;
    }
    return true;
}

const char *figures_differ(json_t *a, const json_t *b, double share)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(a, name, value) {
        double one = json_number_value(value), other = dw_json_num(b, name);
        /* The constant lets sums that cancel to nothing differ by their rounding. */
        if (fabs(one - other) > share * fmax(fabs(one), fabs(other)) + 1e-6)
            return name;
    }
    return NULL;
}

const char *key_count_sql(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err)
{
    dw_autofree char *columns = dw_table_columns_sql(table, key, "", ", ", err);
    dw_autofree char *missing = dw_table_columns_sql(table, key, " is null", " or ", err);
    if (!columns)
        return NULL;
    /* Three times as fast, but not every warehouse counts distinct tuples. */
    if (json_array_size(key) == 1)
        return dw_arena_format(
            q->arena,
            "select row_count, filled_keys + case when filled < row_count then 1 else 0 end as key_count,\n"
            "       row_count - filled as null_keys, filled - filled_keys as repeats\n"
            "from (select count(*) as row_count, count(%s) as filled, count(distinct %s) as filled_keys\n"
            "      from %s as model) as counted",
            columns, columns, relation(q, table, instead));
    return dw_arena_format(
        q->arena,
        "select coalesce(sum(n), 0) as row_count, count(*) as key_count, coalesce(sum(n * no_key), 0) as null_keys,\n"
        "       coalesce(sum((n - 1) * (1 - no_key)), 0) as repeats\n"
        "from (select count(*) as n, max(case when %s then 1 else 0 end) as no_key\n"
        "      from %s as model group by %s) as by_key",
        missing, relation(q, table, instead), columns);
}

json_t *key_count(inquiry *q, const json_t *table, const char *instead, const json_t *key, dw_error *err)
{
    const char *sql = key_count_sql(q, table, instead, key, err);
    return sql ? inquiry_probe(q, sql, err) : NULL;
}
