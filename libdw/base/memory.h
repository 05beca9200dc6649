/* Allocation never fails: out of memory ends the process, and its supervisor starts another.
 * Arguments are borrowed and results are owned, unless a comment says otherwise. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "libdw/base/error.h"

/* `dw_auto(dw_store) *store = ...` calls dw_store_cleanup(&store) at the end of the scope. */
#define dw_auto(type) __attribute__((cleanup(type##_cleanup))) type
#define dw_autofree __attribute__((cleanup(dw_free_cleanup)))

/* Moves a pointer out of a cleanup variable. */
#define dw_take(variable) ((__typeof__(variable))dw_take_pointer(&(variable)))

#define DW_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

DW_ALLOCATES void *dw_alloc(size_t count, size_t size); /* zeroed */
DW_ALLOCATES void *dw_resize(void *memory, size_t count, size_t size);
DW_ALLOCATES char *dw_strdup(const char *text);
DW_ALLOCATES char *dw_strndup(const char *text, size_t length);
void dw_free_cleanup(void *variable);
void *dw_take_pointer(void *variable);

/* An arena frees a whole scope at once. Start one as `dw_auto(dw_arena) arena = { 0 };`. */
typedef struct dw_arena {
    struct dw_arena_block *blocks;
    json_t *kept;
} dw_arena;

DW_ALLOCATES void *dw_arena_alloc(dw_arena *arena, size_t count, size_t size); /* zeroed */
DW_ALLOCATES char *dw_arena_strndup(dw_arena *arena, const char *text, size_t length);
char *dw_arena_strdup(dw_arena *arena, const char *text); /* NULL stays NULL */
DW_ALLOCATES char *dw_arena_format(dw_arena *arena, const char *format, ...) DW_PRINTF(2, 3);
/* These two take over their argument and return it borrowed. NULL stays NULL. */
const char *dw_arena_text(dw_arena *arena, char *text);
json_t *dw_arena_json(dw_arena *arena, json_t *value);
void dw_arena_cleanup(dw_arena *arena);
