#include "agents/dw-context-catalog/catalog.h"

#include <malloc.h>
#include <pthread.h>

#include "libdw/base/file.h"

static struct {
    pthread_mutex_t lock;
    json_t *graph;
    uint64_t stamp; /* of the manifest that it came from */
} cache = { PTHREAD_MUTEX_INITIALIZER };

static void adopt(catalog *c, json_t *graph)
{
    c->graph = graph;
    c->assets = dw_json_get(graph, "assets");
}

/* A job whose `reads` names nothing would silently miss every hold, so that is a warning on every blast radius. */
static void add_job(catalog *c, const char *name, json_t *job)
{
    json_t *asset = DW_JSON({ "id", dw_json_format("job.%s", name) }, { "name", dw_json_text(name) },
                            { "type", dw_json_text("job") }, { "parents", json_array() }, { "children", json_array() },
                            { "job", json_object() });
    dw_json_copy_keys(dw_json_get(asset, "job"), job, DW_LIST("connection", "id"));
    dw_json_each(selector, dw_json_get(job, "reads")) {
        dw_error err;
        const json_t *read = catalog_select(c, json_string_value(selector), &err);
        if (!read)
            json_array_append_new(dw_json_get(c->graph, "warnings"),
                                  dw_json_format("jobs.%s.reads: %s", name, err.message));
        dw_json_each(parent, read) {
            /* A table that dbt does not know joins the graph for its reader's sake. */
            json_object_set(c->assets, dw_json_str(parent, "id"), parent);
            dw_json_add(dw_json_get(asset, "parents"), dw_json_str(parent, "id"));
            dw_json_add(dw_json_get(parent, "children"), dw_json_str(asset, "id"));
        }
    }
    json_object_set_new(c->assets, dw_json_str(asset, "id"), asset);
}

static bool load(catalog *c, const char *manifest, dw_error *err)
{
    adopt(c, manifest ? manifest_load(manifest, err) : json_pack("{s:{}}", "assets"));
    if (!c->graph)
        return false;
    json_object_set_new(c->graph, "warnings", json_array());
    const char *name = NULL;
    json_t *job = NULL;
    json_object_foreach(dw_config_get(c->call->config, "jobs"), name, job)
        if (json_array_size(dw_json_get(job, "reads")))
            add_job(c, name, job);
    return true;
}

static char *manifest_path(const dw_config *config, const json_t *dbt, dw_error *err)
{
    dw_autofree char *project = dw_config_path(config, dw_json_str(dbt, "project_dir"), err);
    dw_autofree char *manifest = project ? dw_config_expand(config, dw_json_str(dbt, "manifest"), err) : NULL;
    return manifest ? dw_path_join(project, manifest) : NULL;
}

bool catalog_open(catalog *c, dw_call *call, dw_error *err)
{
    *c = (catalog){ call, .lineages = json_object(), .columns = json_object() };
    const json_t *dbt = dw_config_get(call->config, "dbt");
    dw_autofree char *manifest = dbt ? manifest_path(call->config, dbt, err) : NULL;
    if (dbt && !manifest)
        return false;
    uint64_t stamp = manifest ? dw_file_stamp(manifest) : 0;

    pthread_mutex_lock(&cache.lock);
    if (cache.graph && cache.stamp == stamp) {
        adopt(c, json_incref(cache.graph));
    } else if (load(c, manifest, err) && c->warehouse_error.code != DW_E_UNAVAILABLE) {
        /* A graph that was put together while the warehouse was down is not kept. */
        json_decref(cache.graph);
        cache.graph = json_incref(c->graph);
        cache.stamp = stamp;
        malloc_trim(0); /* the parsed manifest was several times the size of the graph */
    }
    pthread_mutex_unlock(&cache.lock);
    return c->graph;
}

void catalog_cleanup(catalog *c)
{
    json_decref(c->graph);
    json_decref(c->lineages);
    json_decref(c->columns);
    dw_warehouse_cleanup(&c->warehouse);
}

dw_warehouse *catalog_warehouse(catalog *c, dw_error *err)
{
    if (!c->warehouse && c->warehouse_error.code == DW_OK)
        c->warehouse = dw_warehouse_open(c->call->config, NULL, &c->call->watch, &c->warehouse_error);
    if (!c->warehouse)
        *err = c->warehouse_error;
    return c->warehouse;
}
