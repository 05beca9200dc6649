/* Two hash tables with open addressing: the pool of names, and the map. Both stay at most half full. */
#include "libdw/sql/names.h"

enum { FIRST_POOL_CAPACITY = 256, FIRST_MAP_CAPACITY = 32, SHORT_NAME = 128 };

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return state ^ (state >> 29);
}

uint32_t sql_hash(const char *text, size_t length)
{
    /* An address differs from run to run, so no text can be written to collide. No result depends on the order. */
    static const char seed;
    uint64_t state = mix((uintptr_t)&seed, length), word = 0;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        state = mix(mix(state, word), 0);
    }
    for (word = 0; length; length--)
        word = word << 8 | (unsigned char)text[length - 1];
    return (uint32_t)(mix(mix(state, word), 0) >> 32);
}

/* Names */

static sql_name **slot_for(const sql_name_pool *pool, const char *text, size_t length, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        sql_name **slot = &pool->slots[i & (pool->capacity - 1)], *name = *slot;
        if (!name || (name->hash == hash && name->length == length && memcmp(name->text, text, length) == 0))
            return slot;
    }
}

static void grow_pool(sql_name_pool *pool)
{
    sql_name_pool old = *pool;
    pool->capacity = old.capacity ? 4 * old.capacity : FIRST_POOL_CAPACITY;
    pool->slots = dw_arena_alloc(pool->arena, pool->capacity, sizeof(sql_name *));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_for(pool, old.slots[i]->text, old.slots[i]->length, old.slots[i]->hash) = old.slots[i];
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static const sql_name *fold(sql_name_pool *pool, const sql_name *name)
{
    size_t i = 0;
    while (i < name->length && !is_upper(name->text[i]))
        i++;
    if (i == name->length)
        return name;

    char room[SHORT_NAME];
    char *lower = name->length <= sizeof room ? room : dw_arena_alloc(pool->arena, name->length, 1);
    for (i = 0; i < name->length; i++)
        lower[i] = (char)(is_upper(name->text[i]) ? name->text[i] - 'A' + 'a' : name->text[i]);
    return sql_intern(pool, lower, name->length);
}

sql_name *sql_intern(sql_name_pool *pool, const char *text, size_t length)
{
    if (2 * pool->count >= pool->capacity)
        grow_pool(pool);
    uint32_t hash = sql_hash(text, length);
    sql_name **slot = slot_for(pool, text, length, hash);
    if (*slot)
        return *slot;

    sql_name *name = *slot = dw_arena_alloc(pool->arena, 1, sizeof *name + length + 1);
    pool->count++;
    name->length = length;
    name->hash = hash;
    memcpy(name->text, text, length);
    name->folded = fold(pool, name);
    name->traits = name->folded == name ? sql_traits_of(name) : name->folded->traits;
    return name;
}

/* Maps */

struct sql_map_entry {
    const void *owner, *key;
    void *value;
};

static struct sql_map_entry *entry_for(const sql_map *map, const void *owner, const void *key)
{
    for (size_t i = (size_t)(mix(mix(0, (uintptr_t)owner), (uintptr_t)key) >> 32);; i++) {
        struct sql_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->owner || (entry->owner == owner && entry->key == key))
            return entry;
    }
}

static void grow_map(dw_arena *arena, sql_map *map)
{
    sql_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_MAP_CAPACITY;
    map->entries = dw_arena_alloc(arena, map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].owner)
            *entry_for(map, old.entries[i].owner, old.entries[i].key) = old.entries[i];
}

void *sql_map_get(const sql_map *map, const void *owner, const void *key)
{
    return map->count ? entry_for(map, owner, key)->value : NULL;
}

void sql_map_put(dw_arena *arena, sql_map *map, const void *owner, const void *key, void *value)
{
    if (2 * map->count >= map->capacity)
        grow_map(arena, map);
    struct sql_map_entry *entry = entry_for(map, owner, key);
    map->count += !entry->owner;
    *entry = (struct sql_map_entry){ owner, key, value };
}
