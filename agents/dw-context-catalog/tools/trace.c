/* The lineage around an asset or one of its columns: the assets on either side, and the edges between them. */
#include "agents/dw-context-catalog/tools/tools.h"

/* Beyond this, a result is of no use to whoever reads it. */
enum { MOST_COLUMN_EDGES = 20000 };

typedef struct view {
    graph *graph;
    const json_t *args;
    asset *start;
    const char *column;
    bool *shown; /* by node index */
    json_t *upstream, *downstream, *column_edges;
    size_t depth;
} view;

static bool is_shown(const view *v, const asset *a)
{
    return v->shown[a->node->index];
}

static bool looks(const view *v, direction way)
{
    return !dw_json_is(v->args, "direction", way == UPSTREAM ? "downstream" : "upstream");
}

static void show(view *v, direction way, const asset *a, size_t depth)
{
    const json_t *platforms = dw_json_get(v->args, "platforms");
    if (depth > (size_t)dw_json_int(v->args, "maxDepth") || a == v->start ||
        (a->node->type == NODE_JOB && json_is_false(dw_json_get(v->args, "includeOrchestration"))) ||
        (json_array_size(platforms) && !dw_json_has_fold(platforms, node_platform(a->node))))
        return;
    json_array_append_new(way == UPSTREAM ? v->upstream : v->downstream, render_step(a, depth));
    v->shown[a->node->index] = true;
    v->depth = DW_MAX(v->depth, depth);
}

static void add_column_edge(view *v, const edge *e, const asset *reader)
{
    if (!is_shown(v, e->from) || !is_shown(v, reader))
        return;
    if (json_array_size(v->column_edges) == MOST_COLUMN_EDGES) {
        graph_warn(v->graph, "only the first %s column edges are listed; pass columnName, or a lower maxDepth",
                   dw_figure(MOST_COLUMN_EDGES).text);
        return;
    }
    json_t *ends = DW_JSON({ "source", dw_json_text(e->from->node->id) }, { "sourceColumn", dw_json_text(e->column) },
                           { "target", dw_json_text(reader->node->id) }, { "targetColumn", dw_json_text(e->output) });
    json_array_append_new(v->column_edges, render_role(ends, e));
}

static void follow_asset(view *v)
{
    for (direction way = UPSTREAM; way <= DOWNSTREAM; way++) {
        step_list steps = looks(v, way) ? graph_walk(v->graph, &(asset_list){ &v->start, 1 }, way) : (step_list){ 0 };
        dw_each(s, steps)
            show(v, way, s->asset, s->depth);
    }
    dw_each_of(a, v->graph->order)
        if (is_shown(v, a) && dw_json_bool(v->args, "includeColumnLineage"))
            dw_each(e, graph_lineage(v->graph, a)->edges)
                add_column_edge(v, e, a);
}

static void follow_column_down(view *v)
{
    dw_auto(spread) s = spread_begin(v->graph);
    spread_from(&s, v->start, v->column);
    spread_run(&s);
    dw_each_of(a, v->graph->order) {
        const harm *h = spread_harm(&s, a);
        edge_list edges = a == v->start ? (edge_list){ 0 } : spread_edges(&s, a);
        if (h || edges.count)
            show(v, DOWNSTREAM, a, h ? h->depth : spread_harm(&s, edges.items[0].from)->depth + 1);
        dw_each(e, edges)
            add_column_edge(v, e, a);
    }
}

/* The columns that flow into it. Past a model that could not be traced, any of its parents' may. */
static void follow_column_up(view *v)
{
    graph *g = v->graph;
    harm *wanted = dw_arena_alloc(&g->arena, g->assets.count, sizeof *wanted);
    dw_names_add(&g->arena, &wanted[v->start->node->index].columns, v->column);
    for (size_t rank = v->start->rank + 1; rank--;) {
        asset *a = g->order.items[rank];
        const harm *here = &wanted[a->node->index];
        if (!here->rows && !here->columns.count)
            continue;
        const lineage *l = graph_lineage(g, a);
        edge_list edges = { 0 };
        dw_each(e, l->edges)
            if (!here->rows && dw_names_have(&here->columns, e->output))
                DW_PUSH(&g->arena, edges, *e);
        dw_each_of(parent, a->parents)
            if (here->rows || (l->unresolved && !assets_have(&l->inputs, parent)))
                DW_PUSH(&g->arena, edges, (edge){ parent, NULL, here->rows ? ROLE_ROWS : ROLE_UNTRACED });
        dw_each(e, edges) {
            harm *there = &wanted[e->from->node->index];
            if (!there->rows && !there->columns.count)
                show(v, UPSTREAM, e->from, there->depth = here->depth + 1);
            there->rows |= !e->column;
            dw_names_add(&g->arena, &there->columns, e->column);
            add_column_edge(v, e, a);
        }
    }
}

static json_t *render_edge(const asset *parent, const asset *child)
{
    json_t *link = DW_JSON(
        { "source", dw_json_text(parent->node->id) }, { "sourcePlatform", dw_json_text(node_platform(parent->node)) },
        { "target", dw_json_text(child->node->id) }, { "targetPlatform", dw_json_text(node_platform(child->node)) });
    const char *origin = dw_names_have(&child->node->depends_on, parent->node->id) ? "dbt"
                         : node_has_sql(child->node)                               ? "sql"
                                                                                   : "config";
    dw_each(recorded, child->records) {
        if (recorded->from != parent)
            continue;
        origin = "recorded";
        dw_json_copy_keys(link, recorded->record, DW_LIST("id", "transformationType", "pipelineId"));
    }
    dw_json_set_str(link, "knownFrom", origin);
    return link;
}

static void add_edges(const view *v, json_t *result)
{
    json_t *edges = json_array(), *unresolved = json_object();
    double models = 0;
    dw_each_of(a, v->graph->order) {
        if (!is_shown(v, a))
            continue;
        dw_each_of(parent, a->parents)
            if (is_shown(v, parent))
                json_array_append_new(edges, render_edge(parent, a));
        if (!node_has_sql(a->node) || !a->lineage)
            continue;
        models++;
        json_object_set_new(unresolved, a->node->id, dw_json_optional(a->lineage->unresolved));
    }
    /* The share of the models whose SQL could be resolved. */
    json_t *confidence = dw_json_number(1 - (double)json_object_size(unresolved) / models);
    json_object_update_new(result, DW_JSON({ "edges", edges }, { "columnLineage", v->column_edges },
                                           { "columnLineageConfidence", confidence }, { "unresolved", unresolved }));
}

/* "orders.total" is a column, unless it is an asset. */
static asset *find_start(graph *g, const json_t *args, const char **column, dw_error *err)
{
    const char *name = dw_json_str(args, "assetId"), *dot = strrchr(name, '.');
    *column = dw_json_str(args, "columnName");
    asset *a = graph_find(g, name, err);
    if (!a && dot && !*column) {
        dw_autofree char *table = dw_strndup(name, (size_t)(dot - name));
        a = graph_find(g, table, &(dw_error){ 0 });
        *column = dot + 1;
    }
    if (!a || !*column)
        return a;
    *column = graph_column(g, a, *column, err);
    if (!*column)
        return NULL;
    if (!graph_columns(g, a))
        graph_warn(g, "the columns of %s are not known, so %s may not be one of them", a->node->name, *column);
    graph_assume_column(g, a, *column);
    return a;
}

json_t *get_lineage(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    view v = { &g, args };
    if (!catalog_open(&g, call, args, err) || !(v.start = find_start(&g, args, &v.column, err)))
        return NULL;
    v.shown = dw_arena_alloc(&g.arena, g.assets.count, sizeof *v.shown);
    v.shown[v.start->node->index] = true;
    v.upstream = json_array(), v.downstream = json_array(), v.column_edges = json_array();
    if (!v.column)
        follow_asset(&v);
    if (v.column && looks(&v, UPSTREAM))
        follow_column_up(&v);
    if (v.column && looks(&v, DOWNSTREAM))
        follow_column_down(&v);
    json_t *result = DW_JSON({ "assetId", dw_json_text(v.start->node->id) }, { "asset", render_entry(v.start) },
                             { "columnName", dw_json_optional(v.column) }, { "upstream", v.upstream },
                             { "downstream", v.downstream }, { "depth", render_count(v.depth) });
    add_edges(&v, result);
    return render_provenance(&g, result);
}

json_t *trace_cross_platform_lineage(dw_call *call, const json_t *args, dw_error *err)
{
    json_t *result = get_lineage(call, args, err);
    if (!result)
        return NULL;
    json_t *crossings = json_array(), *platforms = json_array();
    dw_json_add(platforms, dw_json_str(dw_json_get(result, "asset"), "platform"));
    dw_json_each(link, dw_json_get(result, "edges")) {
        dw_json_add(platforms, dw_json_str(link, "sourcePlatform"));
        dw_json_add(platforms, dw_json_str(link, "targetPlatform"));
        if (!dw_json_is(link, "sourcePlatform", dw_json_str(link, "targetPlatform")))
            json_array_append(crossings, link);
    }
    json_object_update_new(result, DW_JSON({ "crossPlatformEdges", crossings }, { "platformsQueried", platforms },
                                           { "platformErrors", json_incref(dw_json_get(result, "warnings")) }));
    return result;
}
