/* Reads catalog.json, which `dbt docs generate` writes: each table's columns as the warehouse had them then. */
#include "agents/dw-context-catalog/dbt/project.h"
#include "libdw/base/json_stream.h"

typedef struct placed_column {
    int64_t place;
    const json_t *about;
    const char *name;
} placed_column;

static int compare_places(const void *a, const void *b)
{
    int64_t first = ((const placed_column *)a)->place, second = ((const placed_column *)b)->place;
    return (first > second) - (first < second);
}

/* BigQuery lists a struct's fields too, as parent.field. */
static bool is_field(const json_t *columns, const char *name)
{
    return strchr(name, '.') && json_object_getn(columns, name, strcspn(name, "."));
}

/* Adapters name their statistics differently. */
static json_int_t statistic(const json_t *table, const char *const *names)
{
    json_int_t value = 0;
    for (; *names && !value; names++)
        value = dw_json_int(dw_json_get(dw_json_get(table, "stats"), *names), "value");
    return value;
}

static void read_table(void *ctx, const char *id, const json_t *table)
{
    project *p = ctx;
    node *n = project_node(p, id);
    json_t *columns = dw_json_get(table, "columns"), *about = NULL;
    if (!n || !json_object_size(columns))
        return;
    dw_autofree placed_column *placed = dw_alloc(json_object_size(columns), sizeof *placed);
    size_t count = 0;
    const char *name = NULL;
    json_object_foreach(columns, name, about)
        if (!is_field(columns, name))
            placed[count++] = (placed_column){ dw_json_int(about, "index"), about, name };
    qsort(placed, count, sizeof *placed, compare_places);

    n->cataloged = (column_list){ dw_arena_alloc(&p->arena, count, sizeof(column_info)), count };
    for (size_t i = 0; i < count; i++)
        n->cataloged.items[i] = (column_info){ dw_arena_strdup(&p->arena, placed[i].name),
                                               dw_arena_strdup(&p->arena, dw_json_str(placed[i].about, "type")) };
    n->rows = statistic(table, DW_LIST("row_count", "num_rows", "rows"));
    n->bytes = statistic(table, DW_LIST("bytes", "num_bytes"));
}

static const dw_json_shape table_members[] = {
    { "columns", DW_SHAPE({ "*", DW_SHAPE({ "index" }, { "type" }) }) },
    { "stats", DW_SHAPE({ "*", DW_SHAPE({ "value" }) }) },
    { 0 },
};

static const dw_json_shape each_table[] = { { "*", table_members, read_table }, { 0 } };

bool catalog_json_read(project *p, const char *path, dw_error *err)
{
    const dw_json_shape *members = DW_SHAPE({ "metadata" }, { "nodes", each_table }, { "sources", each_table });
    json_auto_t *rest = dw_json_stream(path, members, p, err);
    const char *kind = dw_json_str_or(dw_json_get(rest, "metadata"), "dbt_schema_version", "/catalog/");
    if (rest && (!json_is_object(dw_json_get(rest, "nodes")) || !strstr(kind, "/catalog/")))
        return dw_fail(err, DW_E_INVALID, "%s is not dbt's catalog; `dbt docs generate` writes target/catalog.json",
                       path);
    return rest;
}
