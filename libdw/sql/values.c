/* Builds the graph of values. */
#include "libdw/sql/tracer.h"

/* A recursive CTE can take a field of a field without end. Past this, a field counts as all of its struct. */
enum { DEEPEST_PICK = 8 };

sql_value *sql_new_carrier(sql_tracer *t, sql_effect effect)
{
    t->effort += sizeof(sql_value);
    sql_value *value = dw_arena_alloc(t->scratch, 1, sizeof *value);
    value->kind = SQL_VALUE_CARRIER;
    value->effect = effect;
    return value;
}

sql_value *sql_new_computed(sql_tracer *t)
{
    sql_value *value = sql_new_carrier(t, SQL_COMPUTES);
    value->kind = SQL_VALUE_OPAQUE;
    return value;
}

bool sql_add_input(sql_tracer *t, sql_value *value, sql_value *input)
{
    if (!input)
        return false;
    /* Skips a link that adds nothing, so that searches along a chain of CTEs stay short. */
    if (value->kind == SQL_VALUE_OPAQUE && input->kind == SQL_VALUE_OPAQUE && input->inputs.count == 1 &&
        input->effect <= value->effect && !input->doubt)
        input = input->inputs.items[0];
    t->effort += DW_VECTOR_OVERHEAD * sizeof(void *);
    DW_PUSH(t->scratch, value->inputs, input);
    if (value->kind == SQL_VALUE_CARRIER && !value->fields)
        value->fields = input->fields;
    return true;
}

sql_value *sql_computed_from(sql_tracer *t, sql_value *input)
{
    sql_value *value = sql_new_computed(t);
    return sql_add_input(t, value, input) ? value : NULL;
}

sql_value *sql_carried_from(sql_tracer *t, sql_value *input, sql_effect effect)
{
    sql_value *value = sql_new_carrier(t, effect);
    return sql_add_input(t, value, input) ? value : NULL;
}

static sql_value *new_leaf(sql_tracer *t, sql_origin *origin, const dw_span *span)
{
    sql_value *leaf = sql_new_carrier(t, SQL_COPIES);
    leaf->kind = SQL_VALUE_LEAF;
    leaf->origin = origin;
    leaf->span = span;
    return leaf;
}

sql_value *sql_read(sql_tracer *t, sql_value *value, const dw_span *span)
{
    return value && value->kind == SQL_VALUE_LEAF && !value->span ? new_leaf(t, value->origin, span) : value;
}

sql_value *sql_row(sql_tracer *t, const sql_shape *shape, const dw_span *span)
{
    if (!shape)
        return NULL;
    sql_value *row = sql_new_computed(t);
    row->kind = SQL_VALUE_ROW;
    row->fields = sql_new_shape(t);
    row->fields->fallback = (sql_fallback){ shape->fallback.kind, sql_read(t, shape->fallback.value, span) };
    sql_reserve_columns(t, row->fields, shape->count);
    for (size_t i = 0; i < shape->count; i++) {
        sql_column field = shape->items[i];
        field.value = sql_read(t, field.value, span);
        sql_add_column(t, row->fields, field);
        sql_add_input(t, row, field.value);
    }
    return row;
}

/* Tables */

static void remember(sql_tracer *t, const void *owner, const void *key, void *value)
{
    t->effort += SQL_MAP_ENTRY_BYTES;
    sql_map_put(t->scratch, &t->memo, owner, key, value);
}

static sql_origin *new_origin(sql_tracer *t, sql_table *table, const sql_name *name)
{
    t->effort += sizeof(sql_origin);
    sql_origin *origin = dw_arena_alloc(t->scratch, 1, sizeof *origin);
    origin->table = table;
    origin->name = name;
    return origin;
}

static sql_table *new_table(sql_tracer *t, const sql_name *id, const dw_sql_table *known, const sql_from *from)
{
    sql_table *table = dw_arena_alloc(t->scratch, 1, sizeof *table);
    table->id = id->text;
    table->is_open = !known->columns || !known->column_count;
    sql_value *others = new_leaf(t, new_origin(t, table, NULL), NULL);
    if (table->is_open) {
        table->shape = sql_unexpanded(t, from->path.items[from->path.count - 1].name, others);
        return table;
    }
    table->shape = sql_new_shape(t);
    table->shape->fallback = (sql_fallback){ SQL_IN_TABLE, others };
    sql_reserve_columns(t, table->shape, known->column_count);
    for (size_t i = 0; i < known->column_count; i++) {
        const sql_name *name = sql_name_of(&t->sql->names, known->columns[i]);
        sql_add_column(t, table->shape, (sql_column){ name, new_leaf(t, new_origin(t, table, name), NULL) });
    }
    return table;
}

sql_table *sql_look_up(sql_tracer *t, const sql_from *from)
{
    dw_sql_table known = { 0 };
    if (!t->lookup || !t->lookup(t->ctx, &from->relation, &known))
        return NULL;
    const sql_name *id = sql_name_of(&t->sql->names, known.id);
    sql_table *table = sql_map_get(&t->memo, id, NULL);
    if (!table)
        remember(t, id, NULL, table = new_table(t, id, &known, from));
    return table;
}

/* Picks. Their inputs are found only once the graph is whole, one level at a time, so they take no recursion. */

static sql_value *pick_from_table(sql_tracer *t, const sql_value *star, const sql_name *name)
{
    sql_table *table = star->origin->table;
    /* The column may be listed after all, if an alias or a star's EXCEPT has hidden it. */
    const sql_column *listed = sql_find(t, table->shape, name);
    sql_origin *origin = listed ? listed->value->origin : sql_map_get(&t->memo, table, name->folded);
    if (!origin) {
        origin = new_origin(t, table, name);
        origin->is_unlisted = !table->is_open;
        remember(t, table, name->folded, origin);
        DW_PUSH(t->scratch, table->picked, origin);
    }
    return new_leaf(t, origin, star->span);
}

sql_value *sql_pick(sql_tracer *t, sql_value *whole, const sql_name *name)
{
    if (!whole || whole->kind == SQL_VALUE_OPAQUE)
        return whole;
    if (whole->kind == SQL_VALUE_LEAF)
        return whole->origin->name ? sql_computed_from(t, whole) : pick_from_table(t, whole, name);
    if (whole->pick_depth == DEEPEST_PICK)
        return sql_computed_from(t, whole);

    sql_value *pick = sql_map_get(&t->memo, whole, name->folded);
    if (pick)
        return pick;
    pick = sql_new_carrier(t, SQL_COPIES);
    pick->kind = SQL_VALUE_PICK;
    pick->whole = whole;
    pick->name = name;
    pick->pick_depth = (uint8_t)(whole->pick_depth + 1);
    const sql_column *field = sql_find(t, whole->fields, name);
    pick->fields = field ? field->value->fields : NULL;
    remember(t, whole, name->folded, pick);
    return pick;
}

static void expand_over_row(sql_tracer *t, sql_value *pick, sql_value *row)
{
    const sql_column *field = sql_find(t, row->fields, pick->name);
    if (field) {
        sql_add_input(t, pick, field->value);
        return;
    }
    for (field = sql_find(t, row->fields, NULL); field; field = sql_find_next(t, row->fields, field))
        sql_add_input(t, pick, sql_pick(t, field->value, pick->name));
    sql_value *elsewhere = row->fields->fallback.value;
    if (!pick->inputs.count)
        sql_add_input(t, pick, elsewhere ? sql_pick(t, elsewhere, pick->name) : row);
}

void sql_expand(sql_tracer *t, sql_value *pick)
{
    if (pick->kind != SQL_VALUE_PICK)
        return;
    sql_value *whole = pick->whole;
    sql_expand(t, whole); /* at most DEEPEST_PICK deep */
    if (whole->kind == SQL_VALUE_ROW) {
        expand_over_row(t, pick, whole);
    } else if (!sql_find(t, whole->except, pick->name)) {
        pick->effect = whole->effect;
        for (size_t i = 0; i < whole->inputs.count; i++)
            sql_add_input(t, pick, sql_pick(t, whole->inputs.items[i], pick->name));
    }
    pick->kind = SQL_VALUE_CARRIER;
}
