/* A backtracking match of the pieces against the SQL. White space is ignored, since Jinja trims it. */
#include "agents/dw-incidents/fix/template.h"

#include <ctype.h>

enum { MOST_STEPS = 20000000 };

typedef struct matcher {
    template *t;
    size_t length; /* of the SQL */
    long steps_left;
} matcher;

static size_t skip_space(const char *text, size_t at)
{
    while (isspace((unsigned char)text[at]))
        at++;
    return at;
}

static size_t endif_of(const template *t, size_t branch)
{
    while (t->pieces[branch].kind != PIECE_ENDIF)
        branch = t->pieces[branch].next_branch;
    return branch;
}

static bool match(matcher *m, size_t index, size_t at);

/* Matches the rest from the piece `next` on, and on success records that `p` became [start, end). */
static bool continues(matcher *m, piece *p, size_t start, size_t end, size_t next)
{
    if (!match(m, next, end))
        return false;
    p->compiled = (dw_span){ start, end };
    p->reached = true;
    return true;
}

static bool match_text(matcher *m, size_t index, size_t start)
{
    piece *p = &m->t->pieces[index];
    size_t at = start;
    for (size_t i = p->raw.start; i < p->raw.end; i++) {
        if (isspace((unsigned char)m->t->raw[i]))
            continue;
        at = skip_space(m->t->compiled, at);
        if (m->t->compiled[at++] != m->t->raw[i])
            return false;
    }
    return continues(m, p, start, at, index + 1);
}

/* A tag takes as little as it can. An injection takes as much, since it holds other models, which may look like this.
 */
static bool match_anything(matcher *m, size_t index, size_t start)
{
    piece *p = &m->t->pieces[index];
    size_t limit = DW_MIN(p->fails_from, m->length + 1);
    for (size_t tried = 0; start + tried < limit; tried++)
        if (continues(m, p, start, p->kind == PIECE_INJECTED ? limit - 1 - tried : start + tried, index + 1))
            return true;
    p->fails_from = DW_MIN(start, limit);
    return false;
}

static bool match_if(matcher *m, size_t index, size_t at)
{
    piece *p = &m->t->pieces[index];
    for (size_t branch = index;; branch = m->t->pieces[branch].next_branch) {
        piece_kind kind = m->t->pieces[branch].kind;
        if (continues(m, p, at, at, kind == PIECE_ENDIF ? branch : branch + 1)) {
            p->taken = branch;
            return true;
        }
        if (kind == PIECE_ELSE || kind == PIECE_ENDIF)
            return false;
    }
}

static bool match(matcher *m, size_t index, size_t at)
{
    if (--m->steps_left < 0)
        return false;
    if (index == m->t->count)
        return skip_space(m->t->compiled, at) == m->length;
    switch (m->t->pieces[index].kind) {
    case PIECE_TEXT:
        return match_text(m, index, at);
    case PIECE_OUTPUT:
    case PIECE_INJECTED:
        return match_anything(m, index, at);
    case PIECE_IF:
        return match_if(m, index, at);
    case PIECE_ELIF:
    case PIECE_ELSE: /* the branch before it has ended */
        return match(m, endif_of(m->t, index), at);
    default:
        return continues(m, &m->t->pieces[index], at, at, index + 1);
    }
}

const template *template_align(dw_arena *arena, const char *raw, const char *compiled, dw_error *err)
{
    template *t = dw_arena_alloc(arena, 1, sizeof *t);
    *t = (template){ raw, compiled };
    if (!template_split(t, arena, err))
        return NULL;
    if (!match(&(matcher){ t, strlen(compiled), MOST_STEPS }, 0, dw_bom_length(compiled)))
        return dw_fail(err, DW_E_UNSUPPORTED,
                       "its file does not line up with its compiled SQL; run `dbt compile` on this checkout");
    return t;
}

const piece *template_tag_of(const template *t, dw_span compiled)
{
    for (const piece *p = t->pieces; p < t->pieces + t->count; p++)
        if (p->reached && p->kind == PIECE_OUTPUT && skip_space(t->compiled, p->compiled.start) == compiled.start &&
            p->compiled.end >= compiled.end && skip_space(t->compiled, compiled.end) >= p->compiled.end)
            return p;
    return NULL;
}

const piece *template_config(const template *t)
{
    for (const piece *p = t->pieces; p < t->pieces + t->count; p++)
        if (p->reached && p->kind == PIECE_CONFIG)
            return p;
    return NULL;
}

/* The branch of an `if` that a full refresh takes; SIZE_MAX where that cannot be told without running Jinja. */
static size_t branch_when_refreshing(const template *t, size_t index)
{
    const piece *p = &t->pieces[index];
    dw_autofree char *test = dw_strndup(t->raw + p->raw.start, p->raw.end - p->raw.start);
    if (!strstr(test, "is_incremental()"))
        return p->taken;
    bool negated = strstr(test, "not is_incremental()");
    if (strstr(test, " or ") || (negated && strstr(test, " and ")))
        return SIZE_MAX;
    return negated ? index : t->pieces[p->next_branch].kind == PIECE_ELIF ? SIZE_MAX : p->next_branch;
}

/* dbt never compiled this branch, so only plain text in it can be known. */
static bool add_branch(const template *t, size_t branch, dw_buf *sql)
{
    const piece *head = &t->pieces[branch];
    for (const piece *p = head + 1; head->kind != PIECE_ENDIF && p < &t->pieces[head->next_branch]; p++) {
        if (p->kind == PIECE_TEXT)
            dw_buf_add(sql, t->raw + p->raw.start, p->raw.end - p->raw.start);
        else if (p->kind != PIECE_SILENT && p->kind != PIECE_INJECTED)
            return false;
    }
    return true;
}

const char *template_full_refresh(const template *t, dw_arena *arena, dw_error *err)
{
    dw_auto(dw_buf) sql = { 0 };
    size_t copied = 0;
    for (size_t i = 0; i < t->count; i++) {
        const piece *p = &t->pieces[i];
        size_t branch = p->kind == PIECE_IF && p->reached ? branch_when_refreshing(t, i) : p->taken;
        if (branch == p->taken)
            continue;
        dw_buf_add(&sql, t->compiled + copied, p->compiled.start - copied);
        dw_buf_puts(&sql, "\n");
        if (branch == SIZE_MAX || !add_branch(t, branch, &sql))
            return dw_fail(err, DW_E_UNSUPPORTED,
                           "its is_incremental() block holds Jinja that only dbt can run; "
                           "run `dbt compile --full-refresh`");
        dw_buf_puts(&sql, "\n");
        i = endif_of(t, i);
        copied = t->pieces[i].compiled.end;
    }
    dw_buf_puts(&sql, t->compiled + copied);
    return dw_arena_text(arena, dw_buf_take(&sql));
}
