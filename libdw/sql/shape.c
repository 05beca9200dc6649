/* Lists of columns. One that is wide and often searched gets an index, so that wide tables cost no more per name. */
#include "libdw/sql/tracer.h"

enum { NARROW = 16, SCANS_BEFORE_INDEXING = 6 };

/* Chains of positions, in rising order and counted from 1. It has room for the capacity of its shape. */
struct sql_index {
    size_t covered, mask;
    uint32_t *firsts, *lasts, *nexts;
};

sql_shape *sql_new_shape(sql_tracer *t)
{
    t->effort += sizeof(sql_shape);
    return dw_arena_alloc(t->scratch, 1, sizeof(sql_shape));
}

void sql_forget_index(sql_shape *shape)
{
    shape->index = NULL;
    shape->scans = 0;
}

void sql_reserve_columns(sql_tracer *t, sql_shape *shape, size_t more)
{
    if (shape->count + more <= shape->capacity)
        return;
    shape->capacity = DW_MAX(shape->count + more, 2 * shape->capacity);
    t->effort += shape->capacity * sizeof(sql_column);
    sql_column *items = dw_arena_alloc(t->scratch, shape->capacity, sizeof *items);
    shape->items = shape->count ? memcpy(items, shape->items, shape->count * sizeof *items) : items;
    shape->index = NULL;
}

void sql_add_column(sql_tracer *t, sql_shape *shape, sql_column column)
{
    sql_reserve_columns(t, shape, 1);
    shape->items[shape->count++] = column;
    shape->has_nicknames |= column.name && column.nickname;
}

sql_shape *sql_unexpanded(sql_tracer *t, const sql_name *table, sql_value *value)
{
    sql_shape *shape = sql_new_shape(t);
    sql_add_column(t, shape, (sql_column){ .value = value, .nickname = table });
    return shape;
}

/* Finding */

static size_t bucket_of(const struct sql_index *index, const sql_name *name)
{
    return name ? name->folded->hash & index->mask : 0;
}

static struct sql_index *new_index(sql_tracer *t, size_t capacity)
{
    size_t buckets = NARROW;
    while (buckets < capacity)
        buckets *= 2;
    t->effort += (2 * buckets + capacity) * sizeof(uint32_t);
    uint32_t *room = dw_arena_alloc(t->scratch, 2 * buckets + capacity, sizeof *room);
    struct sql_index *index = dw_arena_alloc(t->scratch, 1, sizeof *index);
    *index = (struct sql_index){ 0, buckets - 1, room, room + buckets, room + 2 * buckets };
    return index;
}

/* NULL while scanning is cheaper. */
static const struct sql_index *index_of(sql_tracer *t, sql_shape *shape)
{
    if (!shape->index && (shape->count <= NARROW || ++shape->scans <= SCANS_BEFORE_INDEXING))
        return NULL;
    if (!shape->index)
        shape->index = new_index(t, shape->capacity);
    struct sql_index *index = shape->index;
    while (index->covered < shape->count) {
        size_t bucket = bucket_of(index, shape->items[index->covered++].name);
        uint32_t last = index->lasts[bucket];
        *(last ? &index->nexts[last - 1] : &index->firsts[bucket]) = index->lasts[bucket] = (uint32_t)index->covered;
    }
    return index;
}

static bool is_called(const sql_column *column, const sql_name *name)
{
    return name ? sql_same(column->name, name) : !column->name;
}

static sql_column *scan(sql_tracer *t, sql_shape *shape, const sql_name *name, size_t start)
{
    for (size_t i = start; i < shape->count; i++, t->effort++)
        if (is_called(&shape->items[i], name))
            return &shape->items[i];
    return NULL;
}

static sql_column *follow(sql_tracer *t, sql_shape *shape, const sql_name *name, uint32_t link, size_t start)
{
    for (; link; link = shape->index->nexts[link - 1], t->effort++)
        if (link > start && is_called(&shape->items[link - 1], name))
            return &shape->items[link - 1];
    return NULL;
}

sql_column *sql_find_from(sql_tracer *t, sql_shape *shape, const sql_name *name, size_t start)
{
    if (!shape)
        return NULL;
    const struct sql_index *index = index_of(t, shape);
    return index ? follow(t, shape, name, index->firsts[bucket_of(index, name)], start) : scan(t, shape, name, start);
}

sql_column *sql_find(sql_tracer *t, sql_shape *shape, const sql_name *name)
{
    return sql_find_from(t, shape, name, 0);
}

sql_column *sql_find_next(sql_tracer *t, sql_shape *shape, const sql_column *column)
{
    size_t position = (size_t)(column - shape->items);
    const struct sql_index *index = index_of(t, shape);
    return index ? follow(t, shape, column->name, index->nexts[position], 0)
                 : scan(t, shape, column->name, position + 1);
}

/* Changing */

static bool is_same_table(const sql_value *a, const sql_value *b)
{
    return a == b || (a->kind == SQL_VALUE_LEAF && b->kind == SQL_VALUE_LEAF && a->origin == b->origin);
}

void sql_add_fallback(sql_tracer *t, sql_shape *shape, sql_fallback fallback)
{
    sql_fallback *own = &shape->fallback;
    bool both_in_tables = own->kind && fallback.kind && own->kind < SQL_IN_ELEMENTS && fallback.kind < SQL_IN_ELEMENTS;
    if (both_in_tables ? !is_same_table(own->value, fallback.value) : own->kind && own->kind == fallback.kind) {
        own->kind = both_in_tables ? SQL_IN_TABLES : SQL_IN_ELEMENTS;
        own->value = sql_carried_from(t, own->value, SQL_COPIES);
        sql_add_input(t, own->value, fallback.value);
    } else if (fallback.kind > own->kind) {
        *own = fallback;
    }
}

sql_shape *sql_rename_columns(sql_tracer *t, sql_shape *shape, sql_mentions names)
{
    if (!shape || !names.count)
        return shape;
    sql_shape *renamed = sql_new_shape(t);
    renamed->fallback = shape->fallback;
    sql_reserve_columns(t, renamed, DW_MAX(names.count, shape->count));
    size_t used = 0;
    for (; used < names.count && used < shape->count && shape->items[used].name; used++)
        sql_add_column(t, renamed, (sql_column){ names.items[used].name, shape->items[used].value });
    if (used < names.count && used == shape->count)
        return sql_trace_fail(t, names.items[0].span, DW_E_INVALID, "%zu names are given for %zu columns", names.count,
                              shape->count);

    /* From an unexpanded star on, nobody can say which column a name takes. */
    sql_shape rest = { shape->items + used, shape->count - used };
    sql_value *any = used < names.count ? sql_computed_from(t, sql_row(t, &rest, &names.items[used].span)) : NULL;
    for (size_t i = used; i < names.count; i++)
        sql_add_column(t, renamed, (sql_column){ names.items[i].name, any });
    for (size_t i = 0; i < rest.count; i++)
        sql_add_column(t, renamed, rest.items[i]);
    return renamed;
}
