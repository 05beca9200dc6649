#include "libdw/sql/tree.h"

void *sql_make_room(dw_arena *arena, void *items, size_t count, size_t size)
{
    /* Room doubles, so a list can be full only at a power of two and needs no record of its capacity. */
    if (count & (count - 1))
        return items;
    void *larger = dw_arena_alloc(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

const sql_expr *sql_walk(const sql_expr *root, const sql_expr *node)
{
    if (node->first)
        return node->first;
    while (node != root && !node->next)
        node = node->parent;
    return node == root ? NULL : node->next;
}

const sql_expr *sql_unwrap(const sql_expr *expr)
{
    while (expr->kind == SQL_PARENS || expr->kind == SQL_CAST)
        expr = expr->first;
    return expr;
}

void sql_locate(const dw_sql *sql, size_t offset, dw_error *err)
{
    size_t line = 1, column = 1;
    for (size_t i = dw_bom_length(sql->text); i < offset; i++) {
        bool continues_character = (sql->text[i] & 0xC0) == 0x80;
        if (sql->text[i] == '\n') {
            line++;
            column = 1;
        } else if (!continues_character) {
            column++;
        }
    }
    dw_error_prefix(err, "line %zu, column %zu", line, column);
}

void dw_sql_cleanup(dw_sql **sql)
{
    if (*sql)
        dw_arena_cleanup(&(*sql)->arena);
    free(dw_take(*sql));
}

dw_span dw_sql_span(const dw_sql *sql)
{
    return sql->span;
}

const dw_sql_relation *dw_sql_relations(const dw_sql *sql, size_t *count)
{
    *count = sql->relations.count;
    return sql->relations.items;
}

const char *const *dw_sql_column_names(const dw_sql *sql, size_t *count)
{
    *count = sql->column_names.count;
    return sql->column_names.items;
}
