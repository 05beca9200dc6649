#include "agents/dw-incidents/causes/causes.h"

const cause *const causes[] = { &snapshot_reread, NULL };

const cause *cause_of(const json_t *finding)
{
    const cause *const *c = causes;
    while (*c && !dw_json_is(dw_json_get(finding, "cause"), "kind", (*c)->kind))
        c++;
    return *c;
}

json_t *finding_new(inquiry *q, const char *kind, const char *asset)
{
    return keep(q, DW_JSON({ "cause", DW_JSON({ "kind", dw_json_text(kind) }, { "asset", dw_json_text(asset) },
                                              { "column", json_null() }, { "summary", dw_json_text("") },
                                              { "evidence", json_array() }) },
                           { "symptoms", json_array() }, { "remarks", json_array() },
                           { "facts", DW_JSON({ "damaged", json_array() }) }));
}

json_t *finding_damaged(const json_t *finding)
{
    return dw_json_get(dw_json_get(finding, "facts"), "damaged");
}

void finding_remark(json_t *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *remark = dw_vformat(format, args);
    va_end(args);
    dw_json_add(dw_json_get(finding, "remarks"), remark);
}

repair *finding_repairs(inquiry *q, const json_t *finding, dw_error *err)
{
    const cause *c = cause_of(finding);
    if (!c || !c->repair)
        return dw_fail(err, DW_E_UNSUPPORTED, "no change to a model mends this");
    size_t count = json_array_size(finding_damaged(finding));
    repair *repairs = dw_arena_alloc(q->arena, count + 1, sizeof *repairs);
    for (size_t i = 0; i < count; i++)
        if (!c->repair(q, json_array_get(finding_damaged(finding), i), &repairs[i], err) ||
            !repair_rewrite(q, &repairs[i], err))
            return NULL;
    return repairs;
}

void finding_rule_out(const json_t *finding, json_t *ruled_out)
{
    add_evidence(ruled_out, NULL, json_null(), "%s That does not account for this symptom.",
                 dw_json_str(dw_json_get(finding, "cause"), "summary"));
    dw_json_each(remark, dw_json_get(finding, "remarks"))
        add_evidence(ruled_out, NULL, json_null(), "%s", json_string_value(remark));
}
