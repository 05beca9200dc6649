/* Set operations: pairs the columns of their branches, by position or by name. */
#include "libdw/sql/tracer.h"

/* A column of the result, which nothing has flowed into yet. */
static sql_column *add_merged(sql_tracer *t, sql_shape *shape, const sql_column *like)
{
    sql_add_column(t, shape, (sql_column){ like->name, sql_new_carrier(t, SQL_COPIES), like->nickname, like->span });
    return &shape->items[shape->count - 1];
}

/* Structs pair up by position, so where a later branch names its fields otherwise, the first one's names hold. */
static sql_value *with_field_names(sql_tracer *t, sql_value *value, const sql_shape *first)
{
    sql_shape *own = value->fields;
    if (!first || !own || own == first || own->count != first->count || sql_find(t, own, NULL))
        return value;
    size_t shared = 0;
    for (size_t i = 0; i < first->count; i++, t->effort++)
        shared += sql_find(t, own, first->items[i].name) != NULL;
    if (shared == first->count)
        return value;
    sql_shape *renamed = sql_new_shape(t);
    for (size_t i = 0; i < first->count && sql_within_budget(t); i++)
        if (first->items[i].name)
            sql_add_column(t, renamed, (sql_column){ first->items[i].name, sql_pick(t, value, own->items[i].name) });
    return sql_row(t, renamed, NULL);
}

/* The result has a cast's type only if every branch has it. */
static void merge(sql_tracer *t, sql_value *into, sql_value *value)
{
    if (!into->inputs.count)
        into->type = value->type;
    else if (!sql_same(into->type, value->type))
        into->type = NULL;
    sql_add_input(t, into, sql_within_budget(t) ? with_field_names(t, value, into->fields) : value);
}

/* By name */

static void merge_stars_by_name(sql_tracer *t, sql_shape *shape, sql_shape *branch, size_t old_count)
{
    for (const sql_column *star = sql_find(t, branch, NULL); star; star = sql_find_next(t, branch, star)) {
        for (size_t i = 0; i < old_count && sql_within_budget(t); i++, t->effort++)
            if (shape->items[i].name && !sql_find(t, branch, shape->items[i].name))
                merge(t, shape->items[i].value, sql_pick(t, star->value, shape->items[i].name));
        sql_column *own = sql_find(t, shape, NULL);
        merge(t, (own ? own : add_merged(t, shape, star))->value, star->value);
    }
}

static void merge_by_name(sql_tracer *t, sql_shape *shape, sql_shape *branch, bool drops_right)
{
    size_t old_count = shape->count;
    const sql_column *star = sql_find(t, shape, NULL);
    /* A copy, since the star itself is about to take in this branch. */
    sql_value *earlier = star ? sql_new_carrier(t, SQL_COPIES) : NULL;
    for (size_t i = 0; star && i < star->value->inputs.count; i++)
        sql_add_input(t, earlier, star->value->inputs.items[i]);

    for (size_t i = 0; i < branch->count; i++) {
        const sql_column *column = &branch->items[i];
        sql_column *own = column->name ? sql_find(t, shape, column->name) : NULL;
        if (column->name && !own && (!drops_right || earlier)) {
            own = add_merged(t, shape, column);
            if (earlier)
                merge(t, own->value, sql_pick(t, earlier, column->name));
        }
        if (own)
            merge(t, own->value, column->value);
    }
    merge_stars_by_name(t, shape, branch, old_count);
}

static sql_shape *keep_listed(sql_tracer *t, sql_shape *shape, sql_mentions names)
{
    sql_shape *kept = sql_new_shape(t);
    for (size_t i = 0; i < names.count; i++) {
        sql_value *value = sql_resolve_in(t, shape, 0, shape->count, &names.items[i]);
        if (!value)
            return NULL;
        merge(t, add_merged(t, kept, &(sql_column){ names.items[i].name, .span = &names.items[i].span })->value, value);
    }
    return kept;
}

static sql_shape *keep_shared(sql_tracer *t, sql_shape *shape, sql_shape *branch)
{
    if (sql_find(t, branch, NULL))
        return shape;
    sql_shape *kept = sql_new_shape(t);
    for (size_t i = 0; i < shape->count; i++)
        if (shape->items[i].name && sql_find(t, branch, shape->items[i].name))
            sql_add_column(t, kept, shape->items[i]);
    return kept;
}

/* By position */

/* Stars in the same places are taken to hold the same columns. */
static bool line_up(const sql_shape *a, const sql_shape *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!a->items[i].name != !b->items[i].name)
            return false;
    return a->count == b->count;
}

/* Whether two stars over tables differ only by columns that one list may have missed. */
static bool one_is_stale(sql_tracer *t, sql_shape *a, sql_shape *b)
{
    sql_shape *narrow = a->count < b->count ? a : b, *wide = narrow == a ? b : a;
    for (size_t i = 0; i < narrow->count; i++)
        if (!sql_find(t, wide, narrow->items[i].name))
            return false;
    return narrow->fallback.kind == SQL_IN_TABLE || wide->fallback.kind == SQL_IN_TABLE;
}

/* Positions count from each end as far as the first star. What lies between may go to any column between. */
static void merge_around_stars(sql_tracer *t, sql_shape *shape, const sql_shape *branch)
{
    size_t start = 0, end = shape->count, branch_end = branch->count;
    for (; start < end && start < branch_end && shape->items[start].name && branch->items[start].name; start++)
        merge(t, shape->items[start].value, branch->items[start].value);
    for (; end > start && branch_end > start && shape->items[end - 1].name && branch->items[branch_end - 1].name; end--)
        merge(t, shape->items[end - 1].value, branch->items[--branch_end].value);

    sql_value *any = sql_new_computed(t);
    for (size_t i = start; i < branch_end; i++)
        sql_add_input(t, any, branch->items[i].value);
    for (size_t i = start; i < end; i++)
        merge(t, shape->items[i].value, any);
}

static bool merge_by_position(sql_tracer *t, sql_shape *shape, sql_shape *branch, const sql_query *query)
{
    if (line_up(shape, branch)) {
        for (size_t i = 0; i < shape->count; i++)
            merge(t, shape->items[i].value, branch->items[i].value);
    } else if (sql_find(t, shape, NULL) || sql_find(t, branch, NULL)) {
        merge_around_stars(t, shape, branch);
    } else if (one_is_stale(t, shape, branch)) {
        merge_by_name(t, shape, branch, false);
    } else {
        return sql_trace_fail(t, query->span, DW_E_INVALID, "this branch has %zu columns, but the first has %zu",
                              branch->count, shape->count);
    }
    return true;
}

/* A name that no branch lists would be in each of them. */
static void merge_fallback(sql_tracer *t, sql_shape *shape, const sql_shape *branch, bool is_first)
{
    if (is_first)
        shape->fallback =
            (sql_fallback){ branch->fallback.kind, sql_carried_from(t, branch->fallback.value, SQL_COPIES) };
    else if (shape->fallback.value)
        sql_add_input(t, shape->fallback.value, branch->fallback.value);
}

static sql_shape *merge_branch(sql_tracer *t, sql_shape *shape, sql_shape *branch, const sql_branch *how)
{
    bool is_first = !shape;
    if (is_first) {
        shape = sql_new_shape(t);
        sql_reserve_columns(t, shape, branch->count);
        for (size_t i = 0; i < branch->count; i++)
            add_merged(t, shape, &branch->items[i]);
    }
    merge_fallback(t, shape, branch, is_first);
    if (!how->by_name)
        return merge_by_position(t, shape, branch, how->query) ? shape : NULL;
    merge_by_name(t, shape, branch, how->drops_right);
    if (how->only.count)
        return keep_listed(t, shape, how->only);
    return how->drops_left ? keep_shared(t, shape, branch) : shape;
}

sql_shape *sql_trace_set_operation(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte)
{
    /* An operator compares the rows of every branch up to its own. */
    size_t compared = query->branches.count;
    while (compared && !query->branches.items[compared - 1].compares_rows)
        compared--;

    sql_shape *shape = NULL;
    for (size_t i = 0; i < query->branches.count; i++) {
        const sql_branch *how = &query->branches.items[i];
        sql_shape *branch = sql_trace_query(t, outer, how->query);
        shape = branch ? merge_branch(t, shape, branch, how) : NULL;
        if (!shape || !sql_within_budget(t))
            return NULL;
        if (i < compared) {
            sql_value *row = sql_new_computed(t);
            for (size_t j = 0; j < branch->count; j++)
                sql_add_input(t, row, branch->items[j].value);
            sql_note_use(t, row, DW_SQL_GROUP_KEY);
        }
        if (cte) {
            cte->state = CTE_RECURRING;
            cte->shape = shape;
        }
    }
    return shape;
}
