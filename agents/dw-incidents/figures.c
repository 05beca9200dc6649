#include "agents/dw-incidents/figures.h"

#include <math.h>

enum { MOST_SUMS = 24 };

static const char *relation(inquiry *q, const json_t *table, const char *instead)
{
    return instead ? dw_arena_format(q->arena, "(\n%s\n)", instead) : dw_json_str(table, "sql");
}

/* A sum of identifiers would tell a reader nothing. */
static bool is_quantity(const json_t *column)
{
    const char *name = dw_json_str(column, "name");
    bool identifies = dw_equal_fold(name, "id") || (strlen(name) > 3 && dw_equal_fold(name + strlen(name) - 3, "_id"));
    return !identifies && (dw_json_is(column, "kind", "number") || dw_json_is(column, "kind", "any"));
}

json_t *figures_of(inquiry *q, const json_t *table, const char *instead, dw_error *err)
{
    json_auto_t *summed = json_array();
    dw_auto(dw_buf) sql = { 0 };
    dw_buf_puts(&sql, "select count(*) as n");
    dw_json_each(column, dw_json_get(table, "columns")) {
        if (!is_quantity(column) || json_array_size(summed) == MOST_SUMS)
            continue;
        dw_autofree char *sum = dw_warehouse_sum_sql(q->warehouse, column);
        dw_buf_printf(&sql, ", %s as s%zu", sum, json_array_size(summed));
        json_array_append(summed, column);
    }
    dw_buf_printf(&sql, " from %s as model", relation(q, table, instead));
    const json_t *row = inquiry_probe(q, sql.data, err);
    if (!row)
        return NULL;
    json_t *figures = keep(q, json_pack("{s:O}", "rows", dw_json_get(row, "n")));
    for (size_t i = 0; i < json_array_size(summed); i++)
        json_object_set(figures, dw_arena_format(q->arena, "sum of %s", dw_json_str(json_array_get(summed, i), "name")),
                        dw_json_get(row, dw_arena_format(q->arena, "s%zu", i)));
    return figures;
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
