#include "libdw/dbt/ephemerals.h"

#include <ctype.h>

static const char *skip_blanks_and_comments(const char *sql)
{
    for (;;) {
        sql += strspn(sql, " \t\r\n");
        const char *end = dw_starts_with(sql, "/*") ? strstr(sql + 2, "*/") : NULL;
        if (end)
            sql = end + 2;
        else if (dw_starts_with(sql, "--"))
            sql += strcspn(sql, "\n");
        else
            return sql;
    }
}

/* What follows the keyword, if the SQL starts with it; else NULL. */
static const char *after_keyword(const char *sql, const char *keyword)
{
    sql = skip_blanks_and_comments(sql);
    size_t length = strlen(keyword);
    return strncasecmp(sql, keyword, length) == 0 && !isalnum((unsigned char)sql[length]) && sql[length] != '_'
               ? sql + length
               : NULL;
}

/* Where the first CTE starts; NULL if the SQL has none. */
static const char *after_with(const char *sql)
{
    const char *ctes = after_keyword(sql, "with");
    return ctes && after_keyword(ctes, "recursive") ? after_keyword(ctes, "recursive") : ctes;
}

/* One past the bracket that closes the CTE, if it is an ephemeral model's; else NULL. */
static const char *after_ephemeral(const char *cte)
{
    if (!cte || !dw_starts_with(skip_blanks_and_comments(cte), DW_EPHEMERAL_PREFIX))
        return NULL;
    int depth = 0;
    for (const char *c = cte; *(c = skip_blanks_and_comments(c)); c++) {
        if (strchr("'\"`", *c) && !(c = strchr(c + 1, *c)))
            return NULL;
        depth += (*c == '(') - (*c == ')');
        if (*c == ')' && !depth)
            return c + 1;
    }
    return NULL;
}

bool dw_ephemerals_present(const char *sql)
{
    return after_ephemeral(after_with(sql));
}

char *dw_ephemerals_take(const char *sql, dw_buf *ctes)
{
    const char *first = after_with(sql), *rest = first;
    for (const char *end; (end = after_ephemeral(rest));) {
        rest = skip_blanks_and_comments(rest);
        dw_buf_separate(ctes, ", ");
        dw_buf_add(ctes, rest, (size_t)(end - rest));
        rest = end + strspn(end, " \t\r\n");
        if (*rest++ != ',') /* the WITH is dbt's too */
            return dw_format("%.*s%s", (int)(skip_blanks_and_comments(sql) - sql), sql, rest - 1);
    }
    return rest == first ? dw_strdup(sql) : dw_format("%.*s %s", (int)(first - sql), sql, rest);
}

char *dw_ephemerals_put(const char *sql, const char *ctes)
{
    const char *own = after_with(sql);
    if (!*ctes)
        return dw_strdup(sql);
    return own ? dw_format("%.*s %s,%s", (int)(own - sql), sql, ctes, own) : dw_format("with %s\n%s", ctes, sql);
}
