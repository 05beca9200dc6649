#include "agents/dw-incidents/fix/project_file.h"

#include "libdw/base/file.h"
#include "libdw/diff/patch.h"

const char *project_file(inquiry *q, const char *relative, dw_error *err)
{
    if (relative[0] == '/' || strstr(relative, "../") || strpbrk(relative, "\n\t\""))
        return dw_fail(err, DW_E_INVALID, "its file lies outside the project");
    dw_autofree char *project =
        dw_config_path(q->call->config, dw_json_str_or(dw_config_get(q->call->config, "dbt"), "project_dir", "."), err);
    if (!project)
        return NULL;
    dw_autofree char *path = dw_path_join(project, relative);
    dw_auto(dw_buf) text = { 0 };
    if (!dw_file_read(path, DW_SQL_MAX_BYTES, &text, err))
        return dw_fail(err, DW_E_UNSUPPORTED, "%s; dbt.project_dir must be a checkout of the project", err->message);
    return dw_arena_text(q->arena, dw_buf_take(&text));
}

static bool same_but_for_space(const char *a, const char *b)
{
    for (a += dw_bom_length(a), b += dw_bom_length(b);; a++, b++) {
        a += strspn(a, " \t\r\n");
        b += strspn(b, " \t\r\n");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

const char *model_file(inquiry *q, const json_t *model, dw_error *err)
{
    const char *relative = dw_json_str_or(model, "path", "");
    if (!dw_json_bool(model, "owned"))
        return dw_fail(err, DW_E_UNSUPPORTED,
                       "it belongs to an installed package; override it in the project, or fix its input");
    const char *text = project_file(q, relative, err);
    if (text && !same_but_for_space(text, dw_json_str_or(model, "rawCode", "")))
        return dw_fail(err, DW_E_UNSUPPORTED, "%s has changed since the manifest was written; run `dbt compile`",
                       relative);
    return text;
}

/* The file is edited as text, since writing YAML out again would lose its comments and its layout. */
typedef struct line {
    const char *start, *next;
    size_t indent;
    bool is_item, is_blank;
} line;

static line line_at(const char *start)
{
    size_t indent = strspn(start, " "), length = strcspn(start, "\n");
    return (line){ start, start + length + (start[length] == '\n'), indent, dw_starts_with(start + indent, "- "),
                   strchr("#\r\n", start[indent]) != NULL };
}

/* Whether it reads `name: NAME`, as the first key of an item or as a later one. */
static bool gives_name(line l, const char *name)
{
    const char *at = l.start + l.indent + (l.is_item ? 2 : 0);
    at += strspn(at, " ");
    if (!dw_starts_with(at, "name:"))
        return false;
    at += strlen("name:") + strspn(at + strlen("name:"), " \"'");
    return dw_starts_with(at, name) && strchr(" \"'\r\n", at[strlen(name)]);
}

/* The first line of the table's entry, which is in the first `tables` list after the source's name. */
static const char *find_entry(const char *text, const char *source, const char *table)
{
    const char *item = NULL;
    bool in_source = false;
    size_t list_indent = SIZE_MAX;
    for (line l = line_at(text); *l.start; l = line_at(l.next)) {
        if (l.is_blank)
            continue;
        if (list_indent == SIZE_MAX) {
            in_source = in_source || gives_name(l, source);
            if (in_source && dw_starts_with(l.start + l.indent, "tables:"))
                list_indent = 0, item = NULL;
            continue;
        }
        list_indent = item ? list_indent : l.indent;
        if (l.indent < list_indent || (l.indent == list_indent && !l.is_item))
            return NULL;
        item = l.indent == list_indent ? l.start : item;
        if (l.indent <= list_indent + 2 && (l.indent == list_indent || !l.is_item) && gives_name(l, table))
            return item;
    }
    return NULL;
}

bool declare_beside(inquiry *q, const json_t *source, const char *name, dw_buf *diff, dw_error *err)
{
    const char *path = dw_json_str_or(source, "path", ""), *text = project_file(q, path, err);
    if (!text)
        return dw_wrap(err, "%s cannot be declared as a source", name);
    const char *entry = find_entry(text, dw_json_str_or(source, "sourceName", ""), dw_json_str(source, "name"));
    if (!entry)
        return dw_fail(err, DW_E_UNSUPPORTED,
                       "the entry of %s was not found in %s; declare %s beside it, and run `dbt compile`",
                       dw_json_str(source, "name"), path, name);
    line first = line_at(entry);
    const char *end = first.next;
    for (line l = line_at(end); *l.start && (l.is_blank || l.indent > first.indent); l = line_at(l.next))
        end = l.is_blank ? end : l.next;
    const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
    size_t at = (size_t)(end - text);
    dw_edit edit = { { at, at },
                     dw_arena_format(q->arena, "%s%*s- name: %s%s", end[-1] == '\n' ? "" : newline, (int)first.indent,
                                     "", name, newline) };
    dw_autofree char *patched = dw_patch_apply(text, &edit, 1);
    return dw_patch_diff(diff, path, text, patched, err);
}
