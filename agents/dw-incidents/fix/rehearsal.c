/* The numbers before and after a diff, and the checks that it must pass. Only aggregates are ever selected. */
#include "agents/dw-incidents/figures.h"
#include "agents/dw-incidents/fix/repair.h"

/* The repair only takes rows away, so as many keys as before are the same keys. */
static bool check_keys(inquiry *q, const repair *r, const json_t *table, json_t *checks, dw_error *err)
{
    const json_t *before = key_count(q, table, r->original, r->key, err),
                 *after = before ? key_count(q, table, r->repaired, r->key, err) : NULL;
    if (!after)
        return false;
    const char *name = dw_json_str(r->model, "name"), *key = dw_arena_text(q->arena, dw_json_join(r->key, ", "));
    if (r->adds_unique_key)
        add_check(checks, "one row per key", r->model,
                  dw_json_int(after, "repeats") == 0 && dw_json_int(after, "null_keys") == 0,
                  "%s has %s repeated and %s null values of %s", name, FIGURE(after, "repeats"),
                  FIGURE(after, "null_keys"), key);
    /* Rows may land between the two queries, so more is fine. */
    add_check(checks, "no key is lost", r->model, dw_json_int(after, "key_count") >= dw_json_int(before, "key_count"),
              "%s has %s keys with the diff, and %s without it", name, FIGURE(after, "key_count"),
              FIGURE(before, "key_count"));
    return true;
}

/* SQLite cannot say which untyped columns hold numbers; the others sum to zero, and are not worth showing. */
static json_t *without_zeros(json_t *figures, const json_t *other)
{
    json_t *kept = json_object(), *value = NULL;
    const char *name = NULL;
    json_object_foreach(figures, name, value)
        if (json_number_value(value) != 0 || dw_json_num(other, name) != 0)
            json_object_set(kept, name, value);
    return kept;
}

static bool measure(inquiry *q, const char *id, const repair *r, const char *query, json_t *rehearsal, dw_error *err)
{
    const json_t *model = recall(q, "asset", id), *table = inquiry_table(q, model, err);
    const char *name = dw_json_str(model, "name");
    json_t *checks = dw_json_get(rehearsal, "checks");
    dw_watch_progress(&q->call->watch, "rehearsing %s", name);
    json_t *before = table ? figures_of(q, table, NULL, err) : NULL,
           *after = before ? figures_of(q, table, query, err) : NULL;
    if (!after)
        return false;
    json_array_append_new(dw_json_get(rehearsal, "models"),
                          DW_JSON({ "asset", dw_json_text(id) }, { "name", dw_json_text(name) },
                                  { "before", without_zeros(before, after) },
                                  { "after", without_zeros(after, before) }));
    if (dw_json_int(after, "rows") == 0 || (r && !r->key))
        add_check(checks, "not empty", model, dw_json_int(after, "rows"), "%s has %s rows with the diff", name,
                  FIGURE(after, "rows"));
    return !r || !r->key || check_keys(q, r, table, checks, err);
}

static bool play(inquiry *q, const repair *repairs, const json_t *finding, json_t *rehearsal, dw_error *err)
{
    json_t *queries = stage_repairs(q, repairs, finding, err), *query = NULL;
    const char *id = NULL;
    json_object_foreach(queries, id, query)
        if (!measure(q, id, repair_of(repairs, id), json_string_value(query), rehearsal, err))
            return false;
    /* The monitors that raised the alarm have the last word. */
    json_t *rechecked = queries ? stage_recheck(q, queries, dw_json_get(finding, "symptoms"), err) : NULL;
    return json_array_extend(dw_json_get(rehearsal, "checks"), rechecked) == 0;
}

json_t *rehearse(inquiry *q, const repair *repairs, const json_t *finding, dw_error *err)
{
    json_t *rehearsal = keep(q, json_pack("{s:b, s:[], s:[]}", "passed", false, "models", "checks"));
    if (!play(q, repairs, finding, rehearsal, err))
        return dw_wrap(err, "the diff could not be rehearsed");
    json_object_set_new(rehearsal, "passed", json_boolean(all_passed(dw_json_get(rehearsal, "checks"))));
    return rehearsal;
}
