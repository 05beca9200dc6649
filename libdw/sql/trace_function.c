/* The columns of table functions: UNNEST, FLATTEN, explode() and the rest. They lead to the arguments. */
#include "libdw/sql/tracer.h"

typedef struct function {
    const sql_from *from;
    const sql_name *name;
    const sql_table_function *known; /* NULL if the dialect has no such function */
    DW_VECTOR(sql_value *) arguments;
    sql_value *element; /* computed from all of them, with the fields of the first */
} function;

static bool trace_arguments(sql_tracer *t, sql_scope *scope, function *f)
{
    const sql_expr *call = f->from->call;
    bool is_call = f->from->kind != SQL_FROM_PATH && call->kind == SQL_CALL;
    f->element = sql_new_carrier(t, SQL_COMPUTES);
    for (const sql_expr *argument = is_call ? call->first : call; argument;
         argument = is_call ? argument->next : NULL) {
        sql_value *value = sql_trace_expr(t, scope, argument);
        if (!value)
            return false;
        bool is_unpacked = !f->arguments.count && (!is_call || f->name->traits & WORD_CARRIES_FIRST);
        sql_add_input(t, f->element, is_unpacked ? value : sql_computed_from(t, value));
        DW_PUSH(t->scratch, f->arguments, value);
    }
    /* They decide how many rows come out. */
    return sql_note_use(t, f->element, DW_SQL_FILTER);
}

/* The names that the function gives its columns itself. */
static void add_own_columns(sql_tracer *t, const function *f, sql_shape *shape)
{
    const sql_from *from = f->from;
    for (size_t i = 0; i < from->declared.count; i++)
        sql_add_column(t, shape, (sql_column){ from->declared.items[i].name, f->element });
    if (!f->known || shape->count)
        return;
    for (const char *const *name = f->known->columns; name && *name; name++)
        sql_add_column(t, shape, (sql_column){ sql_name_of(&t->sql->names, *name), f->element });
    if (!f->known->columns)
        sql_add_column(t, shape, (sql_column){ from->alias ? from->alias : f->name, f->element });
}

static void apply_written_names(sql_tracer *t, const function *f, sql_shape *shape)
{
    sql_mentions written = f->from->columns;
    for (size_t i = 0; i < written.count; i++) {
        if (i < shape->count)
            shape->items[i].name = written.items[i].name;
        else
            sql_add_column(t, shape, (sql_column){ written.items[i].name, f->element });
    }
}

/* unnest(a, b) gives a column to each argument, and stack(2, a, b, c, d) deals them out in turn. */
static void deal_arguments(sql_tracer *t, const function *f, sql_shape *shape, size_t width)
{
    size_t skipped = sql_is_called(f->name, "stack"), dealt = f->arguments.count - DW_MIN(skipped, f->arguments.count);
    if (width < 2 || !dealt || !(skipped || (sql_is_called(f->name, "unnest") && dealt == width)))
        return;
    for (size_t i = 0; i < width; i++)
        shape->items[i].value = sql_new_carrier(t, SQL_COMPUTES);
    for (size_t i = 0; i < dealt; i++)
        sql_add_input(t, shape->items[i % width].value, f->arguments.items[skipped + i]);
}

/* inline(), and unnest() with a name for each, give a column to each field of the structs. */
static void deal_fields(sql_tracer *t, const function *f, sql_shape *shape, size_t width)
{
    const sql_shape *fields = f->element->fields;
    if (width < 2 || !fields || fields->count != width || f->arguments.count != 1 || (f->known && f->known->columns))
        return;
    for (size_t i = 0; i < width; i++)
        if (fields->items[i].name)
            shape->items[i].value = sql_pick(t, f->element, fields->items[i].name);
}

static void add_columns(sql_tracer *t, const function *f, sql_shape *shape)
{
    const sql_from *from = f->from;
    bool is_unnest = from->kind == SQL_FROM_PATH || sql_is_called(f->name, "unnest");
    /* An array of unknown type is taken to hold structs if it has no alias, and plain values if it has. */
    sql_shape *fields = f->element->fields;
    bool holds_structs = !from->alias || (fields && !sql_find(t, fields, NULL));
    bool is_inline = dw_starts_with(f->name->folded->text, "inline");
    if (!from->columns.count && (is_inline || (is_unnest && holds_structs && sql_traces(t, SQL_ELEMENT_TABLES)))) {
        sql_expand_fields(t, f->element, f->name, shape);
        return;
    }
    add_own_columns(t, f, shape);
    apply_written_names(t, f, shape);
    if (!shape->count && !f->known)
        sql_add_column(t, shape, (sql_column){ .value = sql_computed_from(t, f->element), .nickname = f->name });
}

sql_shape *sql_trace_function(sql_tracer *t, sql_scope *scope, const sql_from *from)
{
    static const sql_table_function path = { "path" };
    function f = { from, from->call->name ? from->call->name : sql_make_name(t, "an array") };
    if (!trace_arguments(t, scope, &f))
        return NULL;
    for (const sql_table_function *known = t->sql->dialect->table_functions; known->name; known++)
        if (sql_is_called(f.name, known->name))
            f.known = known;
    if (from->kind == SQL_FROM_PATH)
        f.known = &path;

    sql_shape *shape = sql_new_shape(t);
    add_columns(t, &f, shape);
    /* The last of the written names is the counter's, if there are more than the function needs. */
    size_t needed = DW_MAX(from->declared.count, sql_is_called(f.name, "unnest") ? f.arguments.count : 1);
    for (size_t i = 0; f.known && f.known->columns && f.known->columns[i]; i++)
        needed = DW_MAX(needed, i + 1);
    bool names_counter = from->counter && from->columns.count > needed;
    deal_arguments(t, &f, shape, shape->count - names_counter);
    deal_fields(t, &f, shape, shape->count - names_counter);

    /* The alias of a function with one column names that column too. */
    if (shape->count == 1 && shape->items[0].value == f.element && from->alias) {
        shape->items[0].nickname = from->alias;
        shape->has_nicknames = true;
    }
    if (from->counter && !names_counter)
        sql_add_column(t, shape, (sql_column){ from->counter, sql_computed_from(t, f.element) });
    if (from->kind == SQL_FROM_PATH || (f.name->traits & WORD_CARRIES_FIRST && f.name->traits & WORD_GENERATOR))
        shape->fallback = (sql_fallback){ SQL_IN_ELEMENTS, f.element };
    sql_forget_index(shape);
    return shape;
}
