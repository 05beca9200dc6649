#include "libdw/diff/patch.h"

#include "libdw/diff/lines.h"

enum { CONTEXT = 3 };

/* An insertion goes before a replacement that starts at the same place. */
static int by_start(const void *a, const void *b)
{
    const dw_edit *first = a, *second = b;
    if (first->span.start == second->span.start)
        return (first->span.end > second->span.end) - (first->span.end < second->span.end);
    return (first->span.start > second->span.start) - (first->span.start < second->span.start);
}

char *dw_patch_apply(const char *text, dw_edit *edits, size_t count)
{
    qsort(edits, count, sizeof *edits, by_start);
    dw_buf out = { 0 };
    size_t copied = 0;
    for (const dw_edit *e = edits; e < edits + count; copied = e->span.end, e++) {
        dw_buf_add(&out, text + copied, e->span.start - copied);
        dw_buf_puts(&out, e->text);
    }
    dw_buf_puts(&out, text + copied);
    return dw_buf_take(&out);
}

static void emit(lines *script, line l, char mark)
{
    l.mark = mark;
    script->at[script->count++] = l;
}

/* By the longest common subsequence. common[i][j] is its length for the lines from i and from j on. */
static void compare(dw_arena *arena, lines old, lines new, lines *script)
{
    size_t width = new.count + 1;
    uint16_t *common = dw_arena_alloc(arena, (old.count + 1) * width, sizeof *common);
    for (size_t i = old.count; i-- > 0;)
        for (size_t j = new.count; j-- > 0;)
            common[i * width + j] =
                (uint16_t)(same(old.at[i], new.at[j]) ? common[(i + 1) * width + j + 1] + 1
                                                      : DW_MAX(common[(i + 1) * width + j], common[i * width + j + 1]));
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        if (i < old.count && j < new.count &&same(old.at[i], new.at[j])) {
            emit(script, old.at[i++], ' ');
            j++;
        } else if (j == new.count || (i < old.count && common[(i + 1) * width + j] >= common[i * width + j + 1])) {
            emit(script, old.at[i++], '-');
        } else {
            emit(script, new.at[j++], '+');
        }
    }
}

static size_t count_without(const line *from, const line *to, char mark)
{
    size_t count = 0;
    for (; from < to; from++)
        count += from->mark != mark;
    return count;
}

static void add_hunk(dw_buf *diff, lines script, size_t start, size_t end)
{
    const line *first = script.at + start, *last = script.at + end;
    size_t old_count = count_without(first, last, '+'), new_count = count_without(first, last, '-');
    dw_buf_printf(diff, "@@ -%zu,%zu +%zu,%zu @@\n", count_without(script.at, first, '+') + (old_count > 0), old_count,
                  count_without(script.at, first, '-') + (new_count > 0), new_count);
    for (const line *l = first; l < last; l++)
        dw_buf_printf(diff, "%c%.*s%s", l->mark, (int)l->length, l->text,
                      l->text[l->length - 1] == '\n' ? "" : "\n\\ No newline at end of file\n");
}

static void add_hunks(dw_buf *diff, lines script)
{
    for (size_t first = 0; first < script.count; first++) {
        if (script.at[first].mark == ' ')
            continue;
        size_t last = first;
        for (size_t i = first; i < script.count && i - last <= 2 * CONTEXT + 1; i++)
            last = script.at[i].mark == ' ' ? last : i;
        add_hunk(diff, script, first - DW_MIN(first, (size_t)CONTEXT), DW_MIN(last + 1 + CONTEXT, script.count));
        first = last;
    }
}

bool dw_patch_diff(dw_buf *diff, const char *path, const char *old_text, const char *new_text, dw_error *err)
{
    if (dw_equal(old_text, new_text))
        return true; /* git rejects a header with no hunk */
    dw_auto(dw_arena) arena = { 0 };
    lines old = split(&arena, old_text), new = split(&arena, new_text);
    size_t shorter = DW_MIN(old.count, new.count), head = 0, tail = 0;
    while (head < shorter && same(old.at[head], new.at[head]))
        head++;
    while (head + tail < shorter && same(old.at[old.count - 1 - tail], new.at[new.count - 1 - tail]))
        tail++;
    if (DW_MAX(old.count, new.count) - head - tail > DW_PATCH_MAX_LINES)
        return dw_fail(err, DW_E_LIMIT, "the changes to %s span more than %d lines", path, DW_PATCH_MAX_LINES);

    lines script = { dw_arena_alloc(&arena, old.count + new.count, sizeof(line)) };
    for (size_t i = 0; i < head; i++)
        emit(&script, old.at[i], ' ');
    compare(&arena, (lines){ old.at + head, old.count - head - tail },
            (lines){ new.at + head, new.count - head - tail }, &script);
    for (size_t i = old.count - tail; i < old.count; i++)
        emit(&script, old.at[i], ' ');

    const char *path_end = strchr(path, ' ') ? "\t" : "";
    dw_buf_printf(diff, "--- a/%s%s\n+++ b/%s%s\n", path, path_end, path, path_end);
    add_hunks(diff, script);
    return true;
}
