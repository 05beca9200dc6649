/* A Debezium snapshot has sent rows again, with op 'r', whose keys were already in the raw table. Snapshot reads of
 * new keys are a backfill, and no fault. */
#include "agents/dw-incidents/causes/change_log.h"
#include "agents/dw-incidents/causes/reread_damage.h"

/* A key is created about once. A column that nobody declared a key must show that on enough rows. */
#define CREATED_ONCE_SHARE 0.99
enum { CREATES_TO_TRUST_A_GUESS = 100 };

static const char *reread_sql(inquiry *q, const json_t *table, const char *op, const json_t *key, dw_error *err)
{
    dw_autofree char *columns = dw_table_columns_sql(table, key, "", ", ", err);
    if (!columns)
        return NULL;
    return dw_arena_format(
        q->arena,
        "select sum(case when creates > 0 or reads = 0 then reads else reads - 1 end) as rereads,\n"
        "       sum(case when creates = 0 and reads > 0 then 1 else 0 end) as first_reads,\n"
        "       sum(creates) as creates, sum(case when creates > 0 then 1 else 0 end) as created_keys,\n"
        "       sum(updates) as updates\n"
        "from (select sum(case when %s = 'r' then 1 else 0 end) as reads,\n"
        "             sum(case when %s = 'c' then 1 else 0 end) as creates,\n"
        "             sum(case when %s = 'u' then 1 else 0 end) as updates\n"
        "      from %s as events group by %s) as by_key",
        op, op, op, dw_json_str(table, "sql"), columns);
}

static bool behaves_as_key(const json_t *counts, bool declared)
{
    double creates = dw_json_num(counts, "creates");
    return dw_json_num(counts, "created_keys") >= CREATED_ONCE_SHARE * creates &&
           (declared || creates >= CREATES_TO_TRUST_A_GUESS);
}

static const char *names_of(inquiry *q, const json_t *damaged)
{
    json_auto_t *names = json_array();
    dw_json_each(entry, damaged)
        dw_json_add(names, dw_json_str(recall(q, "asset", dw_json_str(entry, "asset")), "name"));
    return dw_arena_text(q->arena, dw_json_join(names, " and "));
}

static void explain(inquiry *q, json_t *finding, const json_t *source, const json_t *counts, const json_t *damage)
{
    const char *name = dw_json_str(source, "name"), *damaged = names_of(q, dw_json_get(damage, "damaged"));
    const char *safe = dw_arena_text(q->arena, dw_json_join(dw_json_get(damage, "withstanding"), ", "));
    bool certain = !json_array_size(dw_json_get(damage, "untraced"));
    const char *effect =
        *damaged ? dw_arena_format(q->arena, "In %s they count as new rows, so what is built on it counts them twice.",
                                   damaged)
        : !certain ? "Whether a model takes them for new rows could not be told."
        : *safe    ? dw_arena_format(q->arena, "No model is harmed: %s withstands them.", safe)
                   : "No model reads them.";
    json_object_set_new(
        dw_json_get(finding, "cause"), "summary",
        dw_json_format("A snapshot sent %s rows of %s again, with op 'r', whose keys were already there. %s",
                       FIGURE(counts, "rereads"), name, effect));
    json_object_set_new(finding, "title",
                        *damaged ? dw_json_format("A snapshot re-read %s, and %s counts the rows twice", name, damaged)
                                 : dw_json_format("A snapshot re-read %s", name));
    if (!*damaged)
        dw_json_set_str(finding, "severity", certain ? "info" : "medium");
    json_array_extend(dw_json_get(finding, "remarks"), dw_json_get(damage, "untraced"));
}

static json_t *finding_for(inquiry *q, const json_t *source, json_t *log, const char *sql, json_t *counts,
                           dw_error *err)
{
    const json_t *damage = reread_trace_damage(q, log, counts, err);
    if (!damage)
        return NULL;
    json_t *finding = finding_new(q, snapshot_reread.kind, dw_json_str(source, "id")),
           *facts = dw_json_get(finding, "facts");
    json_t *evidence = dw_json_get(dw_json_get(finding, "cause"), "evidence");
    const char *key = dw_arena_text(q->arena, dw_json_join(dw_json_get(log, "key"), ", "));
    add_evidence(evidence, sql, counts, "%s snapshot reads in %s repeat a known %s; %s bring a new one",
                 FIGURE(counts, "rereads"), dw_json_str(source, "name"), key, FIGURE(counts, "first_reads"));
    json_array_extend(evidence, dw_json_get(damage, "evidence"));
    dw_json_set_str(dw_json_get(finding, "cause"), "column", key);
    dw_json_copy_keys(facts, damage, DW_LIST("damaged", "logs"));
    json_object_set(facts, "log", log);
    json_object_set(facts, "counts", counts);
    explain(q, finding, source, counts, damage);
    return finding;
}

static json_t *try_keys(inquiry *q, const json_t *source, const json_t *table, const json_t *op, const json_t *hint,
                        json_t *ruled_out, dw_error *err)
{
    const json_t *candidates = change_log_key_candidates(q, source, table, hint, err);
    dw_json_each(candidate, candidates) {
        json_t *key = dw_json_get(candidate, "key");
        const char *sql = reread_sql(q, table, dw_json_str(op, "sql"), key, err);
        json_t *counts = sql ? inquiry_probe(q, sql, err) : NULL;
        if (!counts)
            return NULL;
        if (!behaves_as_key(counts, dw_json_bool(candidate, "declared")))
            continue;
        if (dw_json_int(counts, "rereads"))
            return finding_for(
                q, source,
                keep(q, json_pack("{s:s, s:s, s:O, s:s*}", "asset", dw_json_str(source, "id"), "op",
                                  dw_json_str(op, "name"), "key", key, "order", change_log_order(source, table))),
                sql, counts, err);
        add_evidence(ruled_out, sql, counts,
                     "Not a re-read: each snapshot read in %s brings a new %s, as in a backfill",
                     dw_json_str(source, "name"), dw_arena_text(q->arena, dw_json_join(key, ", ")));
    }
    return candidates ? json_null() : NULL;
}

static json_t *examine_source(inquiry *q, const char *id, const json_t *hint, json_t *ruled_out, dw_error *err)
{
    const json_t *source = inquiry_asset(q, id, err), *table = source ? inquiry_table(q, source, err) : NULL;
    const json_t *op = table ? change_log_op(source, table, q) : NULL;
    if (!op)
        return table ? json_null() : NULL;
    dw_watch_progress(&q->call->watch, "probing %s", dw_json_str(source, "name"));
    const char *sql = dw_arena_format(q->arena, "select count(*) as reads from %s where %s = 'r'",
                                      dw_json_str(table, "sql"), dw_json_str(op, "sql"));
    json_t *reads = inquiry_probe(q, sql, err);
    if (!reads)
        return NULL;
    if (dw_json_int(reads, "reads"))
        return try_keys(q, source, table, op, hint, ruled_out, err);
    add_evidence(ruled_out, sql, reads, "Not a re-read: %s holds no snapshot reads", dw_json_str(source, "name"));
    return json_null();
}

/* A snapshot of long ago does not explain today's burst: its rows must lie in the symptom's own buckets. */
static json_t *reads_within(inquiry *q, const json_t *log, const json_t *symptom, dw_error *err)
{
    const json_t *monitor = dw_json_get(symptom, "monitor");
    const json_t *asset = inquiry_asset(q, dw_json_str(log, "asset"), err),
                 *table = asset ? inquiry_table(q, asset, err) : NULL;
    const json_t *time = table ? dw_table_column(table, dw_json_str(monitor, "time_column"), err) : NULL;
    const json_t *op = time ? dw_table_column(table, dw_json_str(log, "op"), err) : NULL;
    dw_autofree char *seconds = op ? dw_warehouse_seconds_sql(q->warehouse, time, err) : NULL;
    if (!seconds)
        return NULL;
    dw_autofree char *sql =
        dw_format("select count(*) as rereads from %s as events where %s = 'r' and %s >= $1 and %s < $2",
                  dw_json_str(table, "sql"), dw_json_str(op, "sql"), seconds, seconds);
    int64_t until = dw_bucket_next(dw_json_int(symptom, "to"), dw_json_int(monitor, "bucket"));
    json_auto_t *bounds =
        json_pack("[I, I]", (json_int_t)(dw_json_int(symptom, "from") / DW_SECOND), (json_int_t)(until / DW_SECOND));
    return keep(q, dw_warehouse_row(q->warehouse, sql, bounds, err));
}

/* The finding if it explains the symptom, or JSON's null. Re-read rows only ever add. */
static json_t *if_it_explains(inquiry *q, json_t *finding, json_t *symptom, dw_error *err)
{
    const json_t *facts = dw_json_get(finding, "facts"), *log = dw_json_get(facts, "log");
    const char *asset = dw_json_str(symptom, "asset");
    double excess = dw_json_num(symptom, "value") - dw_json_num(symptom, "expected");
    bool rose = (excess > 0 || dw_json_is(symptom, "kind", "reported")) &&
                !dw_starts_with(dw_json_str(symptom, "metric"), "null_rate");
    const json_t *downstream = inquiry_downstream(q, finding_damaged(finding), err);
    if (!downstream)
        return NULL;
    if (dw_json_find(downstream, "id", asset))
        return rose || dw_json_is(symptom, "kind", "restated") ? finding : json_null();
    if (!rose || !dw_json_has(dw_json_get(facts, "logs"), asset))
        return json_null();

    bool timed = dw_json_is(log, "asset", asset) && dw_json_get(dw_json_get(symptom, "monitor"), "time_column") &&
                 dw_json_int(symptom, "from");
    const json_t *counts = timed ? reads_within(q, log, symptom, err) : dw_json_get(facts, "counts");
    if (!counts)
        return NULL;
    if (dw_json_num(counts, "rereads") < (dw_json_is(symptom, "metric", "row_count") ? excess / 2 : 1))
        return json_null();
    /* A log keeps its burst for good. */
    json_object_set(symptom, "tolerated", json_true());
    return finding;
}

static json_t *examine(inquiry *q, json_t *symptom, json_t *ruled_out, dw_error *err)
{
    const json_t *asset = inquiry_asset(q, dw_json_str(symptom, "asset"), err);
    if (!asset)
        return NULL;
    const json_t *upstream = dw_json_is(asset, "type", "table")
                                 ? json_null()
                                 : inquiry_select(q, dw_arena_format(q->arena, "+%s", dw_json_str(asset, "id")), err);
    dw_json_each(candidate, upstream) {
        const char *id = dw_json_str(candidate, "id");
        if (!dw_json_is(candidate, "type", "source"))
            continue;
        json_t *finding = recall(q, snapshot_reread.kind, id);
        if (!json_is_object(finding))
            finding =
                remember(q, snapshot_reread.kind, id,
                         examine_source(q, id, dw_json_get(dw_json_get(symptom, "monitor"), "key"), ruled_out, err));
        json_t *explanation = json_is_object(finding) ? if_it_explains(q, finding, symptom, err) : finding;
        if (json_is_object(explanation) || (!explanation && is_transient(err)))
            return explanation;
        /* One source that cannot be read does not end the search. */
        if (!explanation)
            add_evidence(ruled_out, NULL, json_null(), "%s could not be probed: %s", dw_json_str(candidate, "name"),
                         err->message);
        else if (json_is_object(finding))
            add_evidence(ruled_out, NULL, json_null(), "%s That does not account for this symptom.",
                         dw_json_str(dw_json_get(finding, "cause"), "summary"));
        dw_json_each(remark, dw_json_get(finding, "remarks"))
            add_evidence(ruled_out, NULL, json_null(), "%s", json_string_value(remark));
    }
    return upstream ? json_null() : NULL;
}

static bool verify(inquiry *q, const json_t *facts, json_t *checks, dw_error *err)
{
    dw_json_each(damaged, dw_json_get(facts, "damaged"))
        if (!reread_verify_model(q, damaged, checks, err))
            return false;
    if (json_array_size(dw_json_get(facts, "damaged")))
        return true;
    const json_t *log = dw_json_get(facts, "log"),
                 *damage = reread_trace_damage(q, log, dw_json_get(facts, "counts"), err);
    if (!damage)
        return false;
    const json_t *source = recall(q, "asset", dw_json_str(log, "asset"));
    size_t doubtful =
        json_array_size(dw_json_get(damage, "damaged")) + json_array_size(dw_json_get(damage, "untraced"));
    add_check(checks, "no model is harmed", source, !doubtful,
              "%zu readers of %s withstand the re-read rows, and %zu may not",
              json_array_size(dw_json_get(damage, "withstanding")), dw_json_str(source, "name"), doubtful);
    return true;
}

const cause snapshot_reread = {
    .kind = "snapshot_reread",
    .type = "quality_degradation",
    .examine = examine,
    .repair = reread_repair,
    .verify = verify,
    .fix = "Keep one row per key",
    .before_rebuild = "Let the snapshot finish first.",
    .advice = "Nothing is wrong with the connector. Please say when the snapshot is complete, and announce the next "
              "one beforehand.",
};
