/* A backtracking match of the pieces against the SQL. White space is ignored, since Jinja trims it. */
#include "libdw/dbt/template.h"

#include <ctype.h>

enum { MOST_STEPS = 20000000 };

typedef struct matcher {
    dw_template *t;
    size_t length; /* of the SQL */
    long steps_left;
    bool strict; /* a ref() or a source() must become one name */
    bool greedy; /* a tag takes as much as it can */
} matcher;

static size_t skip_space(const char *text, size_t at)
{
    while (isspace((unsigned char)text[at]))
        at++;
    return at;
}

static size_t endif_of(const dw_template *t, size_t branch)
{
    while (t->pieces[branch].kind != DW_PIECE_ENDIF)
        branch = t->pieces[branch].next_branch;
    return branch;
}

static bool match(matcher *m, size_t index, size_t at);

/* Matches the rest from the piece `next` on, and on success records that `p` became [start, end). */
static bool continues(matcher *m, dw_piece *p, size_t start, size_t end, size_t next)
{
    if (!match(m, next, end))
        return false;
    p->compiled = (dw_span){ start, end };
    p->reached = true;
    return true;
}

static bool match_text(matcher *m, size_t index, size_t start)
{
    dw_piece *p = &m->t->pieces[index];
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
    dw_piece *p = &m->t->pieces[index];
    size_t limit = DW_MIN(p->fails_from, m->length + 1);
    for (size_t tried = 0; start + tried < limit; tried++)
        if (continues(m, p, start, m->greedy || p->kind == DW_PIECE_INJECTED ? limit - 1 - tried : start + tried,
                      index + 1))
            return true;
    p->fails_from = DW_MIN(start, limit);
    return false;
}

/* Without this, a tag next to it could be taken for the one that names the table. */
static bool match_relation(matcher *m, size_t index, size_t start)
{
    const char *sql = m->t->compiled;
    size_t first = skip_space(sql, start), end = first;
    for (;;) {
        unsigned char c = (unsigned char)sql[end];
        const char *close = c && strchr("\"`[", c) ? strchr(sql + end + 1, c == '[' ? ']' : c) : NULL;
        if (!close && !isalnum(c) && c < 0x80 && c != '_' && c != '$' && c != '.')
            break;
        end = close ? (size_t)(close - sql) + 1 : end + 1;
    }
    /* It ends sooner in {{ ref('a') }}.id. */
    for (size_t at = end; at > first; at--)
        if ((at == end || sql[at] == '.') && continues(m, &m->t->pieces[index], start, at, index + 1))
            return true;
    return false;
}

static bool match_if(matcher *m, size_t index, size_t at)
{
    dw_piece *p = &m->t->pieces[index];
    if (p->fails_from == at) /* or a row of ifs that write nothing would be tried in every combination */
        return false;
    for (size_t branch = index;; branch = m->t->pieces[branch].next_branch) {
        dw_piece_kind kind = m->t->pieces[branch].kind;
        if (continues(m, p, at, at, kind == DW_PIECE_ENDIF ? branch : branch + 1)) {
            p->taken = branch;
            return true;
        }
        if (kind == DW_PIECE_ELSE || kind == DW_PIECE_ENDIF) {
            p->fails_from = at;
            return false;
        }
    }
}

static bool match(matcher *m, size_t index, size_t at)
{
    if (--m->steps_left < 0)
        return false;
    if (index == m->t->count)
        return skip_space(m->t->compiled, at) == m->length;
    switch (m->t->pieces[index].kind) {
    case DW_PIECE_TEXT:
        return match_text(m, index, at);
    case DW_PIECE_OUTPUT:
    case DW_PIECE_INJECTED:
        return (m->strict && m->t->pieces[index].is_relation ? match_relation : match_anything)(m, index, at);
    case DW_PIECE_IF:
        return match_if(m, index, at);
    case DW_PIECE_ELIF:
    case DW_PIECE_ELSE: /* the branch before it has ended */
        return match(m, endif_of(m->t, index), at);
    default:
        return continues(m, &m->t->pieces[index], at, at, index + 1);
    }
}

static const dw_template *align(dw_arena *arena, const char *raw, const char *compiled, bool greedy, dw_error *err)
{
    dw_template *t = dw_arena_alloc(arena, 1, sizeof *t);
    *t = (dw_template){ raw, compiled };
    if (!dw_template_split(t, arena, err))
        return NULL;
    /* The second try is for a project whose ref() is its own macro, or gives a subquery. */
    matcher m = { t, strlen(compiled), MOST_STEPS, .greedy = greedy };
    for (int attempt = 0; attempt < 2; attempt++) {
        m.strict = attempt == 0;
        for (size_t i = 0; i < t->count; i++)
            t->pieces[i].fails_from = SIZE_MAX;
        if (match(&m, 0, dw_bom_length(compiled)))
            return t;
    }
    if (m.steps_left < 0)
        return dw_fail(err, DW_E_LIMIT, "its Jinja branches in too many ways to line up with its compiled SQL");
    return dw_fail(err, DW_E_UNSUPPORTED,
                   "its file does not line up with its compiled SQL; run `dbt compile` on this checkout");
}

const dw_template *dw_template_align(dw_arena *arena, const char *raw, const char *compiled, dw_error *err)
{
    return align(arena, raw, compiled, false, err);
}

const bool *dw_template_sure_ends(const dw_template *t, dw_arena *arena)
{
    /* Every alignment lies between the two extremes, so it agrees with them wherever they agree. */
    const dw_template *other = align(arena, t->raw, t->compiled, true, &(dw_error){ 0 });
    bool *sure = dw_arena_alloc(arena, t->count + 1, sizeof *sure);
    for (size_t i = 0; other && i < t->count; i++)
        sure[i] = t->pieces[i].reached == other->pieces[i].reached &&
                  skip_space(t->compiled, t->pieces[i].compiled.end) ==
                      skip_space(t->compiled, other->pieces[i].compiled.end) &&
                  (t->pieces[i].reached || sure[i - 1]);
    return sure;
}

/* Of two tags with no text between them, either may have written what the match gave to the second. */
static bool has_rival(const dw_template *t, const dw_piece *p)
{
    for (const dw_piece *other = t->pieces; other < p && !p->is_relation; other++)
        if (other->reached && other->kind == DW_PIECE_OUTPUT && !other->is_relation &&
            other->compiled.end == p->compiled.start)
            return true;
    return false;
}

const dw_piece *dw_template_tag_of(const dw_template *t, dw_span compiled)
{
    for (const dw_piece *p = t->pieces; p < t->pieces + t->count; p++)
        if (p->reached && p->kind == DW_PIECE_OUTPUT && skip_space(t->compiled, p->compiled.start) == compiled.start &&
            p->compiled.end >= compiled.end && skip_space(t->compiled, compiled.end) >= p->compiled.end)
            return has_rival(t, p) ? NULL : p;
    return NULL;
}

const dw_piece *dw_template_config(const dw_template *t)
{
    for (const dw_piece *p = t->pieces; p < t->pieces + t->count; p++)
        if (p->reached && p->kind == DW_PIECE_CONFIG)
            return p;
    return NULL;
}

/* The test of an if or an elif as " not is_incremental and x ": its words, without brackets. */
static char *words_of(const dw_template *t, const dw_piece *p)
{
    const char *c = strstr(t->raw + p->raw.start, "if") + 2, *end = t->raw + p->raw.end - 2;
    end -= end[-1] == '-' || end[-1] == '+';
    dw_buf words = { 0 };
    dw_buf_puts(&words, " ");
    for (; c <= end; c++)
        if (c < end && !isspace((unsigned char)*c) && *c != '(' && *c != ')')
            dw_buf_add(&words, c, 1);
        else if (words.data[words.length - 1] != ' ')
            dw_buf_puts(&words, " ");
    return dw_buf_take(&words);
}

typedef enum { FAILS, HOLDS, UNKNOWN } truth;

/* Only forms that are certain count, since a wrong guess would rehearse other SQL than dbt will run. */
static truth when_refreshing(const dw_template *t, const dw_piece *p, truth as_compiled)
{
    dw_autofree char *words = words_of(t, p);
    if (!strstr(words, "is_incremental"))
        return as_compiled;
    if (dw_equal(words, " not is_incremental "))
        return HOLDS;
    dw_autofree char *test = dw_strndup(t->raw + p->raw.start, p->raw.end - p->raw.start);
    dw_autofree char *terms = dw_format(" and%sand ", words);
    dw_autofree char *joined = dw_replace(terms, " or ", " and ");
    bool negates_group = strstr(test, "not(") || strstr(test, "not (");
    if (negates_group || strstr(words, " if ") || !strstr(joined, " and is_incremental and "))
        return UNKNOWN;
    return strstr(words, " or ") && as_compiled != FAILS ? UNKNOWN : FAILS;
}

/* The branch of an `if` that a full refresh takes; SIZE_MAX where that cannot be told without running Jinja. */
static size_t branch_when_refreshing(const dw_template *t, size_t branch)
{
    size_t taken = t->pieces[branch].taken;
    for (; t->pieces[branch].kind < DW_PIECE_ELSE; branch = t->pieces[branch].next_branch) {
        truth test = when_refreshing(t, &t->pieces[branch], branch < taken ? FAILS : branch == taken ? HOLDS : UNKNOWN);
        if (test != FAILS)
            return test == HOLDS ? branch : SIZE_MAX;
    }
    return branch;
}

/* dbt never compiled this branch, so only plain text in it can be known. */
static bool add_branch(const dw_template *t, size_t branch, dw_buf *sql)
{
    const dw_piece *head = &t->pieces[branch];
    for (const dw_piece *p = head + 1; head->kind != DW_PIECE_ENDIF && p < &t->pieces[head->next_branch]; p++) {
        if (p->kind == DW_PIECE_TEXT)
            dw_buf_add(sql, t->raw + p->raw.start, p->raw.end - p->raw.start);
        else if (p->kind != DW_PIECE_SILENT && p->kind != DW_PIECE_INJECTED)
            return false;
    }
    return true;
}

const char *dw_template_full_refresh(const dw_template *t, dw_arena *arena, dw_error *err)
{
    dw_auto(dw_buf) sql = { 0 };
    size_t copied = 0;
    for (size_t i = 0; i < t->count; i++) {
        const dw_piece *p = &t->pieces[i];
        size_t branch = p->kind == DW_PIECE_IF && p->reached ? branch_when_refreshing(t, i) : p->taken;
        if (branch == p->taken)
            continue;
        /* The white space is kept, since it may end a comment; none is added, since this may be inside a string. */
        dw_buf_add(&sql, t->compiled + copied, skip_space(t->compiled, p->compiled.start) - copied);
        if (branch == SIZE_MAX || !add_branch(t, branch, &sql))
            return dw_fail(err, DW_E_UNSUPPORTED,
                           "its is_incremental() block holds Jinja that only dbt can run; "
                           "run `dbt compile --full-refresh`");
        i = endif_of(t, i);
        copied = t->pieces[i].compiled.end;
    }
    dw_buf_puts(&sql, t->compiled + copied);
    return dw_arena_text(arena, dw_buf_take(&sql));
}
