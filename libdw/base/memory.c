#include <stdalign.h>
#include <stdarg.h>

#include "libdw/base/base.h"

enum { BLOCK_BYTES = 16 * 1024 };

struct dw_arena_block {
    struct dw_arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *must_have(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

static size_t product(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        must_have(NULL);
    return bytes ? bytes : 1;
}

static void *allocate_for_jansson(size_t size)
{
    return must_have(malloc(size));
}

__attribute__((constructor)) static void make_jansson_infallible(void)
{
    json_set_alloc_funcs(allocate_for_jansson, free);
}

void *dw_alloc(size_t count, size_t size)
{
    return must_have(calloc(1, product(count, size)));
}

void *dw_resize(void *memory, size_t count, size_t size)
{
    return must_have(realloc(memory, product(count, size)));
}

char *dw_strdup(const char *text)
{
    return must_have(strdup(text));
}

char *dw_strndup(const char *text, size_t length)
{
    return must_have(strndup(text, length));
}

void dw_free_cleanup(void *variable)
{
    free(*(void **)variable);
}

void *dw_take_pointer(void *variable)
{
    void *pointer = *(void **)variable;
    *(void **)variable = NULL;
    return pointer;
}

void *dw_arena_alloc(dw_arena *arena, size_t count, size_t size)
{
    size_t bytes = (product(count, size) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct dw_arena_block *block = arena->blocks;
    if (!block || block->size - block->used < bytes) {
        bool large = bytes > BLOCK_BYTES / 8;
        size_t room = large ? bytes : BLOCK_BYTES;
        block = dw_alloc(1, sizeof *block + room);
        block->size = room;
        /* A large item gets a block to itself, behind the one being filled, whose room would otherwise be lost. */
        struct dw_arena_block **place = large && arena->blocks ? &arena->blocks->next : &arena->blocks;
        block->next = *place;
        *place = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

char *dw_arena_strndup(dw_arena *arena, const char *text, size_t length)
{
    return memcpy(dw_arena_alloc(arena, length + 1, 1), text, length);
}

char *dw_arena_strdup(dw_arena *arena, const char *text)
{
    return text ? dw_arena_strndup(arena, text, strlen(text)) : NULL;
}

char *dw_arena_format(dw_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *text = dw_vformat(format, args);
    va_end(args);
    return dw_arena_strndup(arena, text, strlen(text));
}

const char *dw_arena_text(dw_arena *arena, char *text)
{
    const char *copy = dw_arena_strdup(arena, text);
    free(text);
    return copy;
}

json_t *dw_arena_json(dw_arena *arena, json_t *value)
{
    if (!arena->kept)
        arena->kept = json_array();
    json_array_append_new(arena->kept, value);
    return value;
}

void dw_arena_cleanup(dw_arena *arena)
{
    while (arena->blocks) {
        struct dw_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    json_decref(arena->kept);
    arena->kept = NULL;
}
