/* Each repaired model becomes a CTE, and so does each model between it and a table with a symptom, reading the CTEs
 * in place of the stored tables. Only aggregates of them are ever selected. */
#include "agents/dw-incidents/figures.h"
#include "agents/dw-incidents/fix/model_sql.h"
#include "agents/dw-incidents/fix/repair.h"

enum { MOST_MODELS = 100 };

typedef struct stage {
    inquiry *q;
    const json_t *symptoms;
    dw_buf ctes;
    json_t *staged;  /* the models so far, in order; the nth is the CTE dw_rehearsed_n */
    json_t *instead; /* a query for each that has a symptom, by id */
    json_t *models, *checks;
} stage;

static const char *cte_name(inquiry *q, size_t number)
{
    return dw_arena_format(q->arena, "dw_rehearsed_%zu", number);
}

/* Returns a query for the model as it would be rebuilt. */
static const char *put_on_stage(stage *s, const json_t *model, const char *sql, dw_error *err)
{
    size_t number = json_array_size(s->staged);
    if (number == MOST_MODELS)
        return dw_fail(err, DW_E_LIMIT, "more than %d models lie between the fix and the symptoms", MOST_MODELS);
    for (size_t i = 0; sql && i < number; i++)
        sql = read_instead(s->q, sql, json_array_get(s->staged, i), cte_name(s->q, i), err);
    if (!sql)
        return NULL;
    dw_buf_printf(&s->ctes, "%s %s as (\n%s\n)", number ? "," : "with", cte_name(s->q, number), sql);
    json_array_append(s->staged, (json_t *)model);
    return dw_arena_format(s->q->arena, "%s\nselect * from %s", s->ctes.data, cte_name(s->q, number));
}

/* The repair only takes rows away, so as many keys as before are the same keys. */
static bool check_keys(stage *s, const repair *r, const json_t *table, const char *query, dw_error *err)
{
    const json_t *before = key_count(s->q, table, r->original, r->key, err),
                 *after = before ? key_count(s->q, table, query, r->key, err) : NULL;
    if (!after)
        return false;
    const char *name = dw_json_str(r->model, "name"), *key = dw_arena_text(s->q->arena, dw_json_join(r->key, ", "));
    add_check(s->checks, "one row per key", r->model,
              dw_json_int(after, "repeats") == 0 && dw_json_int(after, "null_keys") == 0,
              "%s has %s repeated and %s null values of %s", name, FIGURE(after, "repeats"), FIGURE(after, "null_keys"),
              key);
    /* Rows may land between the two queries, so more is fine. */
    add_check(s->checks, "no key is lost", r->model,
              dw_json_int(after, "key_count") >= dw_json_int(before, "key_count"),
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

static bool measure(stage *s, const json_t *model, const repair *r, const char *query, dw_error *err)
{
    const char *name = dw_json_str(model, "name");
    dw_watch_progress(&s->q->call->watch, "rehearsing %s", name);
    const json_t *table = inquiry_table(s->q, model, err);
    json_t *before = table ? figures_of(s->q, table, NULL, err) : NULL,
           *after = before ? figures_of(s->q, table, query, err) : NULL;
    if (!after)
        return false;
    json_array_append_new(s->models,
                          json_pack("{s:s, s:s, s:o, s:o}", "asset", dw_json_str(model, "id"), "name", name, "before",
                                    without_zeros(before, after), "after", without_zeros(after, before)));
    if (dw_json_int(after, "rows") == 0)
        add_check(s->checks, "not empty", model, false, "%s would be empty", name);
    if (r && !r->key)
        add_check(s->checks, "the numbers change", model, figures_differ(before, after, 1e-9),
                  "%s no longer counts what its input repeats", name);
    return !r || !r->key || check_keys(s, r, table, query, err);
}

static bool has_symptom(const stage *s, const json_t *asset)
{
    return dw_json_find(s->symptoms, "asset", dw_json_str(asset, "id"));
}

/* The ids of those that have a symptom, or feed one that has. */
static json_t *leading_to_symptoms(stage *s, const json_t *downstream)
{
    json_t *ids = keep(s->q, json_array());
    for (size_t i = json_array_size(downstream); i-- > 0;) {
        const json_t *asset = json_array_get(downstream, i);
        bool leads = has_symptom(s, asset);
        dw_json_each(child, dw_json_get(asset, "children"))
            leads |= dw_json_has(ids, json_string_value(child));
        if (leads)
            dw_json_add(ids, dw_json_str(asset, "id"));
    }
    return ids;
}

static bool play_model(stage *s, const char *id, const repair *r, dw_error *err)
{
    const json_t *model = inquiry_asset(s->q, id, err);
    const char *query = model ? put_on_stage(s, model, r ? r->repaired : model_sql(s->q, model, err), err) : NULL;
    if (!query)
        return false;
    if (has_symptom(s, model))
        dw_json_set_str(s->instead, id, query);
    return (!r && !has_symptom(s, model)) || measure(s, model, r, query, err);
}

static bool play(stage *s, const repair *repairs, size_t count, const json_t *downstream, dw_error *err)
{
    const json_t *leading = leading_to_symptoms(s, downstream);
    dw_json_each(asset, downstream) {
        const char *id = dw_json_str(asset, "id");
        const repair *own = NULL;
        for (const repair *r = repairs; r < repairs + count; r++)
            own = dw_json_is(r->model, "id", id) ? r : own;
        if ((own || dw_json_has(leading, id)) && !play_model(s, id, own, err))
            return false;
    }

    /* The monitors that raised the alarm have the last word. */
    json_t *rehearsed = json_array();
    dw_json_each(symptom, s->symptoms)
        if (dw_json_get(symptom, "series") && dw_json_get(s->instead, dw_json_str(symptom, "asset")))
            json_array_append(rehearsed, symptom);
    const json_t *rechecked = dw_call_agent(
        s->q->call, "dw-quality", "recheck_symptoms",
        json_pack("{s:o, s:I, s:O}", "symptoms", rehearsed, "at", (json_int_t)s->q->at, "instead", s->instead), err);
    json_array_extend(s->checks, dw_json_get(rechecked, "checks"));
    return rechecked;
}

json_t *rehearse(inquiry *q, const repair *repairs, size_t count, const json_t *finding, dw_error *err)
{
    stage s = { q,
                dw_json_get(finding, "symptoms"),
                .staged = keep(q, json_array()),
                .instead = keep(q, json_object()),
                .models = keep(q, json_array()),
                .checks = keep(q, json_array()) };
    const json_t *downstream = inquiry_downstream(q, dw_json_get(dw_json_get(finding, "facts"), "damaged"), err);
    bool played = downstream && play(&s, repairs, count, downstream, err);
    dw_buf_cleanup(&s.ctes);
    if (!played)
        return dw_wrap(err, "the diff could not be rehearsed");
    return keep(q,
                json_pack("{s:b, s:O, s:O}", "passed", all_passed(s.checks), "models", s.models, "checks", s.checks));
}
