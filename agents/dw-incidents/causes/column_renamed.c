/* A column goes null as another fills, on the same rows and with the same sort of values. */
#include <math.h>

#include "agents/dw-incidents/causes/emptied.h"
#include "agents/dw-incidents/fix/recipe.h"
#include "agents/dw-incidents/trail/columns.h"

/* Two columns whose typical values lie further apart than this hold different things. */
#define SAME_SCALE 1.15
enum { MOST_CANDIDATES = 5 };

static double mean_of(const profile *p, const json_t *column, window when)
{
    return profile_size(p, column)
               ? profile_sum(p, profile_size(p, column), when) / profile_sum(p, profile_filled(p, column), when)
               : NAN;
}

static bool is_of_its_scale(const emptied *e, const json_t *other)
{
    double ratio = mean_of(e->profile, other, e->fill.when) /
                   mean_of(e->profile, e->column, profile_before(e->profile, e->fill.when));
    double most = SAME_SCALE + 1.5 / sqrt(profile_sum(e->profile, profile_filled(e->profile, other), e->fill.when));
    return !(ratio > most || ratio < 1 / most);
}

/* Texts that recur must be the same texts, and others at least of the same length. */
static bool has_its_texts(const suspect *s, const emptied *e, const json_t *other, bool *alike, dw_error *err)
{
    const char *old = dw_json_str(e->column, "sql"), *new = dw_json_str(other, "sql"),
               *table = dw_json_str(e->profile->table, "sql");
    const char *before = profile_during(e->profile, (window){ e->fill.when.from - DW_WEEK, e->fill.when.from });
    const char *sql = dw_arena_format(
        s->q->arena,
        "select * from (select count(%s) as old_values, count(distinct %s) as old_kinds, avg(length(%s)) as "
        "old_length\n"
        "               from %s as landed where %s) as earlier,\n"
        "     (select count(%s) as new_values, avg(length(%s)) as new_length,\n"
        "             count(case when %s in (select %s from %s as landed where %s) then 1 end) as seen_before\n"
        "      from %s as landed where %s) as later",
        old, old, old, table, before, new, new, new, old, table, before, table,
        profile_during(e->profile, e->fill.when));
    json_t *counts = inquiry_probe(s->q, sql, err);
    double lengths = dw_json_num(counts, "new_length") / dw_json_num(counts, "old_length");
    *alike = dw_json_num(counts, "old_kinds") < dw_json_num(counts, "old_values") / 2
                 ? dw_json_num(counts, "seen_before") >= dw_json_num(counts, "new_values") / 2
                 : lengths < SAME_SCALE && lengths > 1 / SAME_SCALE;
    if (counts && !*alike)
        trail_rule_out(s->trail, sql, counts, "The values of %s are not like those of %s", dw_json_str(other, "name"),
                       e->name);
    return counts;
}

/* A careful producer sends both for a while, so the new column need not be new: it may have agreed all along. */
static bool add_twins(const suspect *s, const emptied *e, json_t *candidates, dw_error *err)
{
    json_t *others = keep(s->q, json_array());
    dw_auto(dw_buf) list = { 0 };
    dw_json_each(other, dw_json_get(e->profile->table, "columns")) {
        if (other == e->column || !are_comparable(e->column, other) || !profile_filled(e->profile, other))
            continue;
        const char *old = dw_json_str(e->column, "sql"), *new = dw_json_str(other, "sql");
        dw_buf_printf(
            &list, ", count(case when %s = %s then 1 end) as same%zu, count(case when %s <> %s then 1 end) as odd%zu",
            old, new, json_array_size(others), old, new, json_array_size(others));
        json_array_append(others, other);
    }
    window last_day = { e->fill.when.from - DW_DAY, e->fill.when.from };
    const json_t *counts = inquiry_probe(
        s->q,
        dw_arena_format(s->q->arena, "select count(*) as n%s from %s as landed where %s", dw_buf_str(&list),
                        dw_json_str(e->profile->table, "sql"), profile_during(e->profile, last_day)),
        err);
    for (size_t i = 0; i < json_array_size(others); i++)
        if (dw_json_int(counts, dw_arena_format(s->q->arena, "same%zu", i)) >= 20 &&
            dw_json_int(counts, dw_arena_format(s->q->arena, "odd%zu", i)) == 0)
            json_array_append(candidates, json_array_get(others, i));
    return counts;
}

static bool accuse_of(const suspect *s, const emptied *e, const char *name, json_t *proof, dw_error *err)
{
    json_t *finding = emptied_finding(s, &column_renamed, e);
    json_array_extend(finding_evidence(finding), proof);
    finding_tell(finding, dw_json_format("%s of %s now arrives as %s", e->name, s->name, name),
                 dw_json_format("%s Those rows have the value in %s instead.%s", emptied_sentence(s, e), name,
                                emptied_effect(s, e)));
    json_t *recipe = recipe_new(s->q, "The source renamed %s to %s: take whichever is filled.", e->name, name);
    recipe_fall_back(s->q, recipe, e->name, name_in_sql(s->q, name), name);
    return find_damage(s->q, finding, s->asset, recipe, s->trail->symptom, err) && accuse(s, finding, err);
}

static bool examine_column(const suspect *s, const emptied *e, dw_error *err)
{
    json_t *candidates = columns_new_with(s, e);
    if (!json_array_size(candidates) && !add_twins(s, e, candidates, err))
        return false;
    size_t tried = 0;
    dw_json_each(other, candidates) {
        if (!are_comparable(e->column, other) || !is_of_its_scale(e, other) || tried++ >= MOST_CANDIDATES)
            continue;
        bool alike = true;
        if (dw_json_is(e->column, "kind", "text") && !has_its_texts(s, e, other, &alike, err))
            return false;
        json_t *proof = alike ? stands_in(s, e, other, err) : json_null();
        if (!json_is_null(proof))
            return proof && accuse_of(s, e, dw_json_str(other, "name"), proof, err);
    }
    return true;
}

static bool examine(const suspect *s, dw_error *err)
{
    return for_each_emptied(s, examine_column, err);
}

const cause column_renamed = {
    .kind = "column_renamed",
    .type = "schema_change",
    .effect = SPOILS_COLUMNS,
    .examine = examine,
    .repair = recipe_repair,
    .verify = recipe_verify,
    .fix = "Read the column under both names in",
    .before_rebuild = "An ordinary run would leave an incremental model's old rows without the new column.",
    .advice = "Please confirm that the new field means the same as the old, and announce the next rename beforehand.",
    .next = "Apply the diff, and rebuild.",
};
