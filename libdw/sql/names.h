/* Names are interned, so that they compare by address, and what is known of a word is looked up once. */
#pragma once

#include "libdw/base/base.h"

#pragma GCC visibility push(hidden)

/* What a word can be. They hold for the word in any case, and the grammar ignores them in a quoted name. */
typedef enum {
    WORD_RESERVED = 1 << 0,
    WORD_NEEDS_AS = 1 << 1,     /* a name, but an alias only after AS, since it may start the next clause */
    WORD_OPENS_CLAUSE = 1 << 2, /* likewise, but only when certain words follow it */
    WORD_OPENS_TERM = 1 << 3,   /* it may start a form other than a column or a call */
    WORD_CONSTANT = 1 << 4,
    WORD_DATE_PART = 1 << 5,
    WORD_INTERVAL_UNIT = 1 << 6,

    /* Functions */
    WORD_AGGREGATE = 1 << 7,
    WORD_GENERATOR = 1 << 8,     /* in a select list, it makes any number of rows out of one */
    WORD_CARRIES_FIRST = 1 << 9, /* its result has the fields of its first argument, or of that one's elements */
    WORD_CARRIES_ALL = 1 << 10,  /* or those of any argument */
    WORD_COALESCES = 1 << 11,
} sql_trait;

typedef struct sql_name {
    const struct sql_name *folded; /* in lower case; only ASCII is folded, as in the warehouses */
    size_t length;
    uint32_t hash;
    unsigned traits;
    char text[];
} sql_name;

typedef struct sql_name_pool {
    dw_arena *arena;
    sql_name **slots;
    size_t count, capacity;
} sql_name_pool;

sql_name *sql_intern(sql_name_pool *pool, const char *text, size_t length);

static inline const sql_name *sql_name_of(sql_name_pool *pool, const char *text)
{
    return sql_intern(pool, text, strlen(text));
}

/* In any case. NULL matches nothing. */
static inline bool sql_same(const sql_name *a, const sql_name *b)
{
    return a && b && a->folded == b->folded;
}

static inline bool sql_is_called(const sql_name *name, const char *lower_case)
{
    return name && *name->folded->text == *lower_case && strcmp(name->folded->text, lower_case) == 0;
}

uint32_t sql_hash(const char *text, size_t length);

/* words.c */
unsigned sql_traits_of(const sql_name *folded);

/* A map from a pair of addresses to a third, in an arena. */
typedef struct sql_map {
    struct sql_map_entry *entries;
    size_t count, capacity;
} sql_map;

/* What an entry can take, with the room around it and the tables that it has outgrown. */
enum { SQL_MAP_ENTRY_BYTES = 128 };

void *sql_map_get(const sql_map *map, const void *owner, const void *key);
/* `owner` is not NULL. */
void sql_map_put(dw_arena *arena, sql_map *map, const void *owner, const void *key, void *value);

#pragma GCC visibility pop
