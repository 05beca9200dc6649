#include "agents/dw-incidents/causes/reread_damage.h"

#include "agents/dw-incidents/causes/change_log.h"
#include "agents/dw-incidents/figures.h"
#include "agents/dw-incidents/fix/model_sql.h"

/* A fix that honours deletes may leave a few keys fewer. */
#define KEYS_THAT_MUST_REMAIN 0.99

typedef struct tracing {
    inquiry *q;
    const json_t *counts;
    json_t *out;
} tracing;

/* A probe of a model, and the SQL that it ran. */
typedef struct probe {
    const char *sql;
    json_t *result;
    bool of_next_build; /* the stored table is still right */
} probe;

static bool merges_on_a_key(const json_t *model)
{
    return dw_json_is(model, "materialized", "incremental") && dw_json_get(model, "uniqueKey") &&
           !dw_json_is(model, "strategy", "append");
}

/* A table that has not been built since the snapshot looks fine, and will not stay so: its SQL is tried as well. */
static bool count_repeats(inquiry *q, const json_t *model, const json_t *key, probe *p, dw_error *err)
{
    const json_t *table = inquiry_table(q, model, err);
    *p = (probe){ table ? key_count_sql(q, table, NULL, key, err) : NULL };
    if (!p->sql || !(p->result = inquiry_probe(q, p->sql, err)))
        return false;
    bool stored = dw_json_is(model, "materialized", "table") || dw_json_is(model, "materialized", "incremental");
    const char *own =
        stored && !dw_json_int(p->result, "repeats") && !merges_on_a_key(model) ? model_sql(q, model, err) : NULL;
    if (!own)
        return true;
    probe next = { key_count_sql(q, table, own, key, err), .of_next_build = true };
    if (!(next.result = inquiry_probe(q, next.sql, err)))
        return false;
    if (dw_json_int(next.result, "repeats"))
        *p = next;
    return true;
}

/* For a model without the key: its figures as it is, and with the re-read rows taken out of its input. */
static json_t *compare_with_repair(inquiry *q, const json_t *damaged, dw_error *err)
{
    repair r;
    const char *original = reread_repair(q, damaged, &r, err) ? model_sql(q, r.model, err) : NULL;
    const char *repaired = original ? read_instead(q, original, r.input, r.wrapper, err) : NULL;
    const json_t *table = repaired ? inquiry_table(q, r.model, err) : NULL;
    json_t *with = table ? figures_of(q, table, original, err) : NULL,
           *without = with ? figures_of(q, table, repaired, err) : NULL;
    if (!without)
        return NULL;
    const char *figure = figures_differ(with, without, 1e-4);
    return keep(q, json_pack("{s:s?, s:O?, s:O?, s:s}", "figure", figure, "with", json_object_get(with, figure),
                             "without", json_object_get(without, figure), "sql", repaired));
}

static bool judge_without_key(tracing *t, const json_t *model, json_t *entry, dw_error *err)
{
    json_t *comparison = compare_with_repair(t->q, entry, err);
    if (!comparison)
        return false;
    if (!dw_json_get(comparison, "figure")) {
        dw_json_add(dw_json_get(t->out, "withstanding"), dw_json_str(model, "name"));
        return true;
    }
    const char *sql = dw_arena_format(t->q->arena, "%s", dw_json_str(comparison, "sql"));
    json_object_del(comparison, "sql");
    add_evidence(dw_json_get(t->out, "evidence"), sql, comparison,
                 "%s counts the re-read rows: its %s is %s, and %s by this query, which leaves them out",
                 dw_json_str(model, "name"), dw_json_str(comparison, "figure"), FIGURE(comparison, "with"),
                 FIGURE(comparison, "without"));
    return json_array_append(dw_json_get(t->out, "damaged"), entry) == 0;
}

static bool judge_by_key(tracing *t, const json_t *model, json_t *entry, bool holds_updates, dw_error *err)
{
    probe p;
    if (!count_repeats(t->q, model, dw_json_get(entry, "key"), &p, err))
        return false;
    const char *name = dw_json_str(model, "name"),
               *key = dw_arena_text(t->q->arena, dw_json_join(dw_json_get(entry, "key"), ", "));
    int64_t repeats = dw_json_int(p.result, "repeats");
    if (repeats && (holds_updates || repeats > 2 * dw_json_int(t->counts, "rereads")))
        return dw_fail(err, DW_E_UNSUPPORTED, "it repeats %s for other reasons too", key);
    add_evidence(dw_json_get(t->out, "evidence"), p.sql, p.result, "%s %s %s rows for %s values of %s", name,
                 p.of_next_build ? "is right for now, but its next build gives" : "holds",
                 FIGURE(p.result, "row_count"), FIGURE(p.result, "key_count"), key);
    dw_json_set_int(entry, "keyCount", dw_json_int(p.result, "key_count"));
    if (repeats)
        json_array_append(dw_json_get(t->out, "damaged"), entry);
    else
        dw_json_add(dw_json_get(t->out, "withstanding"), name);
    return true;
}

static bool follow(tracing *t, const json_t *log, dw_error *err);

static bool judge_reader(tracing *t, const json_t *log, const json_t *model, dw_error *err)
{
    const json_t *lineage = dw_json_get(model, "lineage");
    if (!dw_json_has(dw_json_get(lineage, "inputs"), dw_json_str(log, "asset")))
        return dw_fail(err, DW_E_UNSUPPORTED, "%s",
                       dw_json_str_or(lineage, "unresolved", "its SQL does not name the table"));
    const json_t *carried = change_log_through(t->q, log, model);
    bool holds_updates = dw_json_int(t->counts, "updates") && change_log_keeps_updates(log, model);
    /* A model that keeps every event with its op is a log itself, and its readers are the ones to ask. */
    if (holds_updates && dw_json_get(carried, "key") && dw_json_get(carried, "op"))
        return follow(t, carried, err);
    json_t *entry = keep(t->q, json_pack("{s:s, s:O*, s:O}", "asset", dw_json_str(model, "id"), "key",
                                         dw_json_get(carried, "key"), "input", log));
    return dw_json_get(entry, "key") ? judge_by_key(t, model, entry, holds_updates, err)
                                     : judge_without_key(t, model, entry, err);
}

static bool follow(tracing *t, const json_t *log, dw_error *err)
{
    const json_t *asset = inquiry_asset(t->q, dw_json_str(log, "asset"), err);
    dw_json_add(dw_json_get(t->out, "logs"), dw_json_str(log, "asset"));
    dw_json_each(child, dw_json_get(asset, "children")) {
        const json_t *reader = inquiry_asset(t->q, json_string_value(child), err);
        bool seen = dw_json_has(dw_json_get(t->out, "logs"), json_string_value(child)) ||
                    dw_json_find(dw_json_get(t->out, "damaged"), "asset", json_string_value(child));
        if (reader && (seen || judge_reader(t, log, reader, err)))
            continue;
        if (!reader || is_transient(err))
            return false;
        json_array_append_new(dw_json_get(t->out, "untraced"),
                              dw_json_format("Whether the re-read rows harm %s is not known: %s.",
                                             dw_json_str(reader, "name"), err->message));
    }
    return asset;
}

json_t *reread_trace_damage(inquiry *q, const json_t *log, const json_t *counts, dw_error *err)
{
    tracing t = { q, counts,
                  keep(q, json_pack("{s:[], s:[], s:[], s:[], s:[]}", "damaged", "logs", "withstanding", "untraced",
                                    "evidence")) };
    return follow(&t, log, err) ? t.out : NULL;
}

bool reread_verify_model(inquiry *q, const json_t *damaged, json_t *checks, dw_error *err)
{
    const json_t *model = inquiry_asset(q, dw_json_str(damaged, "asset"), err);
    if (!model)
        return false;
    const char *name = dw_json_str(model, "name");
    if (!dw_json_get(damaged, "key")) {
        const json_t *comparison = compare_with_repair(q, damaged, err);
        bool counts_them = dw_json_get(comparison, "figure");
        add_check(checks, "re-read rows do not count", model, !counts_them, "%s %s the re-read rows", name,
                  counts_them ? "still counts" : "leaves out");
        return comparison;
    }
    probe p;
    if (!count_repeats(q, model, dw_json_get(damaged, "key"), &p, err))
        return false;
    add_check(checks, "one row per key", model, dw_json_int(p.result, "row_count") && !dw_json_int(p.result, "repeats"),
              "%s %s %s rows for %s keys", name, p.of_next_build ? "would be rebuilt with" : "holds",
              FIGURE(p.result, "row_count"), FIGURE(p.result, "key_count"));
    add_check(checks, "no key is lost", model,
              dw_json_num(p.result, "key_count") >= KEYS_THAT_MUST_REMAIN * dw_json_num(damaged, "keyCount"),
              "%s has %s keys, and had %s during the incident", name, FIGURE(p.result, "key_count"),
              FIGURE(damaged, "keyCount"));
    return true;
}
