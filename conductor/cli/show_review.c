/* A review as Markdown, for a job's summary or a comment on a pull request. */
#include <ctype.h>

#include "conductor/cli/page.h"
#include "conductor/cli/show.h"

static const struct {
    const char *severity, *verdict, *heading;
} classes[] = {
    { "breaking", "breaking changes", "Breaking" },
    { "unknown", "incomplete", "Impact unknown" },
    { "warning", "warnings", "Warnings" },
    { "non-breaking", "nothing breaks", "Not breaking" },
};

/* Underscores inside a word mean nothing in Markdown, and names are full of them. */
static bool is_inside_word(const char *text, const char *underscore)
{
    const char *before = underscore;
    while (before > text && *before == '_')
        before--;
    return isalnum((unsigned char)*before) && isalnum((unsigned char)underscore[strspn(underscore, "_")]);
}

/* Text that stays text: no markup, no HTML, no link and no mention. It never starts a line. */
static const char *literal(dw_arena *arena, const char *text)
{
    dw_buf out = { 0 };
    for (const char *c = text; *c; c++) {
        bool starts_link =
            dw_starts_with(c, "://") || (*c == '.' && c - text >= 3 && strncasecmp(c - 3, "www", 3) == 0);
        if (strchr("\\`*[]<>&|~#$", *c) || starts_link || (*c == '_' && !is_inside_word(text, c)))
            dw_buf_puts(&out, "\\");
        dw_buf_add(&out, c, 1);
        if (*c == '@')
            dw_buf_puts(&out, "&#8203;"); /* a backslash does not stop a mention */
    }
    return dw_arena_text(arena, dw_buf_take(&out));
}

static const char *member(dw_arena *arena, const json_t *object, const char *key)
{
    return literal(arena, text_of(object, key));
}

static const char *owner_of(const json_t *user)
{
    const json_t *owner = dw_json_get(user, "owner");
    return json_is_string(owner) ? json_string_value(owner) : dw_json_str_or(owner, "name", text_of(owner, "email"));
}

static void show_users(dw_arena *arena, const json_t *entry)
{
    const json_t *users = dw_json_get(entry, "usedBy");
    if (json_array_size(users))
        puts("\n| Reaches | Kind | Owner | How |\n|---|---|---|---|");
    dw_json_each(user, users)
        page_line("| %s | %s | %s | %s |", member(arena, user, "name"),
                  literal(arena, dw_json_str_or(user, "exposureType", text_of(user, "type"))),
                  literal(arena, owner_of(user)), member(arena, user, "how"));
    int64_t more = dw_json_int(entry, "usedByCount") - (int64_t)json_array_size(users);
    if (more > 0)
        printf("| and %lld more | | | |\n", (long long)more);
}

static void show_findings(dw_arena *arena, const json_t *findings, const char *severity, const char *heading)
{
    if (dw_json_find(findings, "severity", severity))
        printf("\n### %s\n", heading);
    dw_json_each(finding, findings) {
        if (!dw_json_is(finding, "severity", severity))
            continue;
        putchar('\n');
        page_line("**In** %s: %s", member(arena, finding, dw_json_get(finding, "file") ? "file" : "asset"),
                  member(arena, finding, "summary"));
        if (!dw_equal(severity, "non-breaking"))
            show_users(arena, finding);
    }
}

static void show_unreviewed(dw_arena *arena, const json_t *unreviewed)
{
    if (json_array_size(unreviewed))
        puts("\n### Not reviewed");
    dw_json_each(entry, unreviewed) {
        putchar('\n');
        page_line("**In** %s: %s.",
                  literal(arena, dw_json_str_or(entry, "file", dw_json_str_or(entry, "asset", "the diff"))),
                  member(arena, entry, "reason"));
        show_users(arena, entry);
    }
}

void show_review(const json_t *review)
{
    dw_auto(dw_arena) arena = { 0 };
    const json_t *findings = dw_json_get(review, "findings");
    for (size_t i = 0; i < DW_COUNT(classes); i++)
        if (dw_json_is(review, "severity", classes[i].severity))
            printf("## Schema review: %s\n\n", classes[i].verdict);
    page_line("%s", text_of(review, "summary"));
    for (size_t i = 0; i < DW_COUNT(classes); i++)
        show_findings(&arena, findings, classes[i].severity, classes[i].heading);
    if (dw_json_int(review, "findingCount") > (int64_t)json_array_size(findings))
        printf("\nOnly the gravest %zu are shown.\n", json_array_size(findings));
    show_unreviewed(&arena, dw_json_get(review, "unreviewed"));
    size_t reviewed = json_array_size(dw_json_get(review, "reviewed")),
           ignored = json_array_size(dw_json_get(review, "ignored"));
    if (reviewed || ignored)
        printf("\nFiles reviewed: %zu. Files that cannot change a table's columns: %zu.\n", reviewed, ignored);
}
