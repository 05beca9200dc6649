/* Who reads a column, and how: what dw-schema judges a change by. */
#include "agents/dw-context-catalog/tools/tools.h"

/* A column that feeds several outputs of one model is one use. */
static json_t *value_use_like(const json_t *uses, size_t from, const edge *e)
{
    for (size_t i = from; e->role == ROLE_VALUE && i < json_array_size(uses); i++) {
        json_t *use = json_array_get(uses, i);
        if (dw_json_get(use, "outputs") && dw_json_is(use, "from", e->from->node->id) &&
            dw_json_is(use, "column", e->column))
            return use;
    }
    return NULL;
}

static json_t *render_use(const asset *reader, const edge *e, const char *column)
{
    dw_autofree char *subject =
        dw_equal_fold(column, e->column) ? dw_strdup(column) : dw_format("%s (through %s)", column, e->column);
    dw_autofree char *summary = edge_sentence(e, subject, reader);
    return render_role(
        DW_JSON({ "asset", dw_json_text(reader->node->id) }, { "name", dw_json_text(reader->node->name) },
                { "from", dw_json_text(e->from->node->id) }, { "column", dw_json_text(e->column) },
                { "outputs", e->output ? json_array() : NULL },
                { "named", json_boolean(lineage_names(reader->lineage, e)) }, { "summary", dw_json_text(summary) }),
        e);
}

static void add_uses(spread *s, asset *reader, const char *column, json_t *uses)
{
    size_t first = json_array_size(uses);
    edge_list edges = spread_edges(s, reader);
    dw_each(e, edges) {
        /* Of a report or a job that reads whole tables there is no more to say than `affected` does. */
        if (e->role == ROLE_ROWS || (e->role == ROLE_UNTRACED && !node_has_sql(reader->node)))
            continue;
        json_t *use = value_use_like(uses, first, e);
        if (!use)
            json_array_append_new(uses, use = render_use(reader, e, column));
        if (e->masked)
            json_object_set(use, "masked", json_true());
        dw_json_add(dw_json_get(use, "outputs"), e->output);
    }
}

void add_readers(graph *g, asset *a, const char *column, json_t *result)
{
    dw_auto(spread) s = spread_begin(g);
    spread_from(&s, a, column);
    spread_run(&s);
    json_t *uses = json_array();
    dw_each_of(reader, g->order)
        if (column && reader != a)
            add_uses(&s, reader, column, uses);
    json_object_set_new(result, "uses", uses);
    json_object_set_new(result, "affected", render_affected(&s));
}

static void cut_below(json_t *affected, int64_t depth)
{
    for (size_t i = json_array_size(affected); i--;)
        if (dw_json_int(json_array_get(affected, i), "depth") > depth)
            json_array_remove(affected, i);
}

json_t *column_readers(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    if (!catalog_open(&g, call, args, err))
        return NULL;
    const json_t *asked = dw_json_get(args, "columns");
    asset_list assets = { 0 };
    dw_json_each(wanted, asked) {
        asset *a = graph_find(&g, dw_json_str(wanted, "asset"), err);
        if (!a)
            return NULL;
        graph_assume_column(&g, a, dw_json_str(wanted, "column"));
        DW_PUSH(&g.arena, assets, a);
    }
    json_t *results = json_array();
    for (size_t i = 0; i < assets.count; i++) {
        asset *a = assets.items[i];
        const char *column = dw_json_str(json_array_get(asked, i), "column");
        json_t *result = DW_JSON({ "asset", dw_json_text(a->node->id) }, { "name", dw_json_text(a->node->name) },
                                 { "column", dw_json_optional(column) },
                                 { "known", json_boolean(a->node->type != NODE_TABLE || a->children.count) });
        add_readers(&g, a, column, result);
        cut_below(dw_json_get(result, "affected"), dw_json_int(args, "maxDepth"));
        json_array_append_new(results, result);
    }
    return render_provenance(&g, DW_JSON({ "results", results }));
}
