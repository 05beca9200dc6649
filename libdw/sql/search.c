/* Searches the graph of values for the columns of tables, depth first. One that runs out of budget stops short, so
 * the caller must ask sql_within_budget() before it trusts the result. */
#include "libdw/sql/tracer.h"

enum { STEP_EFFORT = 4, FIRST_STEPS = 64 };

typedef struct search {
    uint32_t number;
    sql_origin *first, **last;
} search;

static void push(sql_tracer *t, sql_value *value, sql_effect effect)
{
    if (t->step_count == t->step_capacity) {
        t->step_capacity = DW_MAX(2 * t->step_capacity, (size_t)FIRST_STEPS);
        t->effort += t->step_capacity * sizeof *t->steps;
        sql_step *steps = dw_arena_alloc(t->scratch, t->step_capacity, sizeof *steps);
        t->steps = t->step_count ? memcpy(steps, t->steps, t->step_count * sizeof *steps) : steps;
    }
    t->effort += STEP_EFFORT;
    t->steps[t->step_count++] = (sql_step){ value, effect };
}

/* Backwards, so that they come off the stack in order. */
static void push_inputs(sql_tracer *t, sql_value *value, sql_effect effect)
{
    sql_expand(t, value);
    for (size_t i = value->inputs.count; i > 0; i--)
        push(t, value->inputs.items[i - 1], DW_MAX(effect, value->effect));
}

static void find(search *s, const sql_value *leaf, sql_effect effect)
{
    sql_origin *origin = leaf->origin;
    if (origin->search != s->number) {
        origin->search = s->number;
        origin->effect = effect;
        origin->span = leaf->span;
        origin->next_found = NULL;
        *s->last = origin;
        s->last = &origin->next_found;
    }
    origin->effect = DW_MAX(origin->effect, effect);
}

static void start(sql_tracer *t, search *s, sql_value *value)
{
    *s = (search){ ++t->searches, .last = &s->first };
    t->step_count = 0;
    t->doubt = NULL;
    push(t, value, SQL_COPIES);
}

sql_origin *sql_search(sql_tracer *t, sql_value *value)
{
    search s;
    for (start(t, &s, value); t->step_count && sql_within_budget(t);) {
        sql_step step = t->steps[--t->step_count];
        sql_value *at = step.value;
        if (at->kind == SQL_VALUE_LEAF) {
            find(&s, at, step.effect);
        } else if (at->search != s.number || at->reached < step.effect) {
            at->search = s.number;
            at->reached = (uint8_t)step.effect;
            if (at->kind == SQL_VALUE_OPAQUE && at->doubt && !t->doubt)
                t->doubt = at->doubt;
            push_inputs(t, at, step.effect);
        }
    }
    return s.first;
}

sql_origin *sql_search_named(sql_tracer *t, sql_value *value, const sql_name *name)
{
    search s;
    for (start(t, &s, value); t->step_count && sql_within_budget(t);) {
        sql_value *at = t->steps[--t->step_count].value;
        if (at->kind == SQL_VALUE_LEAF) {
            if (!at->origin->is_named && sql_same(at->origin->name, name)) {
                at->origin->is_named = true;
                find(&s, at, SQL_COPIES);
            }
        } else if (at->kind != SQL_VALUE_OPAQUE && at->kind != SQL_VALUE_ROW && !at->type &&
                   at->named_as != name->folded) {
            /* Whatever goes into a computation or a cast was named there. */
            at->named_as = name->folded;
            push_inputs(t, at, SQL_COPIES);
        }
    }
    return s.first;
}
