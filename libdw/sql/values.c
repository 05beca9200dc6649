/* The graph of values: building it, and searching it for the columns of tables. */
#include "libdw/sql/tracer.h"

enum { VISIT_EFFORT = 4 };

sql_value *sql_new_computed(sql_tracer *t)
{
    t->effort += sizeof(sql_value);
    return dw_arena_alloc(t->scratch, 1, sizeof(sql_value));
}

sql_value *sql_new_copy(sql_tracer *t)
{
    sql_value *value = sql_new_computed(t);
    value->copies = true;
    return value;
}

bool sql_add_input(sql_tracer *t, sql_value *value, sql_value *input)
{
    if (!input)
        return false;
    t->effort += SQL_LIST_OVERHEAD * sizeof(void *);
    SQL_APPEND(t->scratch, value->inputs, input);
    return true;
}

void sql_add_column(sql_tracer *t, sql_shape *shape, sql_column column)
{
    t->effort += SQL_LIST_OVERHEAD * sizeof column;
    SQL_APPEND(t->scratch, *shape, column);
}

sql_value *sql_whole_row(sql_tracer *t, sql_shape shape)
{
    sql_value *row = sql_new_computed(t);
    for (size_t i = 0; i < shape.count; i++)
        sql_add_input(t, row, shape.items[i].value);
    return row;
}

/* Tables */

/* For strings that end up in the result. */
static const char *keep(sql_tracer *t, const char *text)
{
    size_t length = strlen(text);
    t->effort += length;
    return dw_arena_strndup(&t->sql->arena, text, length);
}

static sql_value *new_leaf(sql_tracer *t, sql_table *table, const char *column)
{
    sql_value *leaf = sql_new_computed(t);
    leaf->table = table;
    leaf->column = column;
    return leaf;
}

sql_shape sql_table_shape(sql_tracer *t, const dw_sql_table *known, const char *written_name)
{
    /* One leaf for each column, however often its table is read, so that leaves compare by address. */
    t->effort += t->tables.count;
    for (size_t i = 0; i < t->tables.count; i++)
        if (dw_equal(t->tables.items[i]->id, known->id))
            return t->tables.items[i]->shape;

    sql_table *table = dw_arena_alloc(t->scratch, 1, sizeof *table);
    table->id = keep(t, known->id);
    size_t count = known->columns ? known->column_count : 0;
    if (!count)
        sql_add_column(t, &table->shape, (sql_column){ .value = new_leaf(t, table, NULL), .nickname = written_name });
    for (size_t i = 0; i < count; i++) {
        const char *name = keep(t, known->columns[i]);
        sql_add_column(t, &table->shape, (sql_column){ name, new_leaf(t, table, name) });
    }
    SQL_APPEND(t->scratch, t->tables, table);
    return table->shape;
}

static sql_value *pick_from_table(sql_tracer *t, sql_table *table, const char *name)
{
    const sql_column *picked = sql_find_named(t, table->picked, name);
    if (picked)
        return picked->value;
    sql_value *leaf = new_leaf(t, table, name);
    sql_add_column(t, &table->picked, (sql_column){ name, leaf });
    return leaf;
}

sql_value *sql_pick(sql_tracer *t, sql_value *star, const char *name)
{
    /* Behind a star are tables, which have the column, or the arguments of a function, which it is computed from. */
    sql_value *value = sql_new_copy(t), *computed = sql_new_computed(t);
    for (sql_value *leaf = sql_search(t, star); leaf; leaf = leaf->next_leaf) {
        if (!leaf->column && sql_is_copied(t, leaf))
            sql_add_input(t, value, pick_from_table(t, leaf->table, name));
        else
            sql_add_input(t, computed, leaf);
    }
    sql_add_input(t, value, computed);
    return value;
}

/* Searching */

typedef struct search {
    size_t number;
    struct sql_visit *current;
    sql_value **last_leaf;
} search;

/* Goes down to `value`, unless the search has come to it in the same way before. */
static void enter(search *s, sql_value *value, bool copied)
{
    struct sql_visit *visit = copied ? &value->as_copy : &value->as_ingredient;
    if (visit->search == s->number)
        return;
    if (value->table && value->as_copy.search != s->number && value->as_ingredient.search != s->number) {
        *s->last_leaf = value;
        s->last_leaf = &value->next_leaf;
    }
    *visit = (struct sql_visit){ .search = s->number, .came_from = s->current, .value = value };
    s->current = visit;
}

sql_value *sql_search(sql_tracer *t, sql_value *value)
{
    sql_value *leaves = NULL;
    search s = { .number = ++t->searches, .last_leaf = &leaves };
    for (enter(&s, value, true); s.current; t->effort += VISIT_EFFORT) {
        struct sql_visit *visit = s.current;
        sql_value *at = visit->value;
        if (visit->next_input < at->inputs.count)
            enter(&s, at->inputs.items[visit->next_input++], at->copies && visit == &at->as_copy);
        else
            s.current = visit->came_from;
    }
    *s.last_leaf = NULL;
    return leaves;
}

bool sql_is_copied(const sql_tracer *t, const sql_value *leaf)
{
    return leaf->as_ingredient.search != t->searches;
}
