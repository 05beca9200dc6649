#include <math.h>

#include "agents/dw-context-catalog/store/store.h"
#include "libdw/base/clock.h"

#define RULES                                                                                                          \
    "select 'rule-' || r.id as ruleId, r.asset as assetId, r.column_name as columnName, r.type as ruleType, "          \
    "r.content,"                                                                                                       \
    " author, source, confidence, conditions, defined_at as definedAt, updated_at as updatedAt, deprecated"            \
    " from rules r "
/* A table keeps the rules that it had before dbt knew it. */
#define IN_FORCE "not deprecated and (?1 is null or r.asset in (?1, ?2)) "

static json_t *unpacked(json_t *rule)
{
    if (dw_json_str(rule, "conditions"))
        json_object_set_new(rule, "conditions", json_loads(dw_json_str(rule, "conditions"), 0, NULL));
    if (rule)
        json_object_set_new(rule, "deprecated", json_boolean(dw_json_int(rule, "deprecated")));
    return rule;
}

static json_t *rule_numbered(memory *m, int64_t number, dw_error *err)
{
    json_t *rule = memory_row(m, RULES "where r.id = ?", DW_VALUES(DW_INT(number)), err);
    if (!rule && err->code == DW_OK)
        return dw_fail(err, DW_E_NOT_FOUND, "there is no such rule; query_rules lists them, with their ids");
    return unpacked(rule);
}

/* Sets what `changes` has. */
static json_t *change(memory *m, int64_t number, const json_t *changes, dw_error *err)
{
    const json_t *conditions = dw_json_get(changes, "conditions");
    dw_autofree char *packed = conditions ? dw_json_dump(conditions, 0) : NULL;
    double confidence = dw_json_get(changes, "confidence") ? dw_json_num(changes, "confidence") : NAN;
    double deprecated = dw_json_get(changes, "deprecated") ? (double)dw_json_bool(changes, "deprecated") : NAN;
    memory_revise();
    bool ok = dw_store_run(m,
                           "update rules set content = coalesce(?2, content), author = coalesce(?3, author),"
                           " source = coalesce(?4, source), confidence = coalesce(?5, confidence),"
                           " conditions = coalesce(?6, conditions), deprecated = coalesce(?7, deprecated),"
                           " updated_at = ?8 where id = ?1",
                           DW_VALUES(DW_INT(number), DW_TEXT(dw_json_str(changes, "content")),
                                     DW_TEXT(dw_json_str(changes, "author")), DW_TEXT(dw_json_str(changes, "source")),
                                     DW_REAL(confidence), DW_TEXT(packed), DW_REAL(deprecated), DW_INT(dw_now())),
                           err) &&
              dw_store_run(m,
                           "replace into rule_words (rowid, asset, column_name, type, content)"
                           " select id, asset, column_name, type, content from rules where id = ?",
                           DW_VALUES(DW_INT(number)), err);
    return ok ? rule_numbered(m, number, err) : NULL;
}

static json_t *define(memory *m, const char *asset, const json_t *rule, dw_error *err)
{
    const dw_value *values =
        DW_VALUES(DW_TEXT(asset), DW_TEXT(dw_json_str(rule, "columnName")), DW_TEXT(dw_json_str(rule, "ruleType")),
                  DW_TEXT(dw_json_str(rule, "content")), DW_INT(dw_now()), DW_INT(MOST_RULES));
    json_auto_t *row = memory_row(
        m,
        "select id from rules where asset = ?1 and column_name is ?2 and type = ?3 and content = ?4 and not deprecated",
        values, err);
    if (!row && err->code == DW_OK)
        row = memory_row(m,
                         "insert into rules (asset, column_name, type, content, defined_at, updated_at)"
                         " select ?1, ?2, ?3, ?4, ?5, ?5 where (select count(*) from rules where not deprecated) < ?6"
                         " returning id",
                         values, err);
    if (!row && err->code == DW_OK)
        return dw_fail(err, DW_E_LIMIT, "%s rules are in force already; deprecate some with update_business_rule",
                       dw_figure(MOST_RULES).text);
    return row ? change(m, dw_json_int(row, "id"), rule, err) : NULL;
}

json_t *rule_define(memory *m, const char *asset, const json_t *rule, dw_error *err)
{
    if (!dw_store_begin(m, err))
        return NULL;
    json_auto_t *defined = define(m, asset, rule, err);
    return dw_store_end(m, defined, err) ? dw_take(defined) : NULL;
}

json_t *rule_update(memory *m, const char *id, const json_t *changes, dw_error *err)
{
    if (!dw_store_begin(m, err))
        return NULL;
    json_auto_t *updated = change(m, memory_number(id, "rule-"), changes, err);
    return dw_store_end(m, updated, err) ? dw_take(updated) : NULL;
}

json_t *rules_find(memory *m, const node *n, const char *match, dw_error *err)
{
    dw_autofree char *table = n && n->schema && n->table ? dw_format("%s.%s", n->schema, n->table) : NULL;
    json_t *rules = dw_store_rows(
        m,
        match ? RULES "join rule_words on rule_words.rowid = r.id where rule_words match ?4 and " IN_FORCE
                      "order by rank limit ?3"
              : RULES "where " IN_FORCE "order by r.id desc limit ?3",
        DW_VALUES(DW_TEXT(n ? n->id : NULL), DW_TEXT(table), DW_INT(MOST_RULES_LISTED + 1), DW_TEXT(match)), err);
    dw_json_each(rule, rules)
        unpacked(rule);
    return rules;
}

json_t *rules_by_asset(memory *m, dw_error *err)
{
    return dw_store_rows(
        m, "select asset, group_concat(content, ' ') as text from rules where not deprecated group by 1", NULL, err);
}
