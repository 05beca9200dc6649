/* Which readers of a faulty table a recipe would change, and so are damaged without it. */
#include "agents/dw-incidents/figures.h"
#include "agents/dw-incidents/fix/recipe.h"
#include "agents/dw-incidents/trail/columns.h"

#define SAME_FIGURE_SHARE 1e-6
enum { MOST_READERS = 50 };

void recipe_add_damage(json_t *finding, const char *model, const json_t *input, json_t *recipe)
{
    json_object_set(finding_facts(finding), "repairable", json_true());
    json_array_append_new(finding_damaged(finding),
                          DW_JSON({ "asset", dw_json_text(model) }, { "input", json_incref(dw_json_get(input, "id")) },
                                  { "recipe", json_deep_copy(recipe) }));
}

void recipe_pass_through(json_t *finding, const char *model)
{
    json_t *facts = finding_facts(finding);
    if (!dw_json_get(facts, "passedThrough"))
        json_object_set_new(facts, "passedThrough", json_array());
    dw_json_add(dw_json_get(facts, "passedThrough"), model);
}

const char *damaged_names(inquiry *q, const json_t *finding)
{
    json_auto_t *names = json_array();
    dw_json_each(entry, finding_damaged(finding))
        dw_json_add(names, dw_json_str(inquiry_asset(q, dw_json_str(entry, "asset"), &(dw_error){ 0 }), "name"));
    return dw_arena_text(q->arena, dw_json_join(names, " and "));
}

/* The figure that the recipe changes; "" if it changes none. */
static const char *figure_changed(inquiry *q, const json_t *damaged, dw_error *err)
{
    repair r;
    const json_t *table =
        recipe_repair(q, damaged, &r, err) && repair_rewrite(q, &r, err) ? inquiry_table(q, r.model, err) : NULL;
    json_t *as_written = table ? figures_of(q, table, r.original, err) : NULL;
    json_t *repaired = as_written ? figures_of(q, table, r.repaired, err) : NULL;
    const char *figure = repaired ? figures_differ(as_written, repaired, SAME_FIGURE_SHARE) : NULL;
    if (figure || !repaired)
        return figure;
    /* Sums and counts do not see a text that a default replaces. Floating-point values are left to the sums. */
    json_t *others = keep(q, json_array());
    dw_json_each(column, dw_json_get(table, "columns"))
        if ((!is_quantity(column) || dw_json_is(column, "kind", "any")) && are_comparable(column, column) &&
            !is_load_mark(column) &&
            dw_json_num(repaired, dw_arena_format(q->arena, "sum of %s", dw_json_str(column, "name"))) == 0 &&
            json_array_size(sources_of(r.model, dw_json_str(column, "name"))))
            json_array_append(others, dw_json_get(column, "name"));
    const json_t *odd =
        json_array_size(others) ? rows_at_odds(q, table, others, r.original, r.repaired, err) : json_null();
    return dw_json_int(odd, "at_odds") ? "values" : odd ? "" : NULL;
}

static bool reads_what_changes(inquiry *q, const json_t *model, const json_t *input, const json_t *recipe)
{
    const char *id = dw_json_str(input, "id"), *column = NULL;
    if (!dw_json_get(recipe, "replace") || !dw_json_has(dw_json_get(dw_json_get(model, "lineage"), "inputs"), id))
        return true;
    const json_t *read = columns_read(q, model, id);
    json_t *expression = NULL;
    json_object_foreach(dw_json_get(recipe, "replace"), column, expression)
        if (dw_json_has_fold(read, column))
            return true;
    return false;
}

/* The recipe under the names that a model gives its columns; NULL if the model does not hand on all that it needs. */
static json_t *handed_on(inquiry *q, const json_t *model, const json_t *input, const json_t *recipe)
{
    json_t *carried = keep(q, json_deep_copy(recipe)), *key = dw_json_get(carried, "onePer");
    json_array_clear(key);
    dw_json_each(need, dw_json_get(recipe, "needs")) {
        const char *name = copied_to(model, dw_json_str(input, "id"), json_string_value(need));
        if (!name || (!key && !dw_equal_fold(name, json_string_value(need))))
            return NULL;
        dw_json_add(key, name);
    }
    json_object_set(carried, "needs", key);
    return carried;
}

static bool gather(inquiry *q, json_t *finding, const json_t *input, json_t *recipe, dw_error *err)
{
    dw_json_each(child, dw_json_get(input, "children")) {
        const char *id = json_string_value(child);
        const json_t *reader = inquiry_asset(q, id, err);
        if (!reader)
            return false;
        if (!dw_json_is(reader, "type", "model") || !reads_what_changes(q, reader, input, recipe) ||
            dw_json_find(finding_damaged(finding), "asset", id))
            continue;
        if (json_array_size(finding_damaged(finding)) == MOST_READERS) {
            finding_remark(finding, "Only the first %d of its readers were looked at.", MOST_READERS);
            return true;
        }
        /* An installed package is never patched, but the nearest model of the project's own can be. */
        json_t *carried = dw_json_bool(reader, "owned") ? NULL : handed_on(q, reader, input, recipe);
        size_t before = json_array_size(finding_damaged(finding));
        if (carried && !gather(q, finding, reader, carried, err))
            return false;
        if (json_array_size(finding_damaged(finding)) > before)
            recipe_pass_through(finding, id);
        else
            recipe_add_damage(finding, id, input, recipe);
    }
    return true;
}

json_t *other_readers(inquiry *q, const json_t *input)
{
    json_t *readers = keep(q, json_array());
    dw_json_each(child, dw_json_get(input, "children"))
        if (!dw_json_is(inquiry_asset(q, json_string_value(child), &(dw_error){ 0 }), "type", "model"))
            json_array_append_new(readers, json_pack("{s:O}", "asset", child));
    dw_json_each(twin, dw_json_get(input, "twins"))
        json_array_append_new(readers, json_pack("{s:O}", "asset", twin));
    return readers;
}

bool find_damage(inquiry *q, json_t *finding, const json_t *input, json_t *recipe, const json_t *symptom, dw_error *err)
{
    if (!gather(q, finding, input, recipe, err))
        return false;
    json_t *damaged = finding_damaged(finding);
    size_t readers = json_array_size(damaged);
    /* Of a lone reader, the trial against the symptom tells as much. */
    bool will_be_tried = readers == 1 && !dw_json_is(symptom, "asset", dw_json_str(input, "id")) &&
                         dw_json_get(symptom, "series") && symptom_measure(symptom) != OF_RATIO;
    for (size_t i = will_be_tried ? 0 : readers; i--;) {
        const char *figure = figure_changed(q, json_array_get(damaged, i), err);
        if (!figure && dw_is_transient(err))
            return false;
        if (figure && !*figure)
            json_array_remove(damaged, i);
    }
    if (json_array_size(other_readers(q, input))) {
        finding_remark(finding, "No diff of a model protects what reads %s directly.", dw_json_str(input, "name"));
        json_object_set_new(finding_facts(finding), "repairable", json_boolean(json_array_size(damaged)));
    } else if (readers && !json_array_size(damaged)) {
        dw_json_set_str(finding, "severity", "info");
        finding_remark(finding, "The models withstand it: with a repair, they would give the same.");
    }
    return true;
}

bool recipe_verify(inquiry *q, const json_t *facts, json_t *checks, dw_error *err)
{
    dw_json_each(damaged, dw_json_get(facts, "damaged")) {
        const json_t *model = inquiry_asset(q, dw_json_str(damaged, "asset"), err);
        const char *figure = model ? figure_changed(q, damaged, err) : NULL;
        /* A fix of another shape may leave no place for ours. The other checks then speak alone. */
        if (!figure && (!model || dw_is_transient(err)))
            return false;
        if (figure && *figure)
            add_check(checks, "the model withstands it", model, false,
                      "the SQL of %s still needs its repair, which changes its %s", dw_json_str(model, "name"), figure);
        else if (figure)
            add_check(checks, "the model withstands it", model, true,
                      "%s withstands the fault: repairing its input changes nothing", dw_json_str(model, "name"));
    }
    return true;
}
