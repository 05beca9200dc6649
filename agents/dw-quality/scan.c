/* Which rows a scan reads, and the bucket of each. */
#include "agents/dw-quality/measure.h"

enum { LATE_BUCKETS = 3 };

int64_t window_length(const json_t *monitor)
{
    return (dw_json_int(monitor, "bucket") < DW_DAY ? 5 : 13) * DW_WEEK;
}

int64_t window_start(const json_t *monitor, int64_t at)
{
    return dw_bucket_start(at - dw_json_int(monitor, "settle") - window_length(monitor),
                           dw_json_int(monitor, "bucket"));
}

int64_t final_before(const json_t *monitor, int64_t at)
{
    return at - DW_MAX(LATE_BUCKETS * dw_json_int(monitor, "bucket"), DW_DAY);
}

int64_t bucket_numbered(const json_t *monitor, int64_t number)
{
    int64_t bucket = dw_json_int(monitor, "bucket");
    return number && bucket >= DW_DAY ? dw_time_from_wall(number * bucket) : number * bucket;
}

static const char *seconds_of(const scan *s, const json_t *column, const char *aggregate, dw_arena *arena)
{
    json_auto_t *result = json_copy((json_t *)column);
    json_object_set_new(result, "sql", dw_json_format("%s(%s)", aggregate, dw_json_str(column, "sql")));
    return dw_arena_text(arena, dw_warehouse_seconds_sql(s->warehouse, result, &(dw_error){ 0 }));
}

bool scan_sql_of(const scan *s, dw_arena *arena, scan_sql *sql, dw_error *err)
{
    const char *name = dw_json_str(s->monitor, "time_column"), *no_time = "cast(null as bigint)";
    *sql = (scan_sql){ s->instead ? dw_arena_format(arena, "(%s\n)", s->instead) : dw_json_str(s->table, "sql"),
                       .wanted = "1 = 1",
                       .later = "1 = 0",
                       .bucket = "0",
                       .least = no_time,
                       .most = no_time };
    if (!name)
        return true;
    const json_t *column = dw_table_column(s->table, name, err);
    dw_autofree char *seconds = column ? dw_warehouse_seconds_sql(s->warehouse, column, err) : NULL;
    if (!seconds)
        return dw_wrap(err, "time_column");
    int64_t bucket = dw_json_int(s->monitor, "bucket");
    dw_autofree char *clock = bucket >= DW_DAY ? dw_warehouse_wall_sql(s->warehouse, seconds) : dw_strdup(seconds);
    sql->time = dw_json_str(column, "sql");
    sql->wanted = dw_arena_format(arena, "%s >= %lld", seconds, (long long)(s->from / DW_SECOND));
    sql->later = dw_arena_format(arena, "%s > %lld", seconds, (long long)(s->until / DW_SECOND));
    sql->bucket = dw_arena_format(arena, "%s / %lld", clock, (long long)(bucket / DW_SECOND));
    sql->least = seconds_of(s, column, "min", arena);
    sql->most = seconds_of(s, column, "max", arena);
    return true;
}
