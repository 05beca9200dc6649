/* The way into the tracer: its limits, and the lineage that it reads off the graph. */
#include "libdw/sql/tracer.h"

/* A short text can ask for a great deal: each `select *, *` in a chain of CTEs doubles the columns. */
#define MAX_EFFORT (256 * DW_MIB)
/* More than the parser's, since fields, pipes and CTEs that look ahead nest without parentheses.
 * Unoptimised and under ASan, a level can take 3 KiB of stack. */
enum { MAX_DEPTH = 1200 };

bool sql_within_budget(sql_tracer *t)
{
    return t->effort <= MAX_EFFORT || dw_fail(t->err, DW_E_LIMIT, "the query is too large to trace; split it up");
}

bool sql_trace_deeper(sql_tracer *t)
{
    if (++t->depth > MAX_DEPTH)
        return dw_fail(t->err, DW_E_LIMIT, "the chain of subqueries or fields is too long to trace; split it up");
    return sql_within_budget(t);
}

const sql_name *sql_make_name(sql_tracer *t, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *text = dw_vformat(format, args);
    va_end(args);
    const sql_name *name = sql_name_of(&t->sql->names, text);
    t->effort += SQL_MAP_ENTRY_BYTES + 2 * name->length;
    return name;
}

/* Outputs and names */

static bool fail_unexpanded(sql_tracer *t, const char *table)
{
    return dw_fail(t->err, DW_E_NOT_FOUND, "cannot expand *: the columns of %s are not known", table);
}

static dw_span span_or_whole(const sql_tracer *t, const dw_span *span)
{
    return span ? *span : t->sql->span;
}

static dw_sql_source source_of(const sql_tracer *t, const sql_origin *origin)
{
    return (dw_sql_source){ origin->table->id,
                            origin->name->text,
                            .copied = origin->effect == SQL_COPIES,
                            .masked = origin->effect == SQL_MASKS,
                            .unlisted = origin->is_unlisted,
                            .span = span_or_whole(t, origin->span) };
}

static bool list_sources(sql_tracer *t, const sql_column *column, dw_sql_output *output)
{
    if (!column->name)
        return fail_unexpanded(t, column->nickname->text);
    const sql_origin *first = sql_search(t, column->value);
    if (t->doubt) {
        sql_report_doubt(t, t->doubt);
        return false;
    }
    size_t count = 0;
    for (const sql_origin *origin = first; origin; origin = origin->next_found) {
        if (!origin->name && origin->table->is_open)
            return fail_unexpanded(t, origin->table->id);
        count++;
    }
    t->effort += count * sizeof(dw_sql_source);
    dw_sql_source *sources = dw_arena_alloc(&t->sql->arena, count, sizeof *sources);
    *output =
        (dw_sql_output){ column->name->text, sources, .type = column->value->type ? column->value->type->text : NULL,
                         .span = span_or_whole(t, column->span) };
    for (const sql_origin *origin = first; origin; origin = origin->next_found)
        if (origin->name)
            sources[output->source_count++] = source_of(t, origin);
    return sql_within_budget(t);
}

static bool list_outputs(sql_tracer *t, const sql_shape *shape, dw_sql_lineage *lineage)
{
    dw_sql_output *outputs = dw_arena_alloc(&t->sql->arena, shape->count, sizeof *outputs);
    for (size_t i = 0; i < shape->count; i++)
        if (!list_sources(t, &shape->items[i], &outputs[i]))
            return false;
    lineage->outputs = outputs;
    lineage->output_count = shape->count;
    return true;
}

static bool list_named(sql_tracer *t, dw_sql_lineage *lineage)
{
    DW_VECTOR(dw_sql_source) named = { 0 };
    dw_each(naming, t->namings) {
        for (sql_origin *origin = sql_search_named(t, naming->value, naming->mention->name); origin;
             origin = origin->next_found) {
            dw_sql_source source = { origin->table->id, origin->name->text, .unlisted = origin->is_unlisted,
                                     .span = naming->mention->span };
            DW_PUSH(&t->sql->arena, named, source);
        }
    }
    lineage->named = named.items;
    lineage->named_count = named.count;
    return sql_within_budget(t);
}

/* Uses */

typedef struct use_list {
    DW_VECTOR(dw_sql_use) uses;
    DW_VECTOR(const char *) wholly_used;
    sql_map pairs;
} use_list;

/* One address for each pair of addresses, so that any list of them compares as one. */
static const void *pair(sql_tracer *t, use_list *list, const void *a, const void *b)
{
    void *both = sql_map_get(&list->pairs, a, b);
    if (!both) {
        t->effort += SQL_MAP_ENTRY_BYTES;
        sql_map_put(t->scratch, &list->pairs, a, b, both = dw_arena_alloc(t->scratch, 1, 1));
    }
    return both;
}

/* `manner` stands for the use's role, join, other column and literals. */
static void add_use(sql_tracer *t, use_list *list, dw_sql_use use, const void *manner, const sql_origin *origin)
{
    static const char flags[8];
    const void *key = pair(t, list, manner, &flags[use.negated | use.preserved << 1 | use.masked << 2]);
    size_t known = list->pairs.count;
    pair(t, list, key, origin);
    t->effort += DW_VECTOR_OVERHEAD;
    if (list->pairs.count == known)
        return;
    use.table = origin->table->id;
    use.column = origin->name->text;
    t->effort += DW_VECTOR_OVERHEAD * sizeof use;
    DW_PUSH(&t->sql->arena, list->uses, use);
}

static const sql_origin *sole_origin(sql_tracer *t, sql_value *value)
{
    const sql_origin *origin = value ? sql_search(t, value) : NULL;
    return origin && origin->name && !origin->next_found ? origin : NULL;
}

static void add_whole_table(sql_tracer *t, use_list *list, dw_sql_use use, const void *manner, sql_table *table)
{
    if (table->is_open && !table->is_wholly_used)
        DW_PUSH(&t->sql->arena, list->wholly_used, table->id);
    table->is_wholly_used = true;
    for (size_t i = 0; i < table->picked.count; i++)
        add_use(t, list, use, manner, table->picked.items[i]);
}

static void add_uses(sql_tracer *t, use_list *list, const sql_pending_use *pending)
{
    static const char roles[DW_SQL_GROUP_KEY + 1];
    const sql_origin *other = sole_origin(t, pending->other);
    /* Literals say nothing about a column that was changed on its way to them. */
    dw_sql_use plain = { .role = pending->use.role,
                         .join = pending->use.join,
                         .preserved = pending->use.preserved,
                         .other_table = other ? other->table->id : NULL,
                         .other_column = other ? other->name->text : NULL };
    const void *plain_manner = pair(t, list, pair(t, list, &roles[plain.role], plain.join), other),
               *literal_manner = plain_manner;
    for (size_t i = 0; i < pending->use.literal_count; i++)
        literal_manner = pair(t, list, literal_manner, pending->use.literals[i]);

    for (const sql_origin *origin = sql_search(t, pending->value); origin && sql_within_budget(t);
         origin = origin->next_found) {
        bool has_literals = pending->use.literal_count && origin->effect == SQL_COPIES && origin->name;
        dw_sql_use use = has_literals ? pending->use : plain;
        use.masked = origin->effect == SQL_MASKS;
        use.span = span_or_whole(t, origin->span);
        if (origin->name)
            add_use(t, list, use, has_literals ? literal_manner : plain_manner, origin);
        else
            add_whole_table(t, list, use, plain_manner, origin->table);
    }
}

static bool list_uses(sql_tracer *t, dw_sql_lineage *lineage)
{
    use_list list = { 0 };
    for (size_t i = 0; i < t->uses.count && sql_within_budget(t); i++)
        if (t->uses.items[i].value)
            add_uses(t, &list, &t->uses.items[i]);
    lineage->uses = list.uses.items;
    lineage->use_count = list.uses.count;
    lineage->wholly_used = list.wholly_used.items;
    lineage->wholly_used_count = list.wholly_used.count;
    return sql_within_budget(t);
}

const dw_sql_lineage *dw_sql_trace(dw_sql *sql, dw_sql_lookup_fn *lookup, void *ctx, dw_error *err)
{
    if (!sql->query)
        return dw_fail(err, DW_E_INVALID, "only a query can be traced, and this is an expression");

    dw_auto(dw_arena) scratch = { 0 };
    sql_tracer t = { .sql = sql, .scratch = &scratch, .lookup = lookup, .ctx = ctx, .err = err };
    t.ctes = dw_arena_alloc(&scratch, sql->cte_count, sizeof *t.ctes);
    sql_find_needed_ctes(&t);

    const sql_shape *shape = sql_trace_query(&t, NULL, sql->query);
    dw_sql_lineage *lineage = dw_arena_alloc(&sql->arena, 1, sizeof *lineage);
    /* Uses go last, when every column that the text takes out of a star is known. */
    bool listed = shape && list_outputs(&t, shape, lineage) && list_named(&t, lineage) && list_uses(&t, lineage);
    return listed ? lineage : NULL;
}
