/* What each name in a FROM refers to: a table, a CTE, or an array in an earlier item.
 *
 * Binding waits for the end of a query, since a name may come before what it refers to; and as inner queries end
 * first, their names hide the outer ones. */
#include "libdw/sql/parser.h"

/* CTEs */

const sql_name *sql_key_of(const sql_parser *p, const sql_token *name)
{
    bool keeps_case = name->kind == TOKEN_QUOTED_NAME && sql_has(p->dialect, SQL_QUOTES_KEEP_CASE);
    return keeps_case ? name->name : name->name->folded;
}

bool sql_define_cte(sql_parser *p, const sql_token *with, const sql_token *name, sql_cte *cte, size_t first_reference)
{
    if (sql_map_get(&p->bindings, with, sql_key_of(p, name)))
        return sql_fail(p->sql, name->span.start, p->err, DW_E_INVALID, "two CTEs are named %s", cte->name->text);
    sql_map_put(p->arena, &p->bindings, with, sql_key_of(p, name), cte);
    cte->number = p->sql->cte_count++;
    for (size_t i = first_reference; i < p->references.count; i++)
        if (!p->references.items[i].from->within)
            p->references.items[i].from->within = cte;
    return true;
}

/* Whether `from` is in a UNION ALL that is the body of `cte`, past the first branch. */
static bool is_in_later_branch(const sql_cte *cte, const sql_from *from)
{
    const sql_query *body = cte->query;
    return body->branches.count > 1 && !body->branches.items[1].compares_rows &&
           body->branches.items[0].query->span.end <= from->span.start;
}

void sql_bind_ctes(sql_parser *p, const sql_token *with, bool recursive, size_t first_reference)
{
    for (size_t i = first_reference; i < p->references.count; i++) {
        sql_from *from = p->references.items[i].from;
        const sql_name *key = p->references.items[i].key;
        sql_cte *cte = key && !from->cte ? sql_map_get(&p->bindings, with, key) : NULL;
        if (cte && (recursive || cte->span.end <= from->span.start ||
                    (sql_has(p->dialect, SQL_IMPLICIT_RECURSION) && is_in_later_branch(cte, from)))) {
            from->cte = cte;
            from->relation.is_cte = true;
            cte->is_read |= from->within != cte;
        }
    }
}

/* Paths */

static void define_sources(sql_parser *p, const sql_select *select, sql_joins joins, unsigned depth)
{
    for (size_t i = 0; i < joins.count; i++) {
        const sql_from *from = joins.items[i].item;
        const sql_name *name = sql_source_name(from);
        if (name && !sql_map_get(&p->bindings, select, name->folded))
            sql_map_put(p->arena, &p->bindings, select, name->folded, (void *)from);
        if (!name && depth < DW_SQL_MAX_DEPTH)
            define_sources(p, select, from->joins, depth + 1);
    }
}

static void make_path(sql_parser *p, sql_from *from)
{
    sql_expr *array = dw_arena_alloc(p->arena, 1, sizeof *array);
    *array = (sql_expr){ SQL_COLUMN, .span = from->relation.span, .path = from->path };
    array->name = from->path.items[from->path.count - 1].name;
    from->kind = SQL_FROM_PATH;
    from->call = array;
}

void sql_bind_paths(sql_parser *p, const sql_select *select, size_t first_reference)
{
    bool defined = false;
    for (size_t i = first_reference; i < p->references.count; i++) {
        sql_from *from = p->references.items[i].from;
        if (!p->references.items[i].may_be_path || from->kind != SQL_FROM_RELATION || !select->from.count)
            continue;
        if (!defined)
            define_sources(p, select, select->from, 0);
        defined = true;

        const sql_from *source = sql_map_get(&p->bindings, select, from->path.items[0].name->folded);
        if (!source)
            continue;
        bool is_in_select_list = from->span.end <= select->from.items[0].span.start;
        /* In `shop.shop join shop.orders`, shop is still the schema. */
        bool is_schema = !source->alias && source->path.count > 1 &&
                         sql_same(source->path.items[source->path.count - 2].name, from->path.items[0].name);
        if (!is_schema && (is_in_select_list || source->span.end <= from->span.start))
            make_path(p, from);
    }
}

void sql_list_relations(sql_parser *p)
{
    for (size_t i = 0; i < p->references.count; i++) {
        const sql_from *from = p->references.items[i].from;
        if (from->kind == SQL_FROM_RELATION)
            DW_PUSH(p->arena, p->sql->relations, from->relation);
        if (from->cte)
            DW_PUSH(p->arena, p->sql->cte_readers, from);
    }
}
