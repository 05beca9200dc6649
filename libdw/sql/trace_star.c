/* Expands stars, with their EXCEPT, REPLACE, RENAME and LIKE, and columns(...). */
#include "libdw/sql/tracer.h"

/* An unexpanded star, less some names. */
static sql_value *star_without(sql_tracer *t, sql_value *star, sql_shape *names)
{
    if (!names || !names->count)
        return star;
    sql_value *rest = sql_carried_from(t, star, SQL_COPIES);
    rest->except = names;
    return rest;
}

sql_shape *sql_without(sql_tracer *t, const sql_shape *shape, sql_shape *names, const dw_span *span)
{
    sql_shape *rest = sql_new_shape(t);
    rest->fallback = (sql_fallback){ shape->fallback.kind, sql_read(t, shape->fallback.value, span) };
    for (size_t i = 0; i < shape->count; i++, t->effort++) {
        sql_column column = shape->items[i];
        if (column.name && sql_find(t, names, column.name))
            continue;
        column.source = 0;
        column.value = sql_read(t, column.value, span);
        if (!column.name)
            column.value = star_without(t, column.value, names);
        sql_add_column(t, rest, column);
    }
    return rest;
}

void sql_expand_fields(sql_tracer *t, sql_value *value, const sql_name *name, sql_shape *shape)
{
    const sql_shape *fields = value->fields;
    if (!fields) {
        sql_add_column(t, shape, (sql_column){ .value = sql_carried_from(t, value, SQL_COPIES), .nickname = name });
        return;
    }
    for (size_t i = 0; i < fields->count; i++) {
        const sql_column *field = &fields->items[i];
        sql_add_column(
            t, shape,
            (sql_column){ field->name, field->name ? sql_pick(t, value, field->name) : value, field->nickname });
    }
    if (fields->fallback.kind == SQL_IN_TABLE)
        sql_add_fallback(t, shape, (sql_fallback){ SQL_IN_TABLE, value });
}

/* What a star covers */

static sql_shape *fields_of(sql_tracer *t, sql_value *value, const sql_name *name)
{
    sql_shape *fields = value ? sql_new_shape(t) : NULL;
    if (fields)
        sql_expand_fields(t, value, name ? name : sql_make_name(t, "a struct"), fields);
    return fields;
}

static sql_shape *covered_by(sql_tracer *t, sql_scope *scope, const sql_expr *star)
{
    sql_mentions qualifier = star->star->qualifier;
    const sql_expr *call = star->first ? sql_unwrap(star->first) : NULL;
    if (call && call->kind == SQL_CALL && call->name->traits & WORD_GENERATOR &&
        !(call->name->traits & WORD_CARRIES_FIRST))
        return sql_trace_function(t, scope, &(sql_from){ SQL_FROM_FUNCTION, .call = call });
    if (star->first)
        return fields_of(t, sql_trace_expr(t, scope, star->first), sql_implied_name(star->first));
    if (!qualifier.count && !scope->sources.count && !scope->columns->count)
        return sql_trace_fail(t, star->span, DW_E_INVALID, "there is no table for * to read");
    if (!qualifier.count)
        return scope->columns;

    const sql_name *name = qualifier.items[qualifier.count - 1].name;
    const sql_source *source = sql_find_source(t, scope, qualifier);
    if (source) {
        /* The star of an unnested array is that of its structs. */
        sql_fallback elements = source->shape->fallback;
        bool is_struct = source->from->call && elements.kind == SQL_IN_ELEMENTS && sql_traces(t, SQL_ELEMENT_TABLES);
        return is_struct ? fields_of(t, elements.value, name) : source->shape;
    }
    if (scope->any_qualifier)
        return scope->columns;
    if (!sql_traces(t, SQL_DOTTED_FIELDS))
        return sql_trace_fail(t, star->span, DW_E_NOT_FOUND, "no table or alias in scope is named %s", name->text);
    sql_expr column = { SQL_COLUMN, .span = star->span, .name = name, .path = qualifier };
    return fields_of(t, sql_resolve_path(t, scope, &column), name);
}

/* Modifiers */

typedef struct changes {
    sql_shape *covered;
    sql_shape *by_name; /* what becomes of each: no value if it is dropped, and any new name as the nickname */
    sql_shape *dropped; /* those that are dropped from one source only, which is in `source` */
} changes;

/* Notes that the text names the column. One that is missing is no failure: it was on its way out anyway. */
static sql_value *mention_covered(sql_tracer *t, sql_shape *covered, const sql_mention *mention)
{
    sql_value *first = NULL;
    const sql_column *column = sql_find(t, covered, mention->name);
    for (; column; column = sql_find_next(t, covered, column)) {
        first = first ? first : column->value;
        sql_note_naming(t, column->value, mention);
    }
    if (first || (!covered->fallback.value && !sql_find(t, covered, NULL)))
        return sql_read(t, first, &mention->span);
    return sql_resolve_in(t, covered, 0, covered->count, mention);
}

static bool note_exception(sql_tracer *t, sql_scope *scope, changes *c, const sql_expr *column)
{
    sql_mentions path = column->path;
    const sql_mention *last = &path.items[path.count - 1];
    const sql_source *source =
        path.count > 1 ? sql_find_source(t, scope, (sql_mentions){ path.items, path.count - 1 }) : NULL;
    /* To drop a field leaves its column in place. */
    if (path.count > 1 && !source)
        return sql_resolve_path(t, scope, column) != NULL;

    mention_covered(t, source ? source->shape : c->covered, last);
    const sql_column *own = source && c->covered == scope->columns ? sql_find(t, source->shape, last->name) : NULL;
    for (size_t i = 0; own && i < scope->sources.count; i++, t->effort++) {
        if (&scope->sources.items[i] == source) {
            sql_add_column(t, c->dropped, (sql_column){ last->name, .source = (uint32_t)i });
            return true;
        }
    }
    sql_add_column(t, c->by_name, (sql_column){ last->name });
    return true;
}

static bool note_changes(sql_tracer *t, sql_scope *scope, const sql_star *star, changes *c)
{
    for (size_t i = 0; i < star->except.count; i++)
        if (!note_exception(t, scope, c, star->except.items[i]) || !sql_within_budget(t))
            return false;
    dw_each(item, star->replace) {
        sql_value *value = sql_trace_expr(t, scope, item->expr);
        if (!value)
            return false;
        mention_covered(t, c->covered, item->names.items);
        sql_add_column(t, c->by_name, (sql_column){ item->name, value, .span = &item->span });
    }
    dw_each(item, star->rename) {
        sql_column *replaced = sql_find(t, c->by_name, item->expr->name);
        sql_value *value = replaced ? replaced->value : sql_trace_expr(t, scope, item->expr);
        if (replaced)
            replaced->nickname = item->name;
        else if (value)
            sql_add_column(t, c->by_name, (sql_column){ item->expr->name, value, item->name, &item->span });
        else
            return false;
    }
    return true;
}

static bool is_dropped(sql_tracer *t, const changes *c, const sql_star *star, const sql_column *column)
{
    for (const sql_column *drop = sql_find(t, c->dropped, column->name); drop;
         drop = sql_find_next(t, c->dropped, drop))
        if (drop->source == column->source)
            return true;
    if (!star->pattern)
        return false;
    const sql_name *pattern = star->pattern_folds ? star->pattern->folded : star->pattern;
    const sql_name *name = star->pattern_folds ? column->name->folded : column->name;
    return sql_matches_like(t, pattern->text, name->text) == star->pattern_negated;
}

static void add_changed(sql_tracer *t, const sql_column *change, sql_shape *shape)
{
    if (change->value)
        sql_add_column(
            t, shape,
            (sql_column){ change->nickname ? change->nickname : change->name, change->value, .span = change->span });
}

bool sql_expand_star(sql_tracer *t, sql_scope *scope, const sql_expr *expr, sql_shape *shape)
{
    const sql_star *star = expr->star;
    changes c = { sql_within_budget(t) ? covered_by(t, scope, expr) : NULL };
    if (!c.covered)
        return false;
    if (star->except.count || star->replace.count || star->rename.count) {
        c.by_name = sql_new_shape(t);
        c.dropped = sql_new_shape(t);
        if (!note_changes(t, scope, star, &c))
            return false;
    }

    sql_reserve_columns(t, shape, c.covered->count);
    for (size_t i = 0; i < c.covered->count; i++, t->effort++) {
        const sql_column *column = &c.covered->items[i];
        const sql_column *change = column->name ? sql_find(t, c.by_name, column->name) : NULL;
        if (change) {
            add_changed(t, change, shape);
        } else if (!column->name || !is_dropped(t, &c, star, column)) {
            sql_value *value = sql_read(t, column->value, &expr->span);
            sql_add_column(t, shape,
                           (sql_column){ column->name, column->name ? value : star_without(t, value, c.by_name),
                                         column->nickname, &expr->span });
        }
    }
    /* Those that were changed though no list has them. */
    for (size_t i = 0; c.by_name && i < c.by_name->count; i++)
        if (!sql_find(t, c.covered, c.by_name->items[i].name))
            add_changed(t, &c.by_name->items[i], shape);

    sql_fallback fallback = c.covered->fallback;
    sql_add_fallback(t, shape, (sql_fallback){ fallback.kind, sql_read(t, fallback.value, &expr->span) });
    return sql_within_budget(t);
}

/* columns(...) */

static bool choose_by_list(sql_tracer *t, const sql_expr *list, sql_shape *all, sql_shape *shape)
{
    for (const sql_expr *element = list->first; element; element = element->next) {
        if (element->kind != SQL_LITERAL)
            return sql_trace_fail(t, element->span, DW_E_UNSUPPORTED, "cannot tell which column this names");
        sql_mention *mention = dw_arena_alloc(t->scratch, 1, sizeof *mention);
        *mention = (sql_mention){ element->name, element->span };
        sql_column column = { element->name, sql_resolve_in(t, all, 0, all->count, mention) };
        if (!column.value)
            return false;
        sql_add_column(t, shape, column);
    }
    return true;
}

/* c -> c like 'pattern', the one lambda that we can work out. */
static bool choose_by_lambda(sql_tracer *t, const sql_expr *lambda, const sql_shape *all, sql_shape *shape)
{
    const sql_expr *test = lambda->kind == SQL_OPERATION ? lambda->first : NULL;
    if (!test || test->kind != SQL_LIKE || test->first->kind != SQL_CONSTANT || test->first->next != test->last ||
        test->last->kind != SQL_LITERAL)
        return sql_trace_fail(t, lambda->span, DW_E_UNSUPPORTED, "cannot tell which columns this chooses");
    for (size_t i = 0; i < all->count; i++)
        if (!all->items[i].name || sql_matches_like(t, test->last->name->text, all->items[i].name->text))
            sql_add_column(t, shape, all->items[i]);
    return sql_within_budget(t);
}

bool sql_expand_each(sql_tracer *t, sql_scope *scope, const sql_expr *each, sql_shape *shape)
{
    const sql_expr *chooser = each->first;
    if (chooser->kind == SQL_STAR)
        return sql_expand_star(t, scope, chooser, shape);
    sql_shape *all = sql_without(t, scope->columns, NULL, &each->span);
    if (chooser->kind == SQL_LITERAL)
        return sql_choose_by_regex(t, chooser, all, shape);
    return chooser->kind == SQL_ARRAY ? choose_by_list(t, chooser, all, shape)
                                      : choose_by_lambda(t, chooser, all, shape);
}
