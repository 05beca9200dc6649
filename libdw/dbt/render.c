/* The SQL of an edited model, from what its tags became before the edit. */
#include <ctype.h>

#include "libdw/dbt/ephemerals.h"
#include "libdw/dbt/template.h"

#define BLANKS " \t\r\n"
enum { MOST_QUOTED = 60 };

/* A template, with each piece's text in a form in which layout makes no difference. */
typedef struct version {
    const dw_template *t;
    const char **words;
} version;

typedef struct renderer {
    version old, new;
    const bool *sure; /* of the old pieces */
    size_t written;   /* the new pieces before this one are in the SQL already */
    bool same_variables;
    dw_resolve_fn *resolve;
    void *ctx;
    dw_arena *arena;
    dw_buf *sql, *ephemerals;
} renderer;

static bool starts_trimming_tag(const char *text)
{
    return text[0] == '{' && text[1] && text[2] == '-';
}

static const char *words_of(const dw_template *t, const dw_piece *p, dw_arena *arena)
{
    char *words = dw_arena_alloc(arena, p->raw.end - p->raw.start + 1, 1), *end = words, quote = 0;
    for (const char *c = t->raw + p->raw.start; c < t->raw + p->raw.end; c++) {
        if (p->kind != DW_PIECE_TEXT && (quote ? *c == quote : *c == '\'' || *c == '"')) {
            quote = (char)(quote ? 0 : *c);
            *end++ = '\'';
        } else if ((quote && *c == ' ') || !isspace((unsigned char)*c)) {
            *end++ = *c;
        }
    }
    return words;
}

static version version_of(const dw_template *t, dw_arena *arena)
{
    version v = { t, dw_arena_alloc(arena, t->count + 1, sizeof *v.words) };
    for (size_t i = 0; i < t->count; i++)
        v.words[i] = words_of(t, &t->pieces[i], arena);
    return v;
}

/* The statements that write nothing, but decide what other tags write: set, do and macro. */
static char *variables_of(version v)
{
    dw_buf all = { 0 };
    for (size_t i = 0; i < v.t->count; i++)
        if (v.t->pieces[i].kind == DW_PIECE_SILENT && !dw_starts_with(v.words[i], "{#"))
            dw_buf_puts(&all, v.words[i]);
    return dw_buf_take(&all);
}

static void *needs_dbt(const renderer *r, size_t index, const char *why, dw_error *err)
{
    const dw_piece *p = &r->new.t->pieces[index];
    const char *tag = r->new.t->raw + p->raw.start;
    size_t length = p->raw.end - p->raw.start,
           shown = DW_MIN(DW_MIN(strcspn(tag, "\r\n"), length), (size_t)MOST_QUOTED);
    return dw_fail(err, DW_E_UNSUPPORTED, "only dbt can tell what %.*s%s gives, since %s", (int)shown, tag,
                   shown < length ? " ..." : "", why);
}

static bool same_piece(const renderer *r, size_t old, size_t new)
{
    return old < r->old.t->count && new < r->new.t->count &&dw_equal(r->old.words[old], r->new.words[new]);
}

/* Where it is not known which of several pieces wrote what, all of them must still stand together. */
static bool keeps_neighbours(const renderer *r, size_t old, size_t new)
{
    for (size_t back = 1; back <= old && !r->sure[old - back]; back++)
        if (back > new || !same_piece(r, old - back, new - back))
            return false;
    for (size_t on = 1; old + on < r->old.t->count && !r->sure[old + on - 1]; on++)
        if (!same_piece(r, old + on, new + on))
            return false;
    return true;
}

static bool add_reference(renderer *r, const dw_reference *reference, dw_error *err)
{
    dw_resolved resolved = { 0 };
    if (!r->resolve(r->ctx, reference, &resolved, err))
        return false;
    dw_buf_puts(r->sql, resolved.sql);
    dw_autofree char *head = dw_format("%s as (", resolved.sql);
    if (resolved.definition && !strstr(dw_buf_str(r->ephemerals), head)) {
        dw_buf_separate(r->ephemerals, ", ");
        dw_buf_printf(r->ephemerals, "%s\n%s\n)", head, resolved.definition);
    }
    return true;
}

/* How many of the blanks that follow a tag in the template reach the SQL. */
static size_t blanks_kept_after(const char *tag_end)
{
    const char *next = tag_end + strspn(tag_end, BLANKS);
    return tag_end[-3] == '-' || starts_trimming_tag(next) ? 0 : (size_t)(next - tag_end);
}

/* A stretch whose inner borders are unsure is copied whole, since they may lie in the middle of a word. Alignment gives
 * a tag the blanks before it and none of those after, whoever wrote them. */
static void add_as_compiled(renderer *r, size_t old, size_t new)
{
    const dw_piece *first = &r->old.t->pieces[old], *last = first;
    for (r->written = new + 1; !r->sure[old] && old + 1 < r->old.t->count; r->written++)
        last = r->old.t->pieces[++old].reached ? &r->old.t->pieces[old] : last;
    const char *start = r->old.t->compiled + first->compiled.start, *end = r->old.t->compiled + last->compiled.end;
    while (start < end && r->sql->length && *start == r->sql->data[r->sql->length - 1] &&
           isspace((unsigned char)*start))
        start++;
    size_t blanks = strspn(end, BLANKS),
           of_text = last->kind == DW_PIECE_TEXT ? blanks : blanks_kept_after(r->old.t->raw + last->raw.end);
    dw_buf_add(r->sql, start, (size_t)(end - start) + (blanks > of_text ? blanks : 0));
}

static bool add_output(renderer *r, size_t index, dw_error *err)
{
    dw_reference reference = dw_template_reference(r->new.t, &r->new.t->pieces[index], r->arena);
    const char *why = "it is new or was edited";
    for (size_t i = 0; i < r->old.t->count; i++) {
        const dw_piece *p = &r->old.t->pieces[i];
        if (!p->reached || !same_piece(r, i, index))
            continue;
        if (!reference.kind && !r->same_variables) {
            why = "a set or a macro in the file was edited";
        } else if (!keeps_neighbours(r, i, index)) {
            why = "its output cannot be told from that of an edited neighbour";
        } else {
            add_as_compiled(r, i, index);
            return true;
        }
    }
    return reference.kind ? add_reference(r, &reference, err) : needs_dbt(r, index, why, err) != NULL;
}

static bool has_same_tests(const renderer *r, size_t old, size_t new)
{
    for (; same_piece(r, old, new); old = r->old.t->pieces[old].next_branch, new = r->new.t->pieces[new].next_branch)
        if (r->new.t->pieces[new].kind == DW_PIECE_ENDIF)
            return true;
    return false;
}

static bool has_same_body(const renderer *r, size_t old, size_t new)
{
    for (size_t end = r->new.t->pieces[new].next_branch; new <= end; old++, new ++)
        if (!same_piece(r, old, new))
            return false;
    return true;
}

/* The branch that answers to the one that the old if took; SIZE_MAX if one that dbt did not compile was edited. Both
 * sides of is_incremental() must give the same columns, so there the compiled one speaks for the other. */
static size_t branch_as_before(const renderer *r, size_t old, size_t new)
{
    size_t taken = r->old.t->pieces[old].taken, chosen = SIZE_MAX;
    bool incremental = strstr(r->new.words[new], "is_incremental()");
    for (;; old = r->old.t->pieces[old].next_branch, new = r->new.t->pieces[new].next_branch) {
        chosen = old == taken ? new : chosen;
        if (r->new.t->pieces[new].kind == DW_PIECE_ENDIF)
            return chosen;
        if (old != taken && !incremental && !has_same_body(r, old, new))
            return SIZE_MAX;
    }
}

static bool choose_branch(const renderer *r, size_t index, size_t *branch, dw_error *err)
{
    const char *why = "it is new or was edited";
    for (size_t i = 0; i < r->old.t->count; i++) {
        if (!r->old.t->pieces[i].reached || !has_same_tests(r, i, index))
            continue;
        why =
            r->same_variables ? "a branch that it did not take was edited" : "a set or a macro in the file was edited";
        if (r->same_variables && (*branch = branch_as_before(r, i, index)) != SIZE_MAX)
            return true;
    }
    const char *test = r->new.words[index] + strspn(r->new.words[index], "{%-+");
    const char *rest = dw_starts_with(test, "ifis_incremental()") ? strchr(test, ')') + 1 : "?";
    *branch = r->new.t->pieces[index].next_branch;
    return (!rest[strspn(rest, "-+%}")] && r->new.t->pieces[*branch].kind != DW_PIECE_ELIF) ||
           needs_dbt(r, index, why, err);
}

/* Jinja's `{{-` and `-}}` take the blanks beside them, which can join two halves of a name. */
static void add_text(renderer *r, const dw_piece *p, bool only_last_blanks)
{
    const char *raw = r->new.t->raw;
    size_t start = p->raw.start, end = p->raw.end;
    bool after_trim = start >= 3 && raw[start - 1] == '}' && raw[start - 3] == '-';
    bool before_trim = starts_trimming_tag(raw + end);
    while (after_trim && start < end && isspace((unsigned char)raw[start]))
        start++;
    while (before_trim && end > start && isspace((unsigned char)raw[end - 1]))
        end--;
    for (size_t i = start; only_last_blanks && i < end; i++)
        start = isspace((unsigned char)raw[i]) ? start : i + 1;
    dw_buf_add(r->sql, raw + start, end - start);
}

static bool add_pieces(renderer *r, dw_error *err)
{
    for (size_t i = 0; i < r->new.t->count; i++) {
        const dw_piece *p = &r->new.t->pieces[i];
        if (p->kind == DW_PIECE_TEXT && i + 1 >= r->written)
            add_text(r, p, i + 1 == r->written);
        if (p->kind == DW_PIECE_OUTPUT && i >= r->written && !add_output(r, i, err))
            return false;
        if (p->kind == DW_PIECE_IF && !choose_branch(r, i, &i, err))
            return false;
        /* The branch before it has ended. */
        while ((p->kind == DW_PIECE_ELIF || p->kind == DW_PIECE_ELSE) && r->new.t->pieces[i].kind != DW_PIECE_ENDIF)
            i = r->new.t->pieces[i].next_branch;
        if (r->sql->length + r->ephemerals->length > DW_SQL_MAX_BYTES)
            return dw_fail(err, DW_E_LIMIT, "its SQL grows past %zu MiB", DW_SQL_MAX_BYTES / DW_MIB);
    }
    return true;
}

const char *dw_template_render(const char *raw, const char *compiled, const char *edited, dw_resolve_fn *resolve,
                               void *ctx, dw_arena *arena, dw_error *err)
{
    /* An ephemeral model's SQL may look like this one's, so it is kept out of the alignment. */
    dw_auto(dw_buf) sql = { 0 }, ephemerals = { 0 };
    const char *own = dw_arena_text(arena, dw_ephemerals_take(compiled, &ephemerals));
    const dw_template *old = dw_template_align(arena, raw, own, err);
    dw_template new = { edited, "" };
    if (!old || !dw_template_split(&new, arena, err))
        return NULL;
    renderer r = { .old = version_of(old, arena),
                   .new = version_of(&new, arena),
                   .sure = dw_template_sure_ends(old, arena),

                   .resolve = resolve,
                   .ctx = ctx,
                   .arena = arena,
                   .sql = &sql,
                   .ephemerals = &ephemerals };
    dw_autofree char *old_variables = variables_of(r.old), *new_variables = variables_of(r.new);
    r.same_variables = dw_equal(old_variables, new_variables);
    return add_pieces(&r, err) ? dw_arena_text(arena, dw_ephemerals_put(dw_buf_str(&sql), dw_buf_str(&ephemerals)))
                               : NULL;
}
