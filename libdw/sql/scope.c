/* Finds what a name means. A column that is known to exist always wins over one that an unexpanded star might hold. */
#include "libdw/sql/tracer.h"

enum { MOST_SUGGESTIONS_TRIED = 2000 };

/* The columns that a name could be. Two of them make it ambiguous. */
typedef struct candidates {
    const sql_column *first, *second;
} candidates;

static void charge_for_comparing(sql_tracer *t, size_t count, const char *name)
{
    t->effort += count * (2 + strlen(name) / 16);
}

sql_column *sql_find_named(sql_tracer *t, sql_shape shape, const char *name)
{
    charge_for_comparing(t, shape.count, name);
    for (size_t i = 0; i < shape.count; i++)
        if (dw_equal_fold(shape.items[i].name, name))
            return &shape.items[i];
    return NULL;
}

/* Within one source, the first of a name wins. A nickname counts only where no name matches. */
static candidates named_candidates(sql_tracer *t, sql_shape shape, const char *name)
{
    candidates found = { 0 }, nicknamed = { 0 };
    charge_for_comparing(t, shape.count, name);
    for (size_t i = 0; i < shape.count; i++) {
        const sql_column *column = &shape.items[i];
        if (!dw_equal_fold(column->name, name)) {
            if (column->name && dw_equal_fold(column->nickname, name))
                nicknamed.first = column;
        } else if (!found.first) {
            found.first = column;
        } else if (column->source != found.first->source) {
            found.second = column;
        }
    }
    return found.first ? found : nicknamed;
}

static bool leads_nowhere(const sql_column *star)
{
    return !star->value->table && !star->value->inputs.count;
}

/* Stars that would give the same answer do not compete. */
static candidates star_candidates(sql_shape shape)
{
    candidates found = { 0 };
    for (size_t i = 0; i < shape.count; i++) {
        const sql_column *column = &shape.items[i];
        if (column->name)
            continue;
        if (!found.first)
            found.first = column;
        else if (column->value != found.first->value && !(leads_nowhere(column) && leads_nowhere(found.first)))
            found.second = column;
    }
    return found;
}

static sql_value *choose(sql_tracer *t, candidates found, const char *name, size_t offset)
{
    if (!found.second)
        return found.first->name ? found.first->value : sql_pick(t, found.first->value, name);
    if (found.first->name)
        return sql_fail(t->sql, offset, t->err, DW_E_INVALID, "column %s is in more than one table; qualify it", name);
    return sql_fail(t->sql, offset, t->err, DW_E_NOT_FOUND,
                    "column %s could be in %s or in %s, whose columns are not known", name, found.first->nickname,
                    found.second->nickname);
}

static sql_value *fail_unknown_column(sql_tracer *t, sql_shape shape, const char *name, size_t offset)
{
    dw_nearest nearest = { .wanted = name };
    for (size_t i = 0; i < shape.count && i < MOST_SUGGESTIONS_TRIED; i++)
        dw_nearest_offer(&nearest, shape.items[i].name);
    dw_error_set(t->err, DW_E_NOT_FOUND, "unknown column %s", name);
    sql_locate(t->sql, offset, t->err);
    return dw_nearest_advise(&nearest, "no table in scope has it", t->err);
}

sql_value *sql_resolve_in(sql_tracer *t, sql_shape shape, const char *name, size_t offset)
{
    if (!sql_within_budget(t))
        return NULL;
    candidates found = named_candidates(t, shape, name);
    if (!found.first)
        found = star_candidates(shape);
    if (found.first)
        return choose(t, found, name, offset);
    if (sql_listed(t->sql->dialect->implicit_names, name))
        return sql_new_computed(t);
    return fail_unknown_column(t, shape, name, offset);
}

static void note_read(sql_scope *scope, size_t source)
{
    scope->lowest_read = DW_MIN(scope->lowest_read, source);
    scope->highest_read = DW_MAX(scope->highest_read, source);
}

static const sql_source *read_source(sql_tracer *t, sql_scope *scope, const char *schema, const char *name)
{
    charge_for_comparing(t, scope->sources.count, name);
    for (size_t i = 0; i < scope->sources.count; i++) {
        const sql_source *source = &scope->sources.items[i];
        if (dw_equal_fold(source->name, name) &&
            (!schema || !source->schema || dw_equal_fold(source->schema, schema))) {
            note_read(scope, i);
            return source;
        }
    }
    return NULL;
}

static const sql_source *resolve_qualifier(sql_tracer *t, sql_scope *scope, const sql_expr *expr)
{
    for (; scope; scope = scope->outer) {
        const sql_source *source = read_source(t, scope, expr->schema, expr->table);
        if (source)
            return source;
    }
    return sql_fail(t->sql, expr->span.start, t->err, DW_E_NOT_FOUND, "no table or alias in scope is named %s",
                    expr->table);
}

static sql_shape visible_columns(const sql_scope *scope)
{
    sql_shape shape = scope->columns;
    return scope->first_column ? (sql_shape){ shape.items + scope->first_column, shape.count - scope->first_column }
                               : shape;
}

/* False if the name means nothing in this one scope. Otherwise `value` is what it means, or NULL after an error. */
static bool resolve_here(sql_tracer *t, sql_scope *scope, const sql_expr *column, sql_value **value)
{
    sql_shape columns = visible_columns(scope);
    candidates found = named_candidates(t, columns, column->text);
    if (!found.first && scope->sees_aliases) {
        const sql_column *output = sql_find_named(t, scope->outputs, column->text);
        if (output) {
            *value = output->value;
            return true;
        }
    }
    if (!found.first)
        found = star_candidates(columns);
    if (!found.first)
        return false;
    note_read(scope, found.first->source);
    *value = choose(t, found, column->text, column->span.start);
    return true;
}

static sql_value *resolve_unqualified(sql_tracer *t, sql_scope *innermost, const sql_expr *column)
{
    sql_value *value = NULL;
    if (resolve_here(t, innermost, column, &value))
        return value;
    for (sql_scope *scope = innermost->outer; scope; scope = scope->outer)
        if (resolve_here(t, scope, column, &value))
            return value;

    /* It is no column. It may be a whole row, as in to_json(t), or an alias where we did not expect one. */
    for (sql_scope *scope = innermost; scope; scope = scope->outer) {
        const sql_source *source = read_source(t, scope, NULL, column->text);
        if (source)
            return sql_whole_row(t, source->shape);
    }
    const sql_column *output = sql_find_named(t, innermost->outputs, column->text);
    return output ? output->value : sql_resolve_in(t, visible_columns(innermost), column->text, column->span.start);
}

sql_value *sql_resolve_column(sql_tracer *t, sql_scope *scope, const sql_expr *column)
{
    if (!column->table)
        return sql_within_budget(t) ? resolve_unqualified(t, scope, column) : NULL;
    const sql_source *source = resolve_qualifier(t, scope, column);
    return source ? sql_resolve_in(t, source->shape, column->text, column->span.start) : NULL;
}

const sql_shape *sql_resolve_star(sql_tracer *t, sql_scope *scope, const sql_expr *star)
{
    if (!sql_within_budget(t))
        return NULL;
    if (!star->table && !scope->sources.count)
        return sql_fail(t->sql, star->span.start, t->err, DW_E_INVALID, "there is no table for * to read");
    if (!star->table)
        return &scope->columns;
    const sql_source *source = resolve_qualifier(t, scope, star);
    return source ? &source->shape : NULL;
}
