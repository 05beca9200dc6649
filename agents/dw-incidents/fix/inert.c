#include "agents/dw-incidents/fix/inert.h"

#include <ctype.h>
#include <fnmatch.h>

#include "libdw/dbt/template.h"

#define IN_A_LITERAL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+'\"[],"

/* What a model's code is made of, each without its blanks. */
typedef struct parts {
    dw_names tags;     /* those that may do anything, in order */
    dw_names settings; /* key=value */
    dw_buf incremental;
} parts;

static void parts_cleanup(parts *p)
{
    dw_buf_cleanup(&p->incremental);
}

static char *without_blanks(dw_arena *arena, const char *text, size_t length)
{
    char *squeezed = dw_arena_alloc(arena, length + 1, 1), *end = squeezed;
    for (size_t i = 0; i < length; i++)
        if (!isspace((unsigned char)text[i]))
            *end++ = text[i];
    return squeezed;
}

static bool is_like_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

/* Splits at the commas outside any bracket or string. Whatever follows the call counts as a setting too. */
static void add_settings(dw_arena *arena, const char *inside, dw_names *settings)
{
    int depth = 0;
    const char *quote = NULL;
    for (const char *start = inside, *at = inside;; at++) {
        if (!*at || (!quote && depth == 0 && strchr(",)", *at))) {
            if (at > start)
                DW_PUSH(arena, *settings, dw_arena_strndup(arena, start, (size_t)(at - start)));
            if (!*at)
                return;
            start = at + 1;
        } else if (quote) {
            quote = *quote == *at ? NULL : quote;
        } else if (strchr("'\"", *at)) {
            quote = at;
        } else {
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        }
    }
}

/* A tag's content, without its braces, their dashes and any blank. */
static const char *content_of(dw_arena *arena, const char *code, dw_span span)
{
    char *tag = without_blanks(arena, code + span.start, span.end - span.start);
    size_t end = strlen(tag) < 4 ? 0 : strlen(tag) - 2;
    tag[end - (end > 3 && tag[end - 1] == '-')] = '\0';
    return end ? tag + 2 + (tag[2] == '-') : tag;
}

static bool take_apart(dw_arena *arena, const char *code, parts *out, dw_error *err)
{
    dw_template t = { code, "" };
    if (!dw_template_split(&t, arena, err))
        return false;
    size_t depth = 0, incremental_from = 0;
    for (const dw_piece *p = t.pieces; p < t.pieces + t.count; p++) {
        const char *text = code + p->raw.start;
        size_t length = p->raw.end - p->raw.start;
        const char *content = p->kind == DW_PIECE_TEXT ? "" : content_of(arena, code, p->raw);
        bool on_increment =
            p->kind == DW_PIECE_IF && is_like_any(content, DW_LIST("ifis_incremental()", "ifnotis_incremental()"));
        depth += p->kind == DW_PIECE_IF;
        incremental_from = !incremental_from && on_increment ? depth : incremental_from;
        if (incremental_from)
            dw_buf_puts(&out->incremental, without_blanks(arena, text, length));
        if (p->kind == DW_PIECE_ENDIF && depth-- == incremental_from)
            incremental_from = 0;

        bool is_comment = dw_starts_with(text, "{#") && strstr(text, "#}") + 2 >= text + length;
        if (p->kind == DW_PIECE_CONFIG && dw_starts_with(content, "config("))
            add_settings(arena, content + strlen("config("), &out->settings);
        else if (length && p->kind != DW_PIECE_TEXT && p->kind != DW_PIECE_ELSE && p->kind != DW_PIECE_ENDIF &&
                 !on_increment && !is_comment && dw_template_reference(&t, p, arena).kind == DW_NO_REFERENCE)
            DW_PUSH(arena, out->tags, dw_arena_strndup(arena, text, length));
    }
    return true;
}

static bool has_exactly(const dw_names *names, const char *text)
{
    dw_each_of(name, *names)
        if (dw_equal(name, text))
            return true;
    return false;
}

/* The settings of `one` that `other` lacks. */
static bool check_settings(const parts *one, const parts *other, dw_error *err)
{
    dw_each_of(setting, one->settings) {
        const char *value = strchr(setting, '=');
        if (has_exactly(&other->settings, setting))
            continue;
        if (!is_like_any(setting, DW_LIST("materialized=*", "unique_key=*", "incremental_strategy=*",
                                          "on_schema_change=*", "tags=*")) ||
            value[1 + strspn(value + 1, IN_A_LITERAL)])
            return dw_fail(err, DW_E_UNSUPPORTED, "it changes the setting %.60s, whose effect cannot be rehearsed",
                           setting);
    }
    return true;
}

bool check_model_edit(dw_arena *arena, const char *code, const char *edited, edit_summary *out, dw_error *err)
{
    dw_auto(parts) was = { 0 }, is = { 0 };
    if (!take_apart(arena, code, &was, err) || !take_apart(arena, edited, &is, err) ||
        !check_settings(&is, &was, err) || !check_settings(&was, &is, err))
        return false;
    for (size_t i = 0; i < DW_MAX(was.tags.count, is.tags.count); i++)
        if (i >= DW_MIN(was.tags.count, is.tags.count) || !dw_equal(was.tags.items[i], is.tags.items[i]))
            return dw_fail(err, DW_E_UNSUPPORTED, "it changes the Jinja at %.60s",
                           (i < is.tags.count ? is.tags : was.tags).items[i]);

    *out =
        (edit_summary){ .changes_incremental = !dw_equal(dw_buf_str(&was.incremental), dw_buf_str(&is.incremental)) };
    dw_each_of(setting, is.settings) {
        char *rest = dw_starts_with(setting, "unique_key=") && !has_exactly(&was.settings, setting)
                         ? dw_arena_strdup(arena, strchr(setting, '=') + 1)
                         : NULL;
        for (const char *name; (name = strsep(&rest, "'\"[],"));)
            dw_names_add(arena, &out->unique_key, *name ? name : NULL);
    }
    return true;
}

bool check_yaml_edit(const dw_diff_file *file, dw_error *err)
{
    const char *const *allowed =
        DW_LIST("", "#*", "- name: *", "description: *", "version: 2",
                "sources:", "tables:", "columns:", "tests:", "data_tests:", "- unique", "- not_null");
    const char *path = dw_diff_path(file);
    /* The project's own file can change any model. */
    bool inert = strchr(path, '/');
    for (const dw_hunk *hunk = file->first; hunk; hunk = dw_hunk_next(hunk)) {
        dw_autofree char *lines = dw_strdup(hunk->changed);
        size_t added = 0;
        for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && rest; added++)
            inert = inert && !strpbrk(line, "{}") && is_like_any(line + strspn(line, " "), allowed);
        inert = inert && hunk->sides[DW_AFTER].count == hunk->sides[DW_BEFORE].count + added;
    }
    return inert || dw_fail(err, DW_E_UNSUPPORTED, "its change to %s does more than declare tables and tests", path);
}
