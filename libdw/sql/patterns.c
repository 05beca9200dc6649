/* Patterns that choose columns by name. */
#include <regex.h>

#include "libdw/sql/tracer.h"

/* The C library can take exponential time over a regular expression, so only simple ones get to it. */
enum { LONGEST_REGEX = 256, MOST_REGEX_OPERATORS = 16, REGEX_EFFORT = 1 << 20 };

bool sql_matches_like(sql_tracer *t, const char *pattern, const char *text)
{
    /* Only the last % need ever take more. */
    const char *after_wildcard = NULL, *taken_to = NULL;
    while (*text && sql_within_budget(t)) {
        t->effort++;
        bool escaped = *pattern == '\\' && pattern[1];
        if (*pattern == '%') {
            after_wildcard = ++pattern;
            taken_to = text;
        } else if (*pattern == '_' || pattern[escaped] == *text) {
            pattern += 1 + escaped;
            text++;
        } else if (after_wildcard) {
            pattern = after_wildcard;
            text = ++taken_to;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "%")];
}

/* Writes the POSIX form. False if it repeats a group, counts, or refers back. */
static bool translate(const char *pattern, dw_buf *posix)
{
    size_t operators = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '{' || (strchr(")*+?^$", *at) && at[1] && strchr("*+?", at[1])))
            return false;
        operators += strchr("(*+?^$", *at) != NULL;
        if (*at != '\\') {
            dw_buf_add(posix, at, 1);
        } else if (*++at == 'd') {
            dw_buf_puts(posix, "[0-9]");
        } else if (*at && strchr("wWsS.\\()[]|*+?^$_-", *at)) {
            dw_buf_add(posix, at - 1, 2);
        } else {
            return false;
        }
    }
    return operators <= MOST_REGEX_OPERATORS;
}

bool sql_choose_by_regex(sql_tracer *t, const sql_expr *pattern, const sql_shape *all, sql_shape *shape)
{
    const char *text = pattern->name->text;
    bool folds = dw_starts_with(text, "(?i)");
    dw_auto(dw_buf) posix = { 0 };
    regex_t regex;
    t->effort += REGEX_EFFORT;
    if (pattern->name->length > LONGEST_REGEX || !translate(text + (folds ? strlen("(?i)") : 0), &posix) ||
        regcomp(&regex, dw_buf_str(&posix), REG_EXTENDED | REG_NOSUB | (folds ? REG_ICASE : 0)) != 0)
        return sql_trace_fail(t, pattern->span, DW_E_UNSUPPORTED,
                              "this pattern is too intricate to match columns with");

    for (size_t i = 0; i < all->count && sql_within_budget(t); i++) {
        const sql_name *name = all->items[i].name;
        t->effort += name ? DW_MIN(name->length, (size_t)REGEX_EFFORT) * name->length : 0;
        if (!name || (sql_within_budget(t) && regexec(&regex, name->text, 0, NULL, 0) == 0))
            sql_add_column(t, shape, all->items[i]);
    }
    regfree(&regex);
    return sql_within_budget(t);
}
