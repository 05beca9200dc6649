#include "libdw/base/vector.h"

#include "libdw/base/base.h"

void *dw_make_room(dw_arena *arena, void *items, size_t count, size_t size)
{
    /* Room doubles, so a vector can be full only at a power of two and needs no record of its capacity. */
    if (count & (count - 1))
        return items;
    void *larger = dw_arena_alloc(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

bool dw_names_have(const dw_names *names, const char *name)
{
    dw_each_of(known, *names)
        if (dw_equal_fold(known, name))
            return true;
    return false;
}

bool dw_names_add(dw_arena *arena, dw_names *names, const char *name)
{
    if (!name || dw_names_have(names, name))
        return false;
    DW_PUSH(arena, *names, name);
    return true;
}

json_t *dw_names_json(const dw_names *names)
{
    json_t *array = json_array();
    dw_each_of(name, *names)
        json_array_append_new(array, dw_json_text(name));
    return array;
}
