/* A text as lines, for the files of this folder. */
#pragma once

#include "libdw/base/base.h"

typedef struct line {
    const char *text;
    size_t length; /* with its newline, if it has one */
    char mark;     /* in a diff: ' ', '-' or '+' */
} line;

typedef struct lines {
    line *at;
    size_t count;
} lines;

static inline lines split(dw_arena *arena, const char *text)
{
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == '\n';
    lines out = { dw_arena_alloc(arena, most, sizeof(line)) };
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] == '\n';
        out.at[out.count++] = (line){ text, length };
    }
    return out;
}

static inline bool same(line a, line b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}
