#include "agents/dw-incidents/figures.h"

#include <fnmatch.h>
#include <math.h>

enum { MOST_SUMS = 24 };

static const char *relation(inquiry *q, const json_t *table, const char *instead)
{
    return instead ? dw_arena_format(q->arena, "(\n%s\n)", instead) : dw_json_str(table, "sql");
}

/* A sum of identifiers, positions or times would tell a reader nothing. */
static bool is_quantity(const json_t *column)
{
    static const char *const labels[] = { "id", "*_id", "*offset", "*lsn", "*ts_[mun]s", "*_at" };
    for (size_t i = 0; i < DW_COUNT(labels); i++)
        if (fnmatch(labels[i], dw_json_str(column, "name"), FNM_CASEFOLD) == 0)
            return false;
    return dw_json_is(column, "kind", "number") || dw_json_is(column, "kind", "any");
}

static json_t *summed_columns(inquiry *q, const json_t *table)
{
    json_t *summed = keep(q, json_array());
    dw_json_each(column, dw_json_get(table, "columns"))
        if (is_quantity(column) && json_array_size(summed) < MOST_SUMS)
            json_array_append(summed, column);
    return summed;
}

const char *figures_sql(inquiry *q, const json_t *table, const char *instead)
{
    const json_t *summed = summed_columns(q, table);
    dw_auto(dw_buf) sums = { 0 };
    for (size_t i = 0; i < json_array_size(summed); i++) {
        dw_autofree char *sum = dw_warehouse_sum_sql(q->warehouse, json_array_get(summed, i));
        dw_buf_printf(&sums, ", %s as s%zu", sum, i);
    }
    return dw_arena_format(q->arena, "select count(*) as n%s from %s as model", dw_buf_str(&sums),
                           relation(q, table, instead));
}

json_t *figures_of(inquiry *q, const json_t *table, const char *instead, dw_error *err)
{
    const json_t *row = inquiry_probe(q, figures_sql(q, table, instead), err), *summed = summed_columns(q, table);
    if (!row)
        return NULL;
    json_t *figures = keep(q, json_pack("{s:O}", "rows", dw_json_get(row, "n")));
    for (size_t i = 0; i < json_array_size(summed); i++) {
        const char *name = dw_arena_format(q->arena, "sum of %s", dw_json_str(json_array_get(summed, i), "name"));
        json_object_set_new(figures, name, dw_json_number(dw_json_num(row, dw_arena_format(q->arena, "s%zu", i))));
    }
    return figures;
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
