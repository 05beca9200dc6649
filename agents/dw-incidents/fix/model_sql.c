#include "agents/dw-incidents/fix/model_sql.h"

#include <ctype.h>

#include "libdw/dbt/template.h"
#include "libdw/diff/patch.h"

/* Those that PostgreSQL or SQLite reserve, and that people still give to columns. */
static const char reserved[] =
    " all and any array as asc both case cast check collate column commit constraint create cross default delete desc "
    "distinct do drop else end except false fetch for foreign from full grant group having in index inner insert "
    "intersect into is join leading left like limit not null offset on only or order outer primary references "
    "returning right select set some table then to trailing transaction true union unique update user using values "
    "when where window with ";

const char *name_in_sql(inquiry *q, const char *name)
{
    bool plain =
        *name && !isdigit((unsigned char)*name) && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    return plain && !strstr(reserved, dw_arena_format(q->arena, " %s ", name))
               ? name
               : dw_arena_text(q->arena, dw_quote_name(name));
}

static dw_sql *parse(inquiry *q, const char *sql, dw_error *err)
{
    return inquiry_warehouse(q, err) ? dw_sql_parse(sql, dw_warehouse_dialect(q->warehouse), err) : NULL;
}

const dw_sql_relation *readings_of(inquiry *q, const char *sql, const json_t *asset, dw_error *err)
{
    dw_auto(dw_sql) *parsed = parse(q, sql, err);
    if (!parsed)
        return NULL;
    size_t count = 0, found = 0;
    const dw_sql_relation *relations = dw_sql_relations(parsed, &count);
    dw_sql_relation *readings = dw_arena_alloc(q->arena, count + 1, sizeof *readings);
    for (size_t i = 0; i < count; i++)
        if (dw_asset_is_relation(asset, &relations[i]))
            readings[found++] = (dw_sql_relation){ .name = dw_json_str(asset, "name"),
                                                   .span = relations[i].span,
                                                   .name_span = relations[i].name_span,
                                                   .has_alias = relations[i].has_alias };
    return readings;
}

const char *alias_for(inquiry *q, const dw_sql_relation *reading, const char *sql)
{
    const char *written = sql + reading->name_span.start;
    size_t length = reading->name_span.end - reading->name_span.start;
    if (reading->has_alias)
        return "";
    if (*written == '"' && !memchr(written + 1, '"', length - 2))
        return dw_arena_format(q->arena, " as %s", name_in_sql(q, dw_arena_strndup(q->arena, written + 1, length - 2)));
    return dw_arena_format(q->arena, " as %.*s", (int)length, written);
}

const char *read_instead(inquiry *q, const char *sql, const json_t *asset, const char *instead, dw_error *err)
{
    const dw_sql_relation *readings = readings_of(q, sql, asset, err);
    if (!readings)
        return NULL;
    size_t count = 0;
    while (readings[count].name)
        count++;
    dw_edit *edits = dw_arena_alloc(q->arena, count, sizeof *edits);
    for (size_t i = 0; i < count; i++) {
        dw_span span = readings[i].span;
        dw_autofree char *text =
            dw_replace(instead, "{}", dw_arena_strndup(q->arena, sql + span.start, span.end - span.start));
        edits[i] = (dw_edit){ span, dw_arena_format(q->arena, "%s%s", text, alias_for(q, &readings[i], sql)) };
    }
    return dw_arena_text(q->arena, dw_patch_apply(sql, edits, count));
}

static const char *full_refresh_sql(inquiry *q, const json_t *model, dw_error *err)
{
    const char *raw = dw_json_str_or(model, "rawCode", ""), *sql = dw_json_str(model, "compiledCode");
    if (!sql)
        return dw_fail(err, DW_E_UNSUPPORTED, "the manifest has no compiled SQL for it; run `dbt compile`");
    if (strstr(raw, "is_incremental")) {
        const dw_template *t = dw_template_align(q->arena, raw, sql, err);
        if (!t || !(sql = dw_template_full_refresh(t, q->arena, err)))
            return NULL;
    }
    dw_auto(dw_sql) *parsed = parse(q, sql, err);
    const dw_sql_relation *of_itself = parsed ? readings_of(q, sql, model, err) : NULL;
    if (!of_itself)
        return NULL;
    if (of_itself->name)
        return dw_fail(err, DW_E_UNSUPPORTED,
                       "it reads itself outside an is_incremental() block; run `dbt compile --full-refresh`");
    dw_span query = dw_sql_span(parsed);
    return dw_arena_strndup(q->arena, sql + query.start, query.end - query.start);
}

const char *model_sql(inquiry *q, const json_t *model, dw_error *err)
{
    const char *sql = full_refresh_sql(q, model, err);
    return sql ? sql : dw_wrap(err, "the SQL of %s cannot be run here", dw_json_str(model, "name"));
}
