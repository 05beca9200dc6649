/* A load has landed twice: the same rows, told apart only by what the loader adds to them. */
#include <math.h>

#include "agents/dw-incidents/causes/change_log.h"
#include "agents/dw-incidents/causes/copies.h"
#include "agents/dw-incidents/figures.h"
#include "agents/dw-incidents/fix/recipe.h"

#define LEAST_SHARE_OF_EXCESS 0.4

static const char *count_sql(const suspect *s, const profile *p, const char *payload)
{
    window when = s->trail->when.to ? s->trail->when : (window){ p->origin, s->q->at };
    return dw_arena_format(
        s->q->arena,
        "select coalesce(sum(copies - 1), 0) as repeats, coalesce(sum(recent * (copies - 1)), 0) as recent_repeats,\n"
        "       max(copies) as most_copies\n"
        "from (select count(*) as copies, max(case when %s then 1 else 0 end) as recent\n"
        "      from %s as landed group by %s having count(*) > 1) as repeated",
        profile_during(p, when), dw_json_str(p->table, "sql"), payload);
}

/* The table's own key reads better in a diff than all of its columns, if it repeats only where whole rows do. */
static const json_t *key_for(const suspect *s, const json_t *table, const json_t *payload, const json_t *counts,
                             dw_error *err)
{
    const json_t *candidates = change_log_key_candidates(s->q, s->asset, table, err);
    const json_t *key = dw_json_get(json_array_get(candidates, 0), "key");
    const json_t *by_key = key ? key_count(s->q, table, NULL, key, err) : NULL;
    if (!candidates || (key && !by_key))
        return NULL;
    return key && !dw_json_int(by_key, "null_keys") && dw_json_int(by_key, "repeats") == dw_json_int(counts, "repeats")
               ? key
               : payload;
}

static bool examine(const suspect *s, dw_error *err)
{
    const json_t *symptom = s->trail->symptom;
    measure_kind measure = symptom_measure(symptom);
    if ((symptom_lean(symptom) < 0 && measure != OF_RATIO) || measure == OF_NULLS || is_accounted_for(s, NULL))
        return true;
    const profile *p = trail_profile(s->trail, s->asset, err);
    const json_t *payload = p ? payload_of(s->q, s->asset, p->table) : NULL;
    dw_autofree char *columns = payload ? dw_table_columns_sql(p->table, payload, "", ", ", err) : NULL;
    const char *sql = columns ? count_sql(s, p, columns) : NULL;
    json_t *counts = sql ? inquiry_probe(s->q, sql, err) : NULL;
    if (!counts)
        return false;
    window when = trail_window(s->trail);
    double excess = profile_sum(p, p->rows, when) - profile_usual(p, p->rows, when);
    /* A table with no key of its own has some equal rows by chance, and more in a busy hour. */
    bool by_volume =
        measure != OF_REPEATS && dw_json_is(symptom, "kind", "outlier") && trail_is_driven_by(s->trail, s->asset);
    double repeats = dw_json_num(counts, trail_is_driven_by(s->trail, s->asset) ? "recent_repeats" : "repeats");
    if (repeats < fmax(by_volume ? LEAST_SHARE_OF_EXCESS * excess : 0, 1)) {
        trail_rule_out(s->trail, sql, counts, "Not a replay: %s holds %s rows twice then", s->name,
                       dw_figure(repeats).text);
        return true;
    }
    const json_t *key = key_for(s, inquiry_table(s->q, s->asset, err), payload, counts, err);
    if (!key)
        return false;

    json_t *finding = suspect_finding(s, &load_replayed, NULL, (window){ 0 });
    add_evidence(finding_evidence(finding), sql, counts,
                 "%s rows of %s repeat another in all but the loader's own columns", FIGURE(counts, "repeats"),
                 s->name);
    json_object_set(finding_facts(finding), "inflation", dw_json_get(counts, "most_copies"));
    json_t *recipe = first_copy_recipe(s->q, p->table, key, "A load can land twice: keep the first copy of each row.");
    if (!find_damage(s->q, finding, s->asset, recipe, symptom, err))
        return false;
    const char *damaged = damaged_names(s->q, finding);
    finding_tell(finding, dw_json_format("A load of %s landed twice", s->name),
                 dw_json_format("%s rows of %s were delivered again, with the same key and the same values. %s%s%s",
                                FIGURE(counts, "repeats"), s->name, *damaged ? "In " : "No model counts them twice.",
                                damaged,
                                *damaged ? " they count as new rows, so what is built on it counts them twice." : ""));
    return accuse(s, finding, err);
}

const cause load_replayed = {
    .kind = "load_replayed",
    .type = "quality_degradation",
    .effect = ADDS_ROWS,
    .costly = true,
    .examine = examine,
    .repair = recipe_repair,
    .verify = recipe_verify,
    .fix = "Keep one copy of each row in",
    .before_rebuild = "An ordinary run would leave the second copies in an incremental model.",
    .advice = "A load that was retried, or whose state was reset, does this to a table that is appended to. Merging on "
              "the key would make it harmless.",
    .next = "Apply the diff, and rebuild.",
};
