/* One segment of a landed table has stopped, as when one producer of several is down, and the rest go on. */
#include <math.h>

#include "agents/dw-incidents/causes/causes.h"
#include "agents/dw-incidents/trail/columns.h"
#include "agents/dw-incidents/trail/labels.h"

#define SHORT_OF_USUAL 0.9
enum { MOST_COLUMNS = 6 };

/* The suspect's columns that monitors on the trail segment by. Only the values of these may be shown. */
static json_t *named_columns(const suspect *s)
{
    json_t *names = keep(s->q, json_array());
    dw_json_add(names, trail_segment_column(s->trail, s->id));
    dw_json_each(asset, s->trail->assets) {
        const json_t *monitors = monitors_on(s->q, asset);
        dw_json_each(monitor, monitors)
            dw_json_each(column, dw_json_get(monitor, "segment_by"))
                dw_json_add(names, carried_from(s->q, asset, json_string_value(column), s->id));
    }
    return names;
}

static bool accuse_of(const suspect *s, const char *column, const labels *l, const label *fallen, bool shown,
                      dw_error *err)
{
    window when = trail_window(s->trail);
    const char *which = shown ? dw_arena_format(s->q->arena, "%s %s", column, fallen->text)
                              : dw_arena_format(s->q->arena, "one %s", column);
    json_t *finding = suspect_finding(s, &segment_stopped, NULL, when), *result = label_result(s->q, fallen, shown);
    dw_json_set_str(dw_json_get(finding, "cause"), "column", column);
    add_evidence(finding_evidence(finding), l->sql, result,
                 "%s has %s rows for %s, and usually %s; the rest have %s, and usually %s", s->name,
                 FIGURE(result, "row_count"), which, dw_figure(round(fallen->usual)).text,
                 dw_figure(l->rows - fallen->rows).text, dw_figure(round(l->usual - fallen->usual)).text);
    json_object_set_new(finding_facts(finding), "share", dw_json_number((fallen->usual - fallen->rows) / l->usual));
    json_object_set_new(
        finding_facts(finding), "segment",
        DW_JSON({ "column", dw_json_text(column) }, { "value", dw_json_text(shown ? fallen->text : NULL) }));
    finding_tell(
        finding,
        dw_json_format("The rows of %s for %s have %s", s->name, which, fallen->rows > 0 ? "dropped off" : "stopped"),
        dw_json_format("%s has %s rows for %s %s, where about %s usually come, while the rest come as before. "
                       "They are missing where they land, so no model is at fault.",
                       s->name, FIGURE(result, "row_count"), which, window_text(s->q, when),
                       dw_figure(round(fallen->usual)).text));
    if (!shown)
        finding_remark(finding, "The value is not shown, since no monitor names %s; the evidence's query gives it.",
                       column);
    return accuse(s, finding, err);
}

static bool examine(const suspect *s, dw_error *err)
{
    if (symptom_lean(s->trail->symptom) >= 0 || !trail_is_driven_by(s->trail, s->asset) || is_accounted_for(s, NULL))
        return true;
    const profile *p = trail_profile(s->trail, s->asset, err);
    if (!p)
        return false;
    window when = trail_window(s->trail);
    const json_t *named = named_columns(s);
    /* A small segment hides in the total, but then it is the symptom's own. */
    bool is_short = profile_sum(p, p->rows, when) < SHORT_OF_USUAL * profile_usual(p, p->rows, when);
    json_t *names = keep(s->q, json_copy((json_t *)named));
    dw_json_each(column, is_short ? dw_json_get(p->table, "columns") : NULL)
        if (dw_json_is(column, "kind", "text") && !is_load_mark(column))
            dw_json_add(names, dw_json_str(column, "name"));
    size_t count = is_short ? MOST_COLUMNS : trail_segment_column(s->trail, s->id) != NULL;

    for (size_t i = 0; i < DW_MIN(json_array_size(names), count); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const json_t *column = dw_table_column(p->table, name, err);
        labels l;
        if (!column || !labels_of(p, column, when, &l, err))
            return false;
        const label *fallen = label_fallen(&l);
        /* The only value, or nearly, is no segment. */
        if (fallen && !label_successor(&l, fallen) && fallen->usual < 0.85 * l.usual)
            return accuse_of(s, name, &l, fallen, dw_json_has_fold(named, name), err);
        if (l.all.count)
            trail_rule_out(s->trail, l.sql, keep(s->q, DW_JSON({ "values", json_integer((json_int_t)l.all.count) })),
                           "No one %s has stopped in %s", name, s->name);
    }
    return true;
}

const cause segment_stopped = {
    .kind = "segment_stopped",
    .type = "source_delay",
    .effect = REMOVES_ROWS,
    .costly = true,
    .examine = examine,
    .advice = "Please check the producer of that segment and its connector, and send the rows that were missed.",
    .next = "Check that segment's producer. Once the rows have landed, run dbt.",
};
