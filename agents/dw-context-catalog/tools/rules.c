/* Notes and business rules. They are people's words for people and their agents: nothing acts on them. */
#include "agents/dw-context-catalog/store/store.h"
#include "agents/dw-context-catalog/tools/tools.h"

enum { MAX_CONDITIONS_BYTES = 16 * 1024 };

json_t *define_business_rule(dw_call *call, const json_t *args, dw_error *err)
{
    dw_autofree char *conditions = dw_json_dump(dw_json_get(args, "conditions"), 0);
    if (strlen(conditions) > MAX_CONDITIONS_BYTES)
        return dw_fail(err, DW_E_LIMIT, "conditions must be at most %d KiB as JSON", MAX_CONDITIONS_BYTES / 1024);
    dw_auto(graph) g = { 0 };
    asset *a = catalog_open_at(&g, call, args, err);
    if (!a || (dw_json_get(args, "columnName") && !graph_column(&g, a, dw_json_str(args, "columnName"), err)))
        return NULL;
    dw_auto(memory) *m = memory_open(call->config, err);
    return m ? rule_define(m, a->node->id, args, err) : NULL;
}

json_t *update_business_rule(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(memory) *m = memory_open(call->config, err);
    return m ? rule_update(m, dw_json_str(args, "ruleId"), args, err) : NULL;
}

json_t *query_rules(dw_call *call, const json_t *args, dw_error *err)
{
    dw_auto(graph) g = { 0 };
    const asset *a = dw_json_get(args, "assetId") ? catalog_open_at(&g, call, args, err) : NULL;
    dw_auto(memory) *m = a || !dw_json_get(args, "assetId") ? memory_open(call->config, err) : NULL;
    if (!m)
        return NULL;
    json_auto_t *rules = NULL;
    for (int all = 1; all >= 0 && !json_array_size(rules); all--) {
        dw_autofree char *match = fts_query(dw_json_str_or(args, "query", ""), all);
        json_decref(rules);
        if (!(rules = rules_find(m, a ? a->node : NULL, match, err)))
            return NULL;
    }
    bool truncated = json_array_remove(rules, MOST_RULES_LISTED) == 0;
    return DW_JSON({ "count", render_count(json_array_size(rules)) }, { "truncated", json_boolean(truncated) },
                   { "rules", json_incref(rules) });
}
