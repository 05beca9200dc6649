/* update_lineage: edges that dbt cannot know, such as a report or a job that reads a table. */
#include "agents/dw-context-catalog/store/store.h"
#include "agents/dw-context-catalog/tools/tools.h"

static asset *outside_asset(graph *g, const char *type, const char *name)
{
    const char *prefix = dw_arena_format(&g->arena, "%s.", type);
    name += dw_starts_with(name, prefix) && name[strlen(prefix)] ? strlen(prefix) : 0;
    const char *id = dw_arena_format(&g->arena, "%s%s", prefix, name);
    dw_each_of(a, g->assets)
        if (dw_equal_fold(a->node->id, id))
            return a;
    return graph_add(g, &(node){ .type = node_type_named(type), .id = id, .name = name });
}

/* A new source needs its type said, since a misspelt table would otherwise be recorded as something else. */
static asset *find_source(graph *g, const json_t *args, dw_error *err)
{
    const char *name = dw_json_str(args, "sourceDatasetId"), *type = dw_json_str(args, "sourceType");
    asset *found = type ? outside_asset(g, type, name) : graph_find(g, name, err);
    if (!found && err->code == DW_E_NOT_FOUND)
        dw_error_suffix(err, " (for something outside dbt and the warehouse, pass sourceType)");
    return found;
}

static asset *find_target(graph *g, const json_t *args, dw_error *err)
{
    const char *name = dw_json_str(args, "targetDatasetId"), *type = dw_json_str(args, "targetType");
    asset *found = type ? outside_asset(g, type, name) : graph_find(g, name, err);
    if (found || err->code != DW_E_NOT_FOUND)
        return found;
    graph_warn(g, "%s; it was recorded as a new dataset. For a report or a job, pass targetType", err->message);
    return outside_asset(g, "dataset", name);
}

static bool describe(node *n, const json_t *args, dw_error *err)
{
    const struct {
        const char *argument, **field;
    } facts[] = { { "platform", &n->platform },
                  { "owner", &n->owner },
                  { "schedule", &n->schedule },
                  { "url", &n->url },
                  { "description", &n->description } };
    for (size_t i = 0; i < DW_COUNT(facts); i++) {
        const char *value = dw_json_str(args, facts[i].argument);
        if (value && n->type <= NODE_TABLE)
            return dw_fail(err, DW_E_INVALID,
                           "%s describes something outside dbt, and %s is a %s; for a report or a job of that name, "
                           "pass targetType",
                           facts[i].argument, n->id, node_type_name(n->type));
        *facts[i].field = value ? value : *facts[i].field;
    }
    return true;
}

/* What a star reads grows with the table, so then the edge is to all of it. */
static json_t *reads_of_sql(graph *g, asset *source, asset *target, const char *sql)
{
    asset reader = { .node = target->node, .parents = { &source, 1 } };
    const lineage *l = graph_trace(g, &reader, sql);
    const char *why = l->unresolved                     ? l->unresolved
                      : assets_have(&l->inputs, source) ? NULL
                                                        : "it does not name that table";
    json_auto_t *reads = json_array();
    dw_each(e, l->edges) {
        if (e->from != source)
            continue;
        if (!lineage_names(l, e))
            why = "it reads through a star";
        json_array_append_new(
            reads, DW_JSON({ "source", dw_json_text(e->column) }, { "target", dw_json_optional(e->output) }));
    }
    if (!why)
        return dw_take(reads);
    graph_warn(g, "sqlTransformation is taken to read all of %s: %s", source->node->name, why);
    return NULL;
}

static json_t *about_edge(graph *g, asset *source, asset *target, const json_t *args, dw_error *err)
{
    json_auto_t *about = json_object();
    dw_json_copy_keys(about, args, DW_LIST("transformationType", "pipelineId"));
    const char *sql = dw_json_str(args, "sqlTransformation");
    const json_t *mapping = dw_json_get(args, "columnMapping");
    json_t *reads = sql ? reads_of_sql(g, source, target, sql) : json_array_size(mapping) ? json_array() : NULL;
    json_object_set_new(about, "reads", reads);
    dw_json_each(pair, mapping) {
        const char *column = graph_column(g, source, dw_json_str(pair, "source"), err);
        if (!column)
            return dw_wrap(err, "columnMapping");
        json_array_append_new(reads, DW_JSON({ "source", dw_json_text(column) },
                                             { "target", dw_json_text(dw_json_str(pair, "target")) }));
    }
    return dw_take(about);
}

static json_t *record(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    if (!catalog_open(&g, call, args, err))
        return NULL;
    asset *source = find_source(&g, args, err), *target = source ? find_target(&g, args, err) : NULL;
    if (!target)
        return NULL;
    if (source == target)
        return dw_fail(err, DW_E_INVALID, "the source and the target are both %s", source->node->id);
    node ends[] = { *source->node, *target->node };
    bool is_of_source = target->node->type <= NODE_TABLE && source->node->type > NODE_TABLE;
    json_auto_t *about = describe(&ends[!is_of_source], args, err) ? about_edge(&g, source, target, args, err) : NULL;
    dw_auto(memory) *m = about ? memory_open(call->config, err) : NULL;
    json_t *recorded = m ? edge_record(m, &ends[0], &ends[1], about, err) : NULL;
    if (!recorded)
        return NULL;
    if (dw_json_get(about, "reads") && !dw_json_get(recorded, "reads"))
        graph_warn(&g, "the edge still reads all of %s: to narrow it, delete it and record it again",
                   source->node->name);
    json_object_del(recorded, "deletedAt");
    return render_provenance(&g, DW_JSON({ "status", dw_json_text("recorded") }, { "edge", recorded },
                                         { "source", render_entry(&(asset){ .node = &ends[0] }) },
                                         { "target", render_entry(&(asset){ .node = &ends[1] }) }));
}

json_t *update_lineage(dw_call *call, const json_t *args, dw_error *err)
{
    if (!dw_json_get(args, "softDelete"))
        return record(call, args, err);
    if (!dw_call_conductor(call, "confirm_grant", json_deep_copy(call->grant), err))
        return NULL;
    dw_auto(memory) *m = memory_open(call->config, err);
    if (!m || !edge_delete(m, dw_json_str(args, "softDelete"), err))
        return NULL;
    return DW_JSON({ "id", dw_json_text(dw_json_str(args, "softDelete")) }, { "finished", json_true() },
                   { "succeeded", json_true() });
}

static json_t *edge_to_delete(dw_call *call, const json_t *args, dw_error *err)
{
    const char *id = dw_json_str(args, "softDelete");
    dw_auto(graph) g = { 0 };
    asset *source = NULL, *target = NULL;
    if (dw_equal_fold(id, "true")) {
        source = catalog_open(&g, call, args, err) ? find_source(&g, args, err) : NULL;
        if (!source || !(target = find_target(&g, args, err)))
            return NULL;
        dw_each(recorded, target->records)
            id = recorded->from == source ? dw_json_str(recorded->record, "id") : id;
    } else if (!memory_number(id, "edge-")) {
        return dw_fail(err, DW_E_INVALID, "softDelete must be an edge's id, such as edge-1, or \"true\"");
    }
    dw_auto(memory) *m = memory_open(call->config, err);
    json_auto_t *doomed = m ? edge_find(m, id, NULL, NULL, err) : NULL;
    if (dw_json_get(doomed, "deletedAt"))
        return dw_fail(err, DW_E_REFUSED, "%s was deleted already", id);
    return dw_take(doomed);
}

json_t *propose_edge_deletion(dw_call *call, const json_t *args, dw_error *err)
{
    json_auto_t *doomed = edge_to_delete(call, args, err);
    if (!doomed)
        return NULL;
    const char *source = dw_json_str(doomed, "source"), *target = dw_json_str(doomed, "target");
    return DW_JSON(
        { "title", dw_json_format("Forget that %s reads %s, which takes it out of that blast radius", target, source) },
        { "undo", dw_json_text("Record the edge again with update_lineage.") },
        { "args", DW_JSON({ "sourceDatasetId", dw_json_text(source) }, { "targetDatasetId", dw_json_text(target) },
                          { "softDelete", dw_json_text(dw_json_str(doomed, "id")) }) });
}
