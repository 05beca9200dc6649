/* Whether a fault can be what a symptom shows: it must lie on the symptom's trail, in a column that the symptom depends
 * on, at the same time, and push the same way by enough. A fault that can be repaired is then put to the test too. */
#include <math.h>

#include "agents/dw-incidents/causes/causes.h"

/* A fault must account for this much of a shortfall. */
#define LEAST_SHARE_OF_GAP 0.4

static bool lies_on(const trail *t, const json_t *finding)
{
    dw_json_each(origin, finding_origins(finding))
        if (trail_depends_on(t, dw_json_str(origin, "asset"), dw_json_str(origin, "column")))
            return true;
    return false;
}

static bool is_of_its_segment(const trail *t, const json_t *finding)
{
    const json_t *segment = dw_json_get(finding_facts(finding), "segment");
    const char *column = trail_segment_column(t, finding_asset(finding));
    return !dw_equal_fold(column, dw_json_str(segment, "column")) ||
           json_equal(dw_json_get(segment, "value"), dw_json_get(dw_json_get(t->symptom, "segment"), "value"));
}

static bool is_enough(const trail *t, const json_t *facts)
{
    double gap = 1 - symptom_ratio(t->symptom);
    /* A fault that is small in the whole may be all in one segment, or in the rows that a filter keeps. */
    if (!dw_json_get(facts, "share") || !symptom_counts_rows(t->symptom) || dw_json_get(t->symptom, "segment"))
        return true;
    return !(gap > 0) || dw_json_num(facts, "share") >= LEAST_SHARE_OF_GAP * gap;
}

static bool pushes_that_way(const trail *t, fault_effect does, const json_t *facts)
{
    measure_kind measure = symptom_measure(t->symptom);
    int lean = symptom_lean(t->symptom);
    switch (does) {
    case ADDS_ROWS:
        return measure != OF_NULLS && (lean >= 0 || dw_json_is(t->symptom, "kind", "restated"));
    case REMOVES_ROWS:
        return measure != OF_NULLS && lean <= 0;
    case SPOILS_COLUMNS:
        return measure != OF_REPEATS && !(dw_json_bool(facts, "keepsRows") && symptom_counts_rows(t->symptom) &&
                                          !dw_json_get(t->symptom, "segment"));
    default:
        return true;
    }
}

/* A model that leaves repeated rows out has fewer rows for each of its input's, as it should. */
static bool shows_them_left_out(const trail *t, const cause *c, const json_t *finding)
{
    return c->effect == ADDS_ROWS && !c->in_models && symptom_measure(t->symptom) == OF_RATIO &&
           symptom_lean(t->symptom) < 0 && trail_depends_on(t, finding_asset(finding), NULL) &&
           !dw_json_find(finding_damaged(finding), "asset", dw_json_str(t->symptom, "asset")) &&
           (dw_json_is(t->symptom, "input", finding_asset(finding)) ||
            dw_json_find(dw_json_get(finding_facts(finding), "logs"), "asset", dw_json_str(t->symptom, "input")));
}

static bool is_downstream_of_damage(const trail *t, const json_t *finding)
{
    dw_json_each(damaged, finding_damaged(finding))
        if (trail_depends_on(t, dw_json_str(damaged, "asset"), NULL))
            return true;
    return false;
}

static bool explains(trail *t, const cause *c, json_t *finding, dw_error *err)
{
    const json_t *facts = finding_facts(finding);
    if (!lies_on(t, finding) || !windows_overlap(finding_window(finding), t->when) ||
        !pushes_that_way(t, c->effect, facts) || !is_of_its_segment(t, finding) || !is_enough(t, facts))
        return false;
    if (c->in_models || c->effect == SPOILS_COLUMNS) {
        const json_t *mirror = trail_mirror(t, err);
        if (!json_is_null(mirror))
            return false;
        err->code = DW_OK;
    }
    if (!dw_json_bool(facts, "repairable") || is_downstream_of_damage(t, finding))
        return true;
    /* Upstream of the repair the symptom will stay, unless it is of a model that needs no repair. */
    bool is_raw = dw_json_is(t->symptom, "asset", finding_asset(finding)) ||
                  dw_json_has(dw_json_get(facts, "passedThrough"), dw_json_str(t->symptom, "asset"));
    if (is_raw)
        json_object_set(t->symptom, "tolerated", json_true());
    return is_raw;
}

bool finding_explains(trail *t, json_t *finding, dw_error *err)
{
    const cause *c = cause_of(finding);
    err->code = DW_OK;
    if (shows_them_left_out(t, c, finding))
        return json_object_set(t->symptom, "tolerated", json_true()) == 0;
    return c->explains ? c->explains(t, finding, err) : explains(t, c, finding, err);
}
