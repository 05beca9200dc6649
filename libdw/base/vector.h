/* A growing array in an arena. Pushing may move the items. */
#pragma once

#include "libdw/base/memory.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type, and `item` a name being declared */
#define DW_VECTOR(type)                                                                                                \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }

/* Declares `item`, which points at each item in turn. The vector must not grow meanwhile. */
#define dw_each(item, vector)                                                                                          \
    for (__typeof__(*(vector).items) *item = (vector).items; item && item < (vector).items + (vector).count; item++)

/* For a vector of pointers: declares `item`, which is each of them in turn. It sees what is pushed meanwhile. */
#define dw_each_of(item, vector)                                                                                       \
    for (struct {                                                                                                      \
             size_t index;                                                                                             \
             bool paused;                                                                                              \
         } item##_at = { 0 };                                                                                          \
         !item##_at.paused && item##_at.index < (vector).count; item##_at.index++)                                     \
        for (__typeof__(*(vector).items) item = (vector).items[item##_at.index];                                       \
             (item##_at.paused = !item##_at.paused);)
/* NOLINTEND(bugprone-macro-parentheses) */

#define DW_PUSH(arena, vector, ...)                                                                                    \
    do {                                                                                                               \
        __typeof__(*(vector).items) pushed = (__VA_ARGS__);                                                            \
        (vector).items = dw_make_room(arena, (vector).items, (vector).count, sizeof(__typeof__(pushed)));              \
        (vector).items[(vector).count++] = pushed;                                                                     \
    } while (0)

/* A vector leaves its old copies behind as it doubles, so it takes up to this many times the size of its items. */
enum { DW_VECTOR_OVERHEAD = 4 };

DW_ALLOCATES void *dw_make_room(dw_arena *arena, void *items, size_t count, size_t size);

typedef DW_VECTOR(const char *) dw_names;

/* Names as a set, in any letter case. dw_names_add() borrows the name, and says whether it was new. */
bool dw_names_have(const dw_names *names, const char *name);
bool dw_names_add(dw_arena *arena, dw_names *names, const char *name);
json_t *dw_names_json(const dw_names *names);
