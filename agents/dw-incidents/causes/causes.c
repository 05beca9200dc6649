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
    return keep(q, json_pack("{s:{s:s, s:s, s:n, s:s, s:[]}, s:[], s:[], s:{s:[]}}", "cause", "kind", kind, "asset",
                             asset, "column", "summary", "", "evidence", "symptoms", "remarks", "facts", "damaged"));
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
