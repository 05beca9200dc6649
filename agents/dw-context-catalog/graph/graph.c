#include "agents/dw-context-catalog/graph/graph.h"

static asset *adopt(graph *g, const node *n)
{
    asset *a = dw_arena_alloc(&g->arena, 1, sizeof *a);
    a->node = n;
    DW_PUSH(&g->arena, g->assets, a);
    return a;
}

void graph_begin(graph *g, project *p, const dw_config *config, const dw_watch *watch)
{
    *g = (graph){ .project = project_share(p), .config = config, .watch = watch };
    dw_each_of(n, p->nodes)
        adopt(g, n);
    dw_each_of(warning, p->warnings)
        graph_warn(g, "%s", warning);
}

asset *graph_add(graph *g, const node *like)
{
    node *n = dw_arena_alloc(&g->arena, 1, sizeof *n);
    *n = *like;
    n->index = g->assets.count;
    node_index_add(&g->added, n);
    asset *a = adopt(g, n);
    a->rank = g->order.count;
    DW_PUSH(&g->arena, g->order, a);
    return a;
}

void graph_cleanup(graph *g)
{
    dw_warehouse_cleanup(&g->warehouse);
    node_index_cleanup(&g->added);
    project_cleanup(&g->project);
    dw_arena_cleanup(&g->arena);
}

asset *graph_asset(const graph *g, const char *id)
{
    const json_t *place = node_index_by_id(&g->project->index, id);
    place = place ? place : node_index_by_id(&g->added, id);
    return place ? g->assets.items[json_integer_value(place)] : NULL;
}

bool assets_have(const asset_list *assets, const asset *a)
{
    dw_each_of(member, *assets)
        if (member == a)
            return true;
    return false;
}

asset_list graph_tables(graph *g, const dw_sql_relation *relation)
{
    const json_t *namesakes[] = { node_index_by_table(&g->project->index, relation->name),
                                  node_index_by_table(&g->added, relation->name) };
    asset_list found = { 0 };
    for (size_t i = 0; i < DW_COUNT(namesakes); i++) {
        dw_json_each(place, namesakes[i]) {
            asset *a = g->assets.items[json_integer_value(place)];
            if (node_is_relation(a->node, relation))
                DW_PUSH(&g->arena, found, a);
        }
    }
    return found;
}

asset_list graph_twins(graph *g, const asset *a)
{
    const node *n = a->node;
    asset_list twins = { 0 };
    if (!n->table || node_is_ephemeral(n))
        return twins;
    asset_list same = graph_tables(g, &(dw_sql_relation){ n->database, n->schema, n->table });
    dw_each_of(twin, same)
        if (twin != a)
            DW_PUSH(&g->arena, twins, twin);
    return twins;
}

static asset *add_table(graph *g, const dw_sql_relation *relation)
{
    node table = { .type = NODE_TABLE,
                   .database = dw_arena_strdup(&g->arena, relation->database),
                   .schema = dw_arena_strdup(&g->arena, relation->schema),
                   .table = dw_arena_strdup(&g->arena, relation->name) };
    table.name = table.table;
    table.id = dw_arena_format(&g->arena, "%s.%s", table.schema, table.table);
    if (table.database && graph_asset(g, table.id))
        table.id = dw_arena_format(&g->arena, "%s.%s", table.database, table.id);
    return graph_add(g, &table);
}

asset *graph_table(graph *g, const dw_sql_relation *relation)
{
    asset_list found = graph_tables(g, relation);
    if (!found.count)
        return relation->schema && !relation->is_cte ? add_table(g, relation) : NULL;
    return found.count == 1 || graph_twins(g, found.items[0]).count + 1 == found.count ? found.items[0] : NULL;
}

void graph_connect(graph *g, asset *parent, asset *child)
{
    if (!parent || parent == child || assets_have(&child->parents, parent))
        return;
    DW_PUSH(&g->arena, child->parents, parent);
    DW_PUSH(&g->arena, parent->children, child);
}

void graph_link(graph *g)
{
    dw_each_of(a, g->assets) {
        dw_each_of(id, a->node->depends_on)
            graph_connect(g, graph_asset(g, id), a);
        dw_each(relation, a->node->hard_coded) {
            /* A name that fits several tables may mean any of them. */
            graph_connect(g, graph_table(g, relation), a);
            asset_list candidates = graph_table(g, relation) ? (asset_list){ 0 } : graph_tables(g, relation);
            dw_each_of(candidate, candidates)
                graph_connect(g, candidate, a);
        }
    }
    graph_sort(g);
}

/* Depth first, on a stack of our own, since a chain of models can be as long as the project. */
void graph_sort(graph *g)
{
    dw_autofree step *stack = dw_alloc(g->assets.count, sizeof *stack); /* `depth` counts the parents visited */
    dw_autofree bool *seen = dw_alloc(g->assets.count, sizeof *seen);
    g->order = (asset_list){ 0 };
    dw_each_of(root, g->assets) {
        size_t height = 0;
        for (asset *next = root; next || height;) {
            if (next && !seen[next->node->index]) {
                seen[next->node->index] = true;
                stack[height++] = (step){ next, 0 };
            }
            if (!height)
                break;
            step *top = &stack[height - 1];
            next = top->depth < top->asset->parents.count ? top->asset->parents.items[top->depth++] : NULL;
            if (!next) {
                top->asset->rank = g->order.count;
                DW_PUSH(&g->arena, g->order, top->asset);
                height--;
            }
        }
    }
}

static int compare_ranks(const void *a, const void *b)
{
    size_t first = ((const step *)a)->asset->rank, second = ((const step *)b)->asset->rank;
    return (first > second) - (first < second);
}

static void visit(graph *g, step_list *steps, bool *seen, const asset_list *assets, size_t depth)
{
    dw_each_of(a, *assets) {
        if (!seen[a->node->index])
            DW_PUSH(&g->arena, *steps, (step){ a, depth });
        seen[a->node->index] = true;
    }
}

step_list graph_walk(graph *g, const asset_list *starts, direction way)
{
    dw_autofree bool *seen = dw_alloc(g->assets.count, sizeof *seen);
    step_list steps = { 0 };
    visit(g, &steps, seen, starts, 0);
    for (size_t i = 0; i < steps.count; i++) {
        step at = steps.items[i];
        visit(g, &steps, seen, way == UPSTREAM ? &at.asset->parents : &at.asset->children, at.depth + 1);
    }
    if (steps.count)
        qsort(steps.items, steps.count, sizeof(step), compare_ranks);
    return steps;
}

dw_warehouse *graph_warehouse(graph *g, dw_error *err)
{
    if (!g->config)
        return dw_fail(err, DW_E_CONFIG, "no warehouse goes with this manifest");
    if (!g->warehouse && g->warehouse_error.code == DW_OK)
        g->warehouse = dw_warehouse_open(g->config, NULL, g->watch, &g->warehouse_error);
    if (!g->warehouse)
        *err = g->warehouse_error;
    return g->warehouse;
}

void graph_warn(graph *g, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_names_add(&g->arena, &g->warnings, dw_arena_text(&g->arena, dw_vformat(format, args)));
    va_end(args);
}
