/* Assets and their lineage, for other agents. */
#include "agents/dw-context-catalog/store/store.h"
#include "agents/dw-context-catalog/tools/tools.h"

static bool open_as_built(graph *g, dw_call *call, const json_t *args, dw_error *err)
{
    if (!catalog_begin(g, call, dw_json_str(args, "manifest"), err))
        return false;
    g->as_built = true;
    return catalog_finish(g, err);
}

json_t *select_assets(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    asset_list selected = { 0 };
    if (!open_as_built(&g, call, args, err) || !graph_select(&g, dw_json_str(args, "selector"), &selected, err))
        return NULL;
    json_t *assets = json_array();
    dw_each_of(a, selected)
        json_array_append_new(assets, render_asset(a));
    return DW_JSON({ "assets", assets });
}

json_t *assets_of_paths(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    if (!catalog_open(&g, call, args, err))
        return NULL;
    json_t *by_path = json_object();
    dw_json_each(path, dw_json_get(args, "paths")) {
        asset_list found = graph_of_path(&g, json_string_value(path));
        json_t *ids = found.count ? json_array() : NULL;
        dw_each_of(a, found)
            dw_json_add(ids, a->node->id);
        json_object_set_new(by_path, json_string_value(path), ids);
    }
    return DW_JSON({ "assets", by_path });
}

static json_t *render_lineage(const lineage *l)
{
    if (l->unresolved)
        return DW_JSON({ "unresolved", dw_json_text(l->unresolved) });
    json_t *inputs = json_array(), *columns = json_object(), *uses = json_array();
    dw_each_of(input, l->inputs)
        dw_json_add(inputs, input->node->id);
    dw_each(output, l->outputs)
        json_object_set_new(columns, output->name, json_array());
    dw_each(e, l->edges) {
        json_t *read = DW_JSON({ "asset", dw_json_text(e->from->node->id) }, { "column", dw_json_text(e->column) },
                               { "span", json_pack("[o, o]", render_count(e->span.start), render_count(e->span.end)) });
        json_array_append_new(e->output ? json_object_get(columns, e->output) : uses, render_role(read, e));
    }
    json_t *named = json_array();
    dw_each(e, l->named)
        json_array_append_new(
            named, DW_JSON({ "asset", dw_json_text(e->from->node->id) }, { "column", dw_json_text(e->column) }));
    return DW_JSON({ "inputs", inputs }, { "columns", columns }, { "uses", uses }, { "named", named });
}

static json_t *history_of(const dw_config *config, const asset *a, dw_error *err)
{
    dw_auto(memory) *m = memory_open(config, err);
    json_t *versions = m ? code_history(m, a->node->id, err) : NULL;
    json_auto_t *outcome = versions ? outcome_of(m, a->node->id, &(dw_error){ 0 }) : NULL;
    return versions ? DW_JSON({ "versions", versions }, { "builtAt", json_incref(dw_json_get(outcome, "succeededAt")) })
                    : NULL;
}

json_t *describe_asset(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    asset *a = open_as_built(&g, call, args, err) ? graph_find(&g, dw_json_str(args, "assetId"), err) : NULL;
    json_t *history = a && dw_json_bool(args, "history") ? history_of(call->config, a, err) : NULL;
    if (!a || (dw_json_bool(args, "history") && !history))
        return NULL;
    json_t *result = render_asset(a);
    json_t *twins = json_array();
    asset_list same = graph_twins(&g, a);
    dw_each_of(twin, same)
        if (twin->node->type == NODE_SOURCE && twin->children.count)
            dw_json_add(twins, twin->node->id);
    json_object_update_new(result, DW_JSON({ "twins", twins }, { "history", history }));
    json_object_update_new(
        result, DW_JSON({ "rawCode", dw_json_optional(a->node->raw_code) },
                        { "compiledCode", dw_json_optional(a->node->compiled_code) },
                        { "dialect", dw_json_optional(g.project->dialect) },
                        { "lineage", dw_json_bool(args, "lineage") ? render_lineage(graph_lineage(&g, a)) : NULL },
                        { "columns", dw_json_bool(args, "columns") ? render_columns(&g, a) : NULL }));
    return result;
}
