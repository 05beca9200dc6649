/* The shape of a query, and the order in which its CTEs are traced. */
#include "libdw/sql/tracer.h"

static sql_shape *trace_values(sql_tracer *t, sql_scope *outer, const sql_query *query)
{
    const sql_dialect *dialect = t->sql->dialect;
    sql_shape *shape = sql_new_shape(t);
    for (const sql_expr *cell = query->rows.items[0]->first; cell; cell = cell->next) {
        const sql_name *name = sql_make_name(t, "%s%zu", dialect->values_prefix, shape->count + dialect->values_base);
        sql_add_column(
            t, shape,
            (sql_column){ cell->label ? cell->label : name, sql_new_carrier(t, SQL_COPIES), .span = &cell->span });
    }
    sql_scope scope = sql_new_scope(t, outer);
    for (size_t i = 0; i < query->rows.count; i++) {
        const sql_expr *row = query->rows.items[i], *cell = row->first;
        if (sql_operand_count(row) != shape->count)
            return sql_trace_fail(t, row->span, DW_E_INVALID, "this row is not as wide as the first");
        for (size_t j = 0; cell; cell = cell->next, j++)
            if (cell->kind != SQL_LITERAL && cell->kind != SQL_NUMBER &&
                !sql_add_input(t, shape->items[j].value, sql_trace_expr(t, &scope, cell)))
                return NULL;
    }
    return shape;
}

/* After a set operation, ORDER BY sees the outputs. Some dialects also let it name what the branches read, and then
 * any output may be meant. */
static bool trace_outer_tail(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_shape *shape)
{
    if (!query->order_by.count && !query->limits.count)
        return true;
    sql_scope scope = sql_new_scope(t, outer);
    sql_from result = { SQL_FROM_QUERY };
    sql_shape visible = *shape;
    visible.fallback = (sql_fallback){ SQL_IN_ELEMENTS, sql_computed_from(t, sql_row(t, shape, &query->span)) };
    DW_PUSH(t->scratch, scope.sources, (sql_source){ &result, .shape = &visible });
    scope.columns = &visible;
    scope.outputs = shape;
    scope.any_qualifier = true;
    return sql_trace_tail(t, &scope, query);
}

/* CTEs */

void sql_find_needed_ctes(sql_tracer *t)
{
    /* Backwards, since a CTE is read after it is written. One that is read earlier is traced when that happens. */
    for (size_t i = t->sql->cte_readers.count; i > 0; i--) {
        const sql_from *reader = t->sql->cte_readers.items[i - 1];
        sql_cte_trace *cte = &t->ctes[reader->cte->number];
        if (!cte->is_needed && reader->within != reader->cte &&
            (!reader->within || t->ctes[reader->within->number].is_needed))
            cte->is_needed = !sql_look_up(t, reader);
    }
}

/* Needed CTEs go first and in order, so that a chain of any length takes no recursion. */
static bool trace_needed_ctes(sql_tracer *t, sql_scope *outer, sql_ctes ctes)
{
    for (size_t i = 0; i < ctes.count; i++) {
        sql_cte_trace *cte = &t->ctes[ctes.items[i]->number];
        *cte = (sql_cte_trace){ CTE_UNREAD, cte->is_needed, outer };
    }
    for (size_t i = 0; i < ctes.count; i++)
        if (t->ctes[ctes.items[i]->number].is_needed && !sql_trace_cte(t, ctes.items[i]))
            return false;
    return true;
}

/* A CTE that nothing reads makes no uses and no errors, but the columns that it names must still exist. */
static void trace_idle_ctes(sql_tracer *t, sql_ctes ctes)
{
    for (size_t i = 0; i < ctes.count; i++) {
        if (ctes.items[i]->is_read)
            continue;
        size_t use_count = t->uses.count;
        unsigned depth = t->depth;
        dw_error ignored, *err = t->err;
        t->err = &ignored;
        if (!sql_trace_cte(t, ctes.items[i]))
            t->effort += ctes.items[i]->span.end; /* the cost of locating the error */
        t->err = err;
        t->depth = depth;
        for (size_t j = use_count; j < t->uses.count; j++)
            t->uses.items[j].value = NULL;
    }
}

static sql_shape *trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query, sql_cte_trace *cte)
{
    if (!sql_trace_deeper(t) || !trace_needed_ctes(t, outer, query->ctes))
        return NULL;
    sql_shape *shape = query->kind == SQL_SELECT    ? sql_trace_select(t, outer, query, cte != NULL)
                       : query->kind == SQL_VALUES  ? trace_values(t, outer, query)
                       : query->branches.count == 1 ? trace_query(t, outer, query->branches.items[0].query, cte)
                                                    : sql_trace_set_operation(t, outer, query, cte);
    if (!shape || (query->kind != SQL_SELECT && !trace_outer_tail(t, outer, query, shape)))
        return NULL;
    trace_idle_ctes(t, query->ctes);
    t->depth--;
    return shape;
}

sql_shape *sql_trace_query(sql_tracer *t, sql_scope *outer, const sql_query *query)
{
    return trace_query(t, outer, query, NULL);
}

/* The columns of SEARCH and CYCLE are computed from the others. */
static sql_shape *with_added_columns(sql_tracer *t, sql_shape *shape, const sql_cte *cte)
{
    if (!shape || !cte->added.count)
        return shape;
    sql_value *any = sql_computed_from(t, sql_row(t, shape, &cte->span));
    shape = sql_without(t, shape, NULL, &cte->span);
    for (size_t i = 0; i < cte->added.count; i++)
        sql_add_column(t, shape, (sql_column){ cte->added.items[i].name, any });
    return shape;
}

sql_shape *sql_trace_cte(sql_tracer *t, const sql_cte *cte)
{
    sql_cte_trace *trace = &t->ctes[cte->number];
    if (trace->state == CTE_STARTED)
        return sql_trace_fail(t, cte->span, DW_E_INVALID, "%s reads itself before it has any rows", cte->name->text);
    if (trace->state == CTE_RECURRING)
        return sql_rename_columns(t, sql_without(t, trace->shape, NULL, &cte->span), cte->columns);
    if (trace->state == CTE_UNREAD) {
        trace->state = CTE_STARTED;
        trace->shape = with_added_columns(
            t, sql_rename_columns(t, trace_query(t, trace->outer, cte->query, trace), cte->columns), cte);
        trace->state = trace->shape ? CTE_TRACED : CTE_STARTED;
    }
    return trace->shape;
}
