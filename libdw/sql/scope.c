/* Finds what a name means. Certainty comes first: a listed column, then an alias, then whatever an unexpanded star
 * might hold, and last a column that a stale list of columns may have missed. */
#include "libdw/sql/tracer.h"

enum { MOST_SUGGESTIONS_TRIED = 2000, SUGGESTION_EFFORT = 2000 };

/* A name being looked for. */
typedef struct lookup {
    sql_tracer *t;
    const sql_mention *mention;
    sql_value *value; /* once found, and NULL again after a failure */
} lookup;

/* Some of the columns of a shape, and the scope that they belong to, if any. */
typedef struct range {
    sql_shape *shape;
    size_t start, end;
    sql_scope *scope;
} range;

sql_scope sql_new_scope(sql_tracer *t, sql_scope *outer)
{
    return (sql_scope){ .outer = outer, .columns = sql_new_shape(t) };
}

void sql_note_naming(sql_tracer *t, sql_value *value, const sql_mention *mention)
{
    t->effort += DW_VECTOR_OVERHEAD * sizeof(sql_naming);
    DW_PUSH(t->scratch, t->namings, (sql_naming){ value, mention });
}

static void note_read(sql_scope *scope, size_t source)
{
    if (scope)
        scope->reads = (sql_reads){ DW_MIN(scope->reads.lowest, source), DW_MAX(scope->reads.highest, source) };
}

/* Adds a meaning to those that the name may have. Always true. */
static bool offer(lookup *l, sql_value *value)
{
    value = sql_read(l->t, value, &l->mention->span);
    sql_note_naming(l->t, value, l->mention);
    if (l->value) {
        l->value = sql_carried_from(l->t, l->value, SQL_COPIES);
        sql_add_input(l->t, l->value, value);
    } else {
        l->value = value;
    }
    return true;
}

static bool offer_pick(lookup *l, sql_value *star)
{
    return offer(l, sql_pick(l->t, sql_read(l->t, star, &l->mention->span), l->mention->name));
}

/* Marks what has been offered as a guess. Always true. */
static bool doubt(lookup *l, sql_shape *columns)
{
    sql_doubt *doubt = dw_arena_alloc(l->t->scratch, 1, sizeof *doubt);
    *doubt = (sql_doubt){ l->mention, columns };
    l->value = sql_computed_from(l->t, l->value);
    l->value->doubt = doubt;
    return true;
}

/* Among columns */

static range visible_in(sql_scope *scope)
{
    return (range){ scope->columns, scope->first_column, scope->columns->count, scope };
}

static const sql_column *within(range r, const sql_column *column)
{
    return column && column < r.shape->items + r.end ? column : NULL;
}

static const sql_column *first_in(sql_tracer *t, range r, const sql_name *name)
{
    return within(r, sql_find_from(t, r.shape, name, r.start));
}

static const sql_column *next_in(sql_tracer *t, range r, const sql_column *column)
{
    return within(r, sql_find_next(t, r.shape, column));
}

static bool is_element(const sql_scope *scope, const sql_column *column)
{
    return scope && scope->sources.items[column->source].from->call &&
           sql_same(scope->sources.items[column->source].name, column->name);
}

/* Within one source, the first of a name wins. Between two, only the alias of a function or of an output decides. */
static bool try_listed(lookup *l, range r)
{
    const sql_column *found = first_in(l->t, r, l->mention->name);
    if (!found)
        return false;
    bool is_ambiguous = false;
    for (const sql_column *other = found; other && !is_element(r.scope, found); other = next_in(l->t, r, other)) {
        is_ambiguous = !is_element(r.scope, other) && (is_ambiguous || other->source != found->source);
        if (is_element(r.scope, other))
            found = other;
    }
    const sql_column *output = is_ambiguous && r.scope ? sql_find(l->t, r.scope->outputs, l->mention->name) : NULL;
    if (!is_ambiguous || output) {
        note_read(r.scope, found->source);
        return offer(l, output ? output->value : found->value);
    }
    for (; found; found = next_in(l->t, r, found)) {
        note_read(r.scope, found->source);
        offer(l, found->value);
    }
    return doubt(l, r.shape);
}

static bool try_nicknames(lookup *l, range r)
{
    for (size_t i = r.start; r.shape->has_nicknames && i < r.end; i++, l->t->effort++) {
        const sql_column *column = &r.shape->items[i];
        if (column->name && sql_same(column->nickname, l->mention->name)) {
            note_read(r.scope, column->source);
            return offer(l, column->value);
        }
    }
    return false;
}

/* Every star may be the one. */
static bool try_stars(lookup *l, range r)
{
    bool found = false;
    for (const sql_column *star = first_in(l->t, r, NULL); star; star = next_in(l->t, r, star)) {
        if (sql_find(l->t, star->value->except, l->mention->name))
            continue;
        note_read(r.scope, star->source);
        found = offer_pick(l, star->value);
    }
    return found;
}

static bool try_implicit(lookup *l, const sql_scope *scope)
{
    const sql_name *name = l->mention->name;
    bool is_level = scope && scope->select && scope->select->connect_by &&
                    sql_listed(DW_LIST("level", "connect_by_isleaf", "connect_by_iscycle"), name->folded->text);
    if (!is_level && !sql_listed(l->t->sql->dialect->implicit_names, name->folded->text))
        return false;
    l->value = sql_new_computed(l->t);
    return true;
}

static bool try_fallback(lookup *l, sql_shape *shape)
{
    return shape->fallback.value && offer_pick(l, shape->fallback.value) &&
           (shape->fallback.kind != SQL_IN_TABLES || doubt(l, shape));
}

static sql_value *fail_unknown_column(const lookup *l, range r)
{
    dw_nearest nearest = { .wanted = l->mention->name->text };
    for (size_t i = r.start; i < r.end && i - r.start < MOST_SUGGESTIONS_TRIED; i++)
        dw_nearest_offer(&nearest, r.shape->items[i].name ? r.shape->items[i].name->text : NULL);
    l->t->effort +=
        l->mention->span.start + SUGGESTION_EFFORT * DW_MIN(r.end - r.start, (size_t)MOST_SUGGESTIONS_TRIED);
    dw_error_set(l->t->err, DW_E_NOT_FOUND, "unknown column %s", nearest.wanted);
    sql_locate(l->t->sql, l->mention->span.start, l->t->err);
    return dw_nearest_advise(&nearest, "no table in scope has it", l->t->err);
}

void sql_report_doubt(sql_tracer *t, const sql_doubt *doubt)
{
    const sql_mention *mention = doubt->mention;
    if (!sql_find(t, doubt->columns, mention->name)) {
        fail_unknown_column(&(lookup){ t, mention }, (range){ doubt->columns, 0, doubt->columns->count });
        return;
    }
    dw_error_set(t->err, DW_E_INVALID, "column %s is in more than one table; qualify it", mention->name->text);
    sql_locate(t->sql, mention->span.start, t->err);
}

sql_value *sql_resolve_in(sql_tracer *t, sql_shape *shape, size_t start, size_t end, const sql_mention *mention)
{
    lookup l = { t, mention };
    range r = { shape, start, end };
    if (!sql_within_budget(t))
        return NULL;
    if (try_listed(&l, r) || try_nicknames(&l, r) || try_stars(&l, r) || try_implicit(&l, NULL) ||
        try_fallback(&l, shape))
        return l.value;
    return fail_unknown_column(&l, r);
}

/* Among aliases */

static bool try_alias(lookup *l, sql_scope *scope)
{
    const sql_column *output = sql_find(l->t, scope->outputs, l->mention->name);
    if (!output || sql_find(l->t, scope->guessed, l->mention->name))
        return false;
    scope->saw_aggregate |= output->aggregated;
    return offer(l, output->value);
}

/* An ON or a WINDOW is traced before the select list, but may name one of its aliases. */
static bool try_coming_alias(lookup *l, sql_scope *scope)
{
    const sql_name *name = l->mention->name;
    if (scope->outputs || !scope->select ||
        !(sql_traces(l->t, SQL_LATERAL_ALIASES) || sql_traces(l->t, SQL_FILTER_ALIASES)))
        return false;
    const sql_column *foreseen = sql_find(l->t, scope->foreseen, name);
    if (foreseen)
        return foreseen->value && offer(l, foreseen->value);

    sql_items items = scope->select->items;
    for (size_t i = 0; i < items.count; i++, l->t->effort++) {
        if (!sql_same(items.items[i].name, name))
            continue;
        if (!scope->foreseen)
            scope->foreseen = sql_new_shape(l->t);
        /* It has no value while it is traced, so that it cannot name itself. */
        size_t position = scope->foreseen->count, first_column = scope->first_column;
        sql_add_column(l->t, scope->foreseen, (sql_column){ name });
        scope->first_column = 0;
        l->value = sql_trace_expr(l->t, scope, items.items[i].expr);
        scope->first_column = first_column;
        scope->foreseen->items[position].value = l->value;
        return true;
    }
    return false;
}

/* Among sources */

/* Whether the parts before the last agree with those that the FROM gives. */
static bool has_qualifiers(const sql_from *from, sql_mentions path)
{
    if (from->alias && path.count > 1)
        return false;
    for (size_t back = 2; back <= path.count && back <= from->path.count; back++)
        if (!sql_same(path.items[path.count - back].name, from->path.items[from->path.count - back].name))
            return false;
    return true;
}

static const sql_source *source_in(sql_tracer *t, sql_scope *scope, sql_mentions path)
{
    const sql_column *entry = sql_find(t, &scope->source_names, path.items[path.count - 1].name);
    while (entry && !has_qualifiers(scope->sources.items[entry->source].from, path))
        entry = sql_find_next(t, &scope->source_names, entry);
    return entry ? &scope->sources.items[entry->source] : NULL;
}

static const sql_source *read_source(sql_tracer *t, sql_scope *scope, sql_mentions path)
{
    const sql_source *source = source_in(t, scope, path);
    if (source)
        note_read(scope, (size_t)(source - scope->sources.items));
    return source;
}

const sql_source *sql_find_source(sql_tracer *t, sql_scope *scope, sql_mentions path)
{
    const sql_source *source = NULL;
    for (; scope && !source; scope = scope->outer, t->effort++)
        source = read_source(t, scope, path);
    return source;
}

/* As in to_json(t). Against a star that could hold the name, it takes an alias to be meant as a row. */
static bool try_row(lookup *l, sql_scope *scope, const sql_expr *column)
{
    sql_mentions path = { column->path.items, 1 };
    const sql_source *source = sql_traces(l->t, SQL_ROW_VALUES) ? source_in(l->t, scope, path) : NULL;
    if (!source || (first_in(l->t, visible_in(scope), NULL) && !(column->parent && source->from->alias)))
        return false;
    note_read(scope, (size_t)(source - scope->sources.items));
    l->value = sql_row(l->t, source->shape, &l->mention->span);
    return true;
}

/* Unqualified names */

static void note_guess(sql_tracer *t, sql_scope *scope, const sql_name *name)
{
    if (!scope->guessed)
        scope->guessed = sql_new_shape(t);
    if (!sql_find(t, scope->guessed, name))
        sql_add_column(t, scope->guessed, (sql_column){ name });
}

/* A star of this scope may have the name, and yet the column of an outer one may be meant. Where that would cost a
 * use, or the star is only an array's, both are taken. */
static void add_outer_rival(lookup *l, sql_scope *scope)
{
    const sql_column *star = first_in(l->t, visible_in(scope), NULL);
    if (!scope->in_condition && !scope->sources.items[star->source].from->call)
        return;
    for (sql_scope *outer = scope->outer; outer; outer = outer->outer) {
        const sql_column *rival = first_in(l->t, visible_in(outer), l->mention->name);
        if (rival) {
            note_read(outer, rival->source);
            offer(l, rival->value);
            return;
        }
    }
}

static bool try_scope(lookup *l, sql_scope *scope, const sql_expr *column)
{
    range visible = visible_in(scope);
    if (try_listed(l, visible) || (scope->sees_aliases && try_alias(l, scope)) || try_nicknames(l, visible) ||
        try_row(l, scope, column))
        return true;
    if (column->doubtful && sql_listed(DW_LIST("main", "pg_catalog"), l->mention->name->folded->text))
        return false;
    if (scope->select && scope->select->connect_by && try_implicit(l, scope))
        return true;
    if (!try_stars(l, visible))
        return false;
    note_guess(l->t, scope, l->mention->name);
    add_outer_rival(l, scope);
    return true;
}

/* The innermost scope that has any table decides. */
static bool try_stale(lookup *l, sql_scope *scope)
{
    while (scope && scope->columns->fallback.kind == SQL_NOWHERE)
        scope = scope->outer;
    if (!scope || !try_fallback(l, scope->columns))
        return false;
    for (size_t i = 0; i < scope->sources.count; i++, l->t->effort++)
        if ((scope->sources.items[i].shape->fallback.kind == SQL_IN_ELEMENTS) ==
            (scope->columns->fallback.kind == SQL_IN_ELEMENTS))
            note_read(scope, i);
    note_guess(l->t, scope, l->mention->name);
    return true;
}

static sql_value *resolve_unqualified(sql_tracer *t, sql_scope *innermost, const sql_expr *column)
{
    lookup l = { t, column->path.items };
    if (try_scope(&l, innermost, column))
        return l.value;
    for (sql_scope *scope = innermost->outer; scope; scope = scope->outer, t->effort++)
        if (try_scope(&l, scope, column))
            return l.value;
    /* An alias where we did not expect one, or a column beyond the join whose ON this is. */
    range everything = { innermost->columns, 0, innermost->columns->count, innermost };
    if (try_alias(&l, innermost) || try_coming_alias(&l, innermost) || try_listed(&l, everything) ||
        try_implicit(&l, innermost))
        return l.value;
    if (column->doubtful || (column->quoted && column->path.count == 1 && sql_traces(t, SQL_QUOTED_FALLBACK)))
        return sql_new_computed(t);

    if (!try_stale(&l, innermost))
        return fail_unknown_column(&l, visible_in(innermost));
    /* A dotted name is as often a mistaken alias as a struct that no table lists. */
    if (column->path.count > 1 && innermost->columns->fallback.kind != SQL_IN_ELEMENTS)
        doubt(&l, innermost->columns);
    return l.value;
}

/* Dotted names */

/* The source that the first parts of the path name. `used` gets their number. */
static const sql_source *find_qualifier(sql_tracer *t, sql_scope *scope, sql_mentions path, size_t *used)
{
    for (; scope; scope = scope->outer, t->effort++) {
        bool is_column =
            sql_traces(t, SQL_DOTTED_FIELDS) && path.count > 1 && first_in(t, visible_in(scope), path.items[0].name);
        for (*used = 1; *used < path.count && *used <= 3; ++*used) {
            sql_mentions qualifier = { path.items, *used };
            const sql_source *source = source_in(t, scope, qualifier);
            /* Of a table and a struct with one name, the table wins if it may have the column. */
            if (source && (!is_column || source->from->call || sql_find(t, source->shape, NULL) ||
                           sql_find(t, source->shape, path.items[*used].name)))
                return read_source(t, scope, qualifier);
        }
        if (is_column)
            break;
    }
    return NULL;
}

sql_value *sql_resolve_path(sql_tracer *t, sql_scope *scope, const sql_expr *column)
{
    sql_mentions path = column->path;
    if (!sql_within_budget(t))
        return NULL;
    if (path.count == 1)
        return resolve_unqualified(t, scope, column);

    size_t used = 0;
    sql_value *value = NULL;
    const sql_source *source = find_qualifier(t, scope, path, &used);
    if (source) {
        value = sql_resolve_in(t, source->shape, 0, source->shape->count, &path.items[used++]);
    } else if (scope->any_qualifier) {
        value = sql_resolve_in(t, scope->columns, 0, scope->columns->count, &path.items[1]);
        used = 2;
    } else if (sql_is_called(column->name, "nextval")) {
        return sql_new_computed(t);
    } else if (sql_traces(t, SQL_DOTTED_FIELDS)) {
        value = resolve_unqualified(t, scope, column);
        used = 1;
    } else {
        return sql_trace_fail(t, column->span, DW_E_NOT_FOUND, "no table or alias in scope is named %s",
                              path.items[path.count - 2].name->text);
    }
    for (; value && used < path.count; used++) {
        value = sql_pick(t, value, path.items[used].name);
        sql_note_naming(t, value, &path.items[used]);
    }
    return value;
}
