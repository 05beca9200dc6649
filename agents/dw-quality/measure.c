#include "agents/dw-quality/measure.h"

#include "libdw/dbt/asset.h"

/* A share of fewer rows says little. */
enum { LEAST_ROWS_FOR_A_RATE = 20 };

json_t *table_of(dw_call *call, dw_warehouse *warehouse, const json_t *asset, dw_error *err)
{
    if (!dw_json_get(asset, "table") || dw_asset_is_ephemeral(asset))
        return dw_fail(err, DW_E_INVALID, "%s has no table in the warehouse; check one that feeds or reads it",
                       dw_json_str(asset, "id"));
    return dw_arena_json(&call->arena,
                         dw_warehouse_table(warehouse, dw_json_str(asset, "schema"), dw_json_str(asset, "table"), err));
}

/* The team's own SQL is parsed first, so that it is one expression over this table and nothing more. */
static bool add_own_metric(const scan *s, const char *text, size_t number, dw_buf *sql, dw_error *err)
{
    dw_auto(dw_sql) *parsed = dw_sql_parse_expression(text, dw_warehouse_dialect(s->warehouse), err);
    size_t count = 0;
    const char *const *columns = parsed ? dw_sql_column_names(parsed, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!dw_table_column(s->table, columns[i], err))
            return false;
    if (!parsed)
        return false;
    dw_span span = dw_sql_span(parsed);
    dw_buf_printf(sql, ", (%.*s) as m%zu", (int)(span.end - span.start), text + span.start, number);
    return true;
}

static bool add_aggregates(const scan *s, dw_buf *sql, dw_error *err)
{
    const json_t *columns = dw_json_get(s->table, "columns");
    for (size_t i = 0; i < DW_MIN(json_array_size(columns), (size_t)MOST_COLUMNS); i++)
        dw_buf_printf(sql, ", count(%s) as c%zu", dw_json_str(json_array_get(columns, i), "sql"), i);
    const char *name = NULL;
    json_t *expression = NULL;
    size_t number = 0;
    json_object_foreach(dw_json_get(s->monitor, "metrics"), name, expression) {
        if (dw_equal(name, ROW_COUNT) || dw_equal(name, DUPLICATE_KEYS) || dw_starts_with(name, NULL_RATE))
            return dw_fail(err, DW_E_CONFIG, "metrics.%s has the name of a built-in metric; rename it", name);
        if (!add_own_metric(s, json_string_value(expression), number++, sql, err))
            return dw_wrap(err, "metrics.%s", name);
    }
    return true;
}

/* 1 for each row whose key came before, in whichever bucket, so that a repeat counts where it landed. */
static const char *repeat_sql(const scan *s, dw_arena *arena, dw_error *err)
{
    const json_t *key = dw_json_get(s->monitor, "key");
    if (!json_array_size(key))
        return "0";
    dw_autofree char *columns = dw_table_columns_sql(s->table, key, "", ", ", err);
    dw_autofree char *filled = dw_table_columns_sql(s->table, key, " is not null", " and ", err);
    if (!columns)
        return dw_wrap(err, "key");
    return dw_arena_format(
        arena, "case when %s and row_number() over (partition by %s order by dw_time) > 1 then 1 else 0 end", filled,
        columns);
}

static const char *time_sql(const scan *s, dw_arena *arena, dw_error *err)
{
    const char *name = dw_json_str(s->monitor, "time_column");
    if (!name)
        return "cast(null as bigint)";
    const json_t *column = dw_table_column(s->table, name, err);
    char *sql = column ? dw_warehouse_seconds_sql(s->warehouse, column, err) : NULL;
    return sql ? dw_arena_text(arena, sql) : dw_wrap(err, "time_column");
}

static char *scan_sql(const scan *s, dw_arena *arena, dw_error *err)
{
    const char *time = time_sql(s, arena, err), *repeat = time ? repeat_sql(s, arena, err) : NULL;
    dw_auto(dw_buf) aggregates = { 0 };
    if (!repeat || !add_aggregates(s, &aggregates, err))
        return NULL;
    bool by_wall_clock = dw_json_int(s->monitor, "bucket") >= DW_DAY;
    dw_autofree char *clock = by_wall_clock ? dw_warehouse_wall_sql(s->warehouse, "dw_time") : dw_strdup("dw_time");
    return dw_format("select dw_bucket, count(*) as n, count(dw_time) as timed, sum(dw_repeat) as repeats%s\n"
                     "from (select *, case when dw_time >= $1 then %s / $3 else 0 end as dw_bucket, %s as dw_repeat\n"
                     "      from (select *, %s as dw_time from %s as measured) as timed\n"
                     "      where dw_time <= $2 or dw_time is null) as bucketed\n"
                     "group by dw_bucket order by dw_bucket",
                     dw_buf_str(&aggregates), clock, repeat, time,
                     s->instead ? dw_arena_format(arena, "(%s)", s->instead) : dw_json_str(s->table, "sql"));
}

static json_t *numbered(const json_t *row, char letter, size_t number)
{
    char name[24];
    snprintf(name, sizeof name, "%c%zu", letter, number);
    return dw_json_get(row, name);
}

static json_t *values_of(const scan *s, const json_t *row, dw_error *err)
{
    double rows = dw_json_num(row, "n");
    json_auto_t *values = json_pack("{s:O}", ROW_COUNT, dw_json_get(row, "n"));
    if (json_array_size(dw_json_get(s->monitor, "key")))
        json_object_set(values, DUPLICATE_KEYS, dw_json_get(row, "repeats"));
    const char *name = NULL;
    json_t *expression = NULL;
    size_t number = 0;
    json_object_foreach(dw_json_get(s->monitor, "metrics"), name, expression) {
        json_t *value = numbered(row, 'm', number++);
        if (value && !json_is_number(value))
            return dw_fail(err, DW_E_CONFIG,
                           "metrics.%s does not give a number; write an aggregate such as sum(amount)", name);
        if (value)
            json_object_set(values, name, value);
    }
    for (size_t i = 0; rows >= LEAST_ROWS_FOR_A_RATE && numbered(row, 'c', i); i++) {
        dw_autofree char *metric =
            dw_format(NULL_RATE "%s", dw_json_str(json_array_get(dw_json_get(s->table, "columns"), i), "name"));
        json_object_set_new(values, metric, json_real(1 - json_number_value(numbered(row, 'c', i)) / rows));
    }
    return dw_take(values);
}

json_t *measure(const scan *s, dw_arena *arena, dw_error *err)
{
    int64_t bucket = dw_json_int(s->monitor, "bucket");
    dw_autofree char *sql = scan_sql(s, arena, err);
    json_auto_t *params = json_pack("[I, I, I]", (json_int_t)(s->from / DW_SECOND), (json_int_t)(s->until / DW_SECOND),
                                    (json_int_t)(bucket / DW_SECOND));
    json_auto_t *rows = sql ? dw_warehouse_rows(s->warehouse, sql, params, err) : NULL;
    if (!rows)
        return NULL;
    if (json_array_size(rows) == 1 && !dw_json_int(json_array_get(rows, 0), "timed") &&
        dw_json_get(s->monitor, "time_column"))
        return dw_fail(err, DW_E_CONFIG,
                       "no value of %s could be read as a time; choose a time_column of timestamps, "
                       "ISO 8601 text, or a count since the epoch",
                       dw_json_str(s->monitor, "time_column"));

    json_t *buckets = dw_arena_json(arena, json_array());
    dw_json_each(row, rows) {
        int64_t start = dw_json_int(row, "dw_bucket") * bucket;
        json_t *values = values_of(s, row, err);
        if (!values)
            return NULL;
        json_array_append_new(buckets,
                              json_pack("{s:I, s:o}", "at",
                                        (json_int_t)(start && bucket >= DW_DAY ? dw_time_from_wall(start) : start),
                                        "values", values));
    }
    return buckets;
}

const json_t *values_at(const json_t *buckets, int64_t at)
{
    size_t low = 0, high = json_array_size(buckets);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const json_t *bucket = json_array_get(buckets, middle);
        if (dw_json_int(bucket, "at") == at)
            return dw_json_get(bucket, "values");
        if (dw_json_int(bucket, "at") < at)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
