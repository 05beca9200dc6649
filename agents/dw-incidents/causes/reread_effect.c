#include "agents/dw-incidents/causes/reread.h"
#include "agents/dw-incidents/figures.h"

/* A fix that honours deletes may leave a little less. */
#define SHARE_THAT_MUST_REMAIN 0.99
#define SAME_FIGURE_SHARE 1e-4

static bool merges_on_a_key(const json_t *model)
{
    return dw_json_is(model, "materialized", "incremental") && dw_json_get(model, "uniqueKey") &&
           !dw_json_is(model, "strategy", "append");
}

static bool probe(inquiry *q, const json_t *table, const char *instead, const json_t *key, repeats *out, dw_error *err)
{
    *out = (repeats){ key_count_sql(q, table, instead, key, err) };
    out->result = out->sql ? inquiry_probe(q, out->sql, err) : NULL;
    out->excess = dw_json_int(out->result, "repeats");
    return out->result;
}

bool reread_count_repeats(inquiry *q, const json_t *reader, repeats *out, dw_error *err)
{
    const json_t *key = dw_json_get(reader, "key"), *model = inquiry_asset(q, dw_json_str(reader, "asset"), err);
    const json_t *table = model ? inquiry_table(q, model, err) : NULL;
    if (!table || !probe(q, table, NULL, key, out, err))
        return false;
    if (merges_on_a_key(model) && !out->excess)
        return true;
    repair r;
    if (!reread_repair(q, reader, &r, err) || !repair_rewrite(q, &r, err)) {
        out->only_stored = true;
        return !dw_is_transient(err);
    }
    /* A table that has not been built since the snapshot looks fine, and will not stay so. */
    repeats written, repaired = { 0 };
    if (!probe(q, table, r.original, key, &written, err) ||
        (written.excess && !probe(q, table, r.repaired, key, &repaired, err)))
        return false;
    bool stored_is_wrong = out->excess > repaired.excess, sql_is_wrong = written.excess > repaired.excess;
    if (sql_is_wrong && !stored_is_wrong)
        *out = written;
    out->of_next_build = sql_is_wrong && !stored_is_wrong;
    out->only_stored = !sql_is_wrong;
    out->unavoidable = repaired.excess;
    out->excess = DW_MAX(out->excess - repaired.excess, 0);
    return true;
}

json_t *reread_compare_figures(inquiry *q, const json_t *reader, dw_error *err)
{
    repair r;
    const json_t *table =
        reread_repair(q, reader, &r, err) && repair_rewrite(q, &r, err) ? inquiry_table(q, r.model, err) : NULL;
    /* A model that merges gives one row for each key, whatever its SQL gives at a full refresh. */
    if (table && r.key && merges_on_a_key(r.model))
        return keep(q, json_object());
    json_t *with = table ? figures_of(q, table, r.original, err) : NULL;
    json_t *without = with ? figures_of(q, table, r.repaired, err) : NULL;
    if (!without)
        return NULL;
    const char *figure = figures_differ(with, without, SAME_FIGURE_SHARE);
    return keep(q, json_pack("{s:s?, s:O?, s:O?, s:s, s:I}", "figure", figure, "with", json_object_get(with, figure),
                             "without", json_object_get(without, figure), "sql", figures_sql(q, table, r.repaired),
                             "extraRows", (json_int_t)dw_json_int(with, "rows") - dw_json_int(without, "rows")));
}

static bool verify_by_figures(inquiry *q, const json_t *model, const json_t *damaged, json_t *checks, dw_error *err)
{
    const json_t *comparison = reread_compare_figures(q, damaged, err);
    const json_t *stored = comparison ? figures_of(q, inquiry_table(q, model, err), NULL, err) : NULL;
    if (!stored)
        return false;
    const char *name = dw_json_str(model, "name");
    bool counts_them = dw_json_get(comparison, "figure") && !merges_on_a_key(model);
    add_check(checks, "re-read rows do not count", model, !counts_them, "%s %s the re-read rows", name,
              counts_them ? "still counts" : "does not count");
    add_check(checks, "no row is lost", model,
              dw_json_num(stored, "rows") >= SHARE_THAT_MUST_REMAIN * dw_json_num(damaged, "rowsAtLeast"),
              "%s has %s rows, and had %s without the re-read", name, FIGURE(stored, "rows"),
              FIGURE(damaged, "rowsAtLeast"));
    return true;
}

bool reread_verify_model(inquiry *q, const json_t *damaged, json_t *checks, dw_error *err)
{
    const json_t *model = inquiry_asset(q, dw_json_str(damaged, "asset"), err);
    if (!model || !dw_json_get(damaged, "key"))
        return model && verify_by_figures(q, model, damaged, checks, err);
    repeats found;
    if (!reread_count_repeats(q, damaged, &found, err))
        return false;
    const char *name = dw_json_str(model, "name");
    add_check(checks, "no re-read row counts", model, dw_json_int(found.result, "row_count") && !found.excess,
              "%s %s %s rows for %s keys%s", name, found.of_next_build ? "would be rebuilt with" : "holds",
              FIGURE(found.result, "row_count"), FIGURE(found.result, "key_count"),
              found.unavoidable && !found.excess ? ", as it would without the snapshot" : "");
    add_check(checks, "no key is lost", model,
              dw_json_num(found.result, "key_count") >= SHARE_THAT_MUST_REMAIN * dw_json_num(damaged, "keyCount"),
              "%s has %s keys, and had %s during the incident", name, FIGURE(found.result, "key_count"),
              FIGURE(damaged, "keyCount"));
    return true;
}
