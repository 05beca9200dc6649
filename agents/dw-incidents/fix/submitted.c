#include "agents/dw-incidents/fix/submitted.h"

#include "agents/dw-incidents/fix/model_sql.h"
#include "agents/dw-incidents/fix/project_file.h"
#include "agents/dw-incidents/trail/columns.h"
#include "libdw/dbt/ephemerals.h"
#include "libdw/dbt/template.h"
#include "libdw/diff/diff.h"

enum { MOST_FILES = 20 };

typedef struct editing {
    inquiry *q;
    const json_t *model;
    const char *declared; /* the lines that the diff changes in YAML files */
} editing;

/* A source that the diff itself declares is in the schema of the others of its name. */
static const json_t *new_source(const editing *e, const dw_reference *reference, dw_error *err)
{
    const json_t *siblings =
        strstr(e->declared, reference->name)
            ? inquiry_select(e->q, dw_arena_format(e->q->arena, "source:%s", reference->scope), err)
            : dw_fail(err, DW_E_INVALID, "the source %s.%s is not declared", reference->scope, reference->name);
    if (!siblings || !inquiry_warehouse(e->q, err))
        return NULL;
    return keep(e->q, dw_warehouse_table(e->q->warehouse, dw_json_str(json_array_get(siblings, 0), "schema"),
                                         reference->name, err));
}

static bool resolve(void *ctx, const dw_reference *reference, dw_resolved *resolved, dw_error *err)
{
    const editing *e = ctx;
    inquiry *q = e->q;
    bool is_source = reference->kind == DW_SOURCE;
    const json_t *asset =
        reference->kind == DW_THIS
            ? e->model
            : inquiry_asset(q,
                            is_source ? dw_arena_format(q->arena, "%s.%s", reference->scope, reference->name)
                                      : reference->name,
                            err);
    if (!asset && (!is_source || err->code != DW_E_NOT_FOUND))
        return false;
    /* dbt would not compile a reference to a table that only the warehouse knows, nor a cycle. */
    if (!is_source && (dw_json_is(asset, "type", "table") || dw_json_is(asset, "type", "source")))
        return dw_fail(err, DW_E_INVALID, "ref('%s') names no model", reference->name);
    json_t *itself = keep(q, json_pack("[{s:O}]", "asset", dw_json_get(e->model, "id")));
    if (reference->kind == DW_REF && dw_json_find(inquiry_downstream(q, itself, err), "id", dw_json_str(asset, "id")))
        return dw_fail(err, DW_E_INVALID, "ref('%s') would make a cycle", reference->name);
    if (dw_asset_is_ephemeral(asset)) {
        *resolved = (dw_resolved){ dw_arena_format(q->arena, DW_EPHEMERAL_PREFIX "%s", dw_json_str(asset, "table")),
                                   model_sql(q, asset, err) };
        return resolved->definition;
    }
    const json_t *table = is_source && !dw_json_is(asset, "type", "source") ? new_source(e, reference, err)
                                                                            : inquiry_table(q, asset, err);
    *resolved = (dw_resolved){ dw_json_str(table, "sql") };
    return table;
}

static const char *config_of(inquiry *q, const char *code, dw_error *err)
{
    dw_template t = { code, "" };
    if (!dw_template_split(&t, q->arena, err))
        return NULL;
    dw_auto(dw_buf) tags = { 0 };
    for (const dw_piece *p = t.pieces; p < t.pieces + t.count; p++)
        if (p->kind == DW_PIECE_CONFIG)
            dw_buf_add(&tags, code + p->raw.start, p->raw.end - p->raw.start);
    return dw_arena_text(q->arena, dw_buf_take(&tags));
}

/* A hook or a header is SQL that dbt runs and a rehearsal does not, and a call in an argument may be anything. */
static bool check_inert(const char *text, const char *allowed_call, dw_error *err)
{
    dw_autofree char *rest = dw_replace(text, allowed_call, "");
    if (strcasestr(text, "hook") || strcasestr(text, "sql_header") || strcasestr(text, "grants") || strchr(rest, '('))
        return dw_fail(err, DW_E_UNSUPPORTED, "it changes settings that run SQL or Jinja of their own");
    return true;
}

/* The quoted names after `unique_key`, up to the next setting. */
static json_t *unique_key_in(inquiry *q, const char *config)
{
    const char *at = strstr(config, "unique_key");
    json_t *key = at ? keep(q, json_array()) : NULL;
    at = at ? at + strspn(at + strlen("unique_key"), " \t\r\n=:'\"") + strlen("unique_key") : NULL;
    for (bool is_list = at && *at == '['; at && *at && *at != ']';) {
        at += strspn(at, " \t\r\n[,'\"");
        size_t length = strcspn(at, "'\"]");
        dw_json_add(key, length ? dw_arena_strndup(q->arena, at, length) : NULL);
        at = is_list ? at + length : NULL;
    }
    return key;
}

static bool repair_of_edit(editing *e, const char *edited, repair *r, dw_error *err)
{
    inquiry *q = e->q;
    const char *raw = dw_json_str_or(e->model, "rawCode", ""), *was = config_of(q, raw, err),
               *is = was ? config_of(q, edited, err) : NULL;
    if (!is || (!dw_equal(was, is) && !check_inert(is, "config(", err)))
        return false;
    const char *compiled =
        dw_template_render(raw, dw_json_str_or(e->model, "compiledCode", ""), edited, resolve, e, q->arena, err);
    if (!compiled)
        return false;
    json_t *as_edited = keep(q, json_copy((json_t *)e->model));
    dw_json_set_str(as_edited, "rawCode", edited);
    dw_json_set_str(as_edited, "compiledCode", compiled);
    const json_t *merged_on = unique_key_in(q, is);
    bool merges_anew = json_array_size(merged_on) && !json_equal(merged_on, unique_key_in(q, was));
    *r = (repair){ e->model, .code = edited, .repaired = model_sql(q, as_edited, err),
                   .key = merges_anew ? merged_on : declared_key(q, e->model), .adds_unique_key = merges_anew };
    return r->repaired && repair_rewrite(q, r, err);
}

static const json_t *model_at(inquiry *q, const char *path, dw_error *err)
{
    const json_t *found =
        dw_call_agent(q->call, "dw-context-catalog", "assets_of_paths", json_pack("{s:[s]}", "paths", path), err);
    dw_json_each(id, dw_json_get(dw_json_get(found, "assets"), path)) {
        const json_t *model = inquiry_asset(q, json_string_value(id), err);
        if (!model || (dw_json_bool(model, "owned") && dw_json_is(model, "path", path)))
            return model;
    }
    return found ? dw_fail(err, DW_E_UNSUPPORTED, "it changes %s, which is no model of the project's own", path) : NULL;
}

static bool is_yaml(const dw_diff_file *file)
{
    return dw_ends_with(dw_diff_path(file), ".yml") || dw_ends_with(dw_diff_path(file), ".yaml");
}

/* Returns the file as the diff leaves it. */
static const char *apply(inquiry *q, const dw_diff_file *file, dw_error *err)
{
    const char *path = dw_diff_path(file);
    if (path[0] == '/' || strstr(path, "../"))
        return dw_fail(err, DW_E_INVALID, "%s lies outside the project", path);
    const char *text = file->paths[DW_BEFORE] ? project_file(q, file->paths[DW_BEFORE], err) : "";
    const char *edited = text ? dw_diff_apply(q->arena, file, text, DW_BEFORE, err) : NULL;
    return edited ? edited
                  : dw_fail(err, DW_E_INVALID, "the diff does not apply to %s, from the dbt project's folder: %s", path,
                            err->message);
}

/* Of YAML, only declarations and tests: the project's own file holds variables and hooks for every model. */
static bool read_declarations(const dw_diff_file *file, dw_buf *declared, dw_error *err)
{
    if (!strchr(dw_diff_path(file), '/'))
        return dw_fail(err, DW_E_UNSUPPORTED, "it changes %s, which can change any model", dw_diff_path(file));
    for (const dw_hunk *hunk = file->first; hunk; hunk = dw_hunk_next(hunk))
        dw_buf_puts(declared, hunk->changed);
    const char *text = dw_buf_str(declared);
    if (strchr(text, '{') || strstr(text, "identifier") || strstr(text, "schema") || strstr(text, "database"))
        return dw_fail(err, DW_E_UNSUPPORTED, "its change to %s has Jinja in it, or moves a table", dw_diff_path(file));
    return check_inert(text, "(", err);
}

repair *submitted_repairs(inquiry *q, const char *diff, dw_error *err)
{
    const dw_diff *parsed = dw_diff_parse(q->arena, diff, err);
    if (!parsed)
        return NULL;
    if (!parsed->count || parsed->count > MOST_FILES)
        return dw_fail(err, DW_E_LIMIT, "the diff must change from 1 to %d files", MOST_FILES);
    const char *edited[MOST_FILES];
    size_t count = 0, models = 0;
    for (const dw_diff_file *file = parsed->files; file; file = file->next)
        if (!(edited[count++] = apply(q, file, err)))
            return NULL;
    dw_auto(dw_buf) declared = { 0 };
    for (const dw_diff_file *file = parsed->files; file; file = file->next) {
        if (!dw_equal(file->paths[DW_BEFORE], file->paths[DW_AFTER]) && (file->paths[DW_BEFORE] || !is_yaml(file)))
            return dw_fail(err, DW_E_UNSUPPORTED, "it adds, moves or deletes %s", dw_diff_path(file));
        if (is_yaml(file) && !read_declarations(file, &declared, err))
            return NULL;
    }
    repair *repairs = dw_arena_alloc(q->arena, count + 1, sizeof *repairs);
    count = 0;
    for (const dw_diff_file *file = parsed->files; file; file = file->next, count++) {
        if (is_yaml(file))
            continue;
        editing e = { q, model_at(q, dw_diff_path(file), err), dw_buf_str(&declared) };
        if (!e.model || !model_file(q, e.model, err) || !repair_of_edit(&e, edited[count], &repairs[models++], err))
            return NULL;
    }
    return models ? repairs : dw_fail(err, DW_E_UNSUPPORTED, "it changes no model");
}
