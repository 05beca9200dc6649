/* The FROM clause: relations, subqueries, table functions, and the joins between them. */
#include "libdw/sql/parser.h"

static const struct join_phrase {
    const char *phrase;
    sql_join_kind kind;
} join_phrases[] = {
    { "join", SQL_INNER },       { "inner join", SQL_INNER },
    { "left join", SQL_LEFT },   { "left outer join", SQL_LEFT },
    { "right join", SQL_RIGHT }, { "right outer join", SQL_RIGHT },
    { "full join", SQL_FULL },   { "full outer join", SQL_FULL },
    { "cross join", SQL_CROSS }, { 0 },
};

bool sql_parse_column_list(sql_parser *p, sql_names *names)
{
    if (!sql_accept(p, "("))
        return true;
    do {
        const char *name = sql_parse_name(p, "the name of a column");
        if (!name || (sql_token_is_name(p->token) && !sql_parse_enclosed_type(p)))
            return false;
        SQL_APPEND(p->arena, *names, name);
    } while (sql_accept(p, ","));
    return sql_expect(p, ")");
}

static bool parse_xml_column(sql_parser *p, sql_from *from, sql_expr *call)
{
    const char *name = sql_parse_name(p, "the name of a column");
    if (!name || !(sql_accept(p, "for ordinality") || sql_parse_type(p)))
        return false;
    while (sql_accept_any(p, DW_LIST("path", "default")))
        if (!sql_adopt(call, sql_parse_arithmetic(p)))
            return false;
    sql_accept_any(p, DW_LIST("not null", "null"));
    SQL_APPEND(p->arena, from->declared, name);
    return true;
}

/* xmltable('/row' passing document columns a text path 'a', ...) */
static bool parse_xmltable(sql_parser *p, sql_from *from, const sql_token *first)
{
    sql_expr *call = sql_node(p, SQL_CALL, first->text, first);
    if (!sql_expect(p, "(") || !sql_parse_operand(p, call) || !sql_expect(p, "passing") ||
        !sql_parse_operand(p, call) || !sql_expect(p, "columns"))
        return false;
    do {
        if (!parse_xml_column(p, from, call))
            return false;
    } while (sql_accept(p, ","));
    from->call = sql_expect(p, ")") ? sql_finish(p, call) : NULL;
    return from->call != NULL;
}

static bool parse_function(sql_parser *p, sql_from *from, const sql_token *first)
{
    from->kind = SQL_FROM_FUNCTION;
    if (sql_token_is(first, "xmltable ("))
        return parse_xmltable(p, from, first);
    from->call = sql_parse_call(p, first);
    from->ordinality = from->call && sql_accept(p, "with ordinality");
    return from->call != NULL;
}

static bool parse_relation_or_function(sql_parser *p, sql_from *from)
{
    if (p->token->word_class == WORD_RESERVED)
        sql_accept(p, "only");
    const sql_token *first = p->token;
    dw_sql_relation *relation = &from->relation;
    relation->name = sql_parse_name(p, "a table");
    while (relation->name && !relation->database && sql_accept(p, ".")) {
        relation->database = relation->schema;
        relation->schema = relation->name;
        relation->name = sql_parse_label(p, "a table");
    }
    if (!relation->name)
        return false;
    if (sql_at(p, "("))
        return parse_function(p, from, first);

    from->kind = SQL_FROM_RELATION;
    relation->span = sql_span_from(p, first);
    relation->name_span = p->token[-1].span;
    SQL_APPEND(p->arena, p->references, ((sql_reference){ from, relation->schema ? NULL : first->key }));
    return true;
}

static bool parse_unaliased_item(sql_parser *p, sql_from *from)
{
    if (sql_at_subquery(p)) {
        from->kind = SQL_FROM_QUERY;
        from->query = sql_parse_subquery(p);
        return from->query != NULL;
    }
    if (!sql_accept(p, "("))
        return parse_relation_or_function(p, from);

    from->kind = SQL_FROM_JOINS;
    if (!sql_descend(p) || !sql_parse_from(p, &from->joins))
        return false;
    sql_ascend(p);
    return sql_expect(p, ")");
}

static bool parse_sample(sql_parser *p)
{
    if (!sql_accept(p, "tablesample"))
        return true;
    if (!sql_parse_name(p, "a sampling method") || !sql_expect(p, "(") || !sql_parse_expr(p) || !sql_expect(p, ")"))
        return false;
    return !sql_accept(p, "repeatable (") || (sql_parse_expr(p) && sql_expect(p, ")"));
}

static sql_from *parse_item(sql_parser *p)
{
    const sql_token *first = p->token;
    sql_from *from = dw_arena_alloc(p->arena, 1, sizeof *from);
    from->lateral = sql_accept(p, "lateral");
    if (!parse_unaliased_item(p, from) || !sql_parse_alias(p, &from->alias))
        return NULL;
    if ((from->alias && !sql_parse_column_list(p, &from->columns)) || !parse_sample(p))
        return NULL;
    from->relation.has_alias = from->alias != NULL;
    from->span = sql_span_from(p, first);
    return from;
}

static const struct join_phrase *next_join(const sql_parser *p)
{
    const sql_token *token = sql_at(p, "natural") ? p->token + 1 : p->token;
    for (const struct join_phrase *join = join_phrases; join->phrase; join++)
        if (sql_token_is(token, join->phrase))
            return join;
    return NULL;
}

static bool parse_join_condition(sql_parser *p, sql_join *join)
{
    if (sql_accept(p, "on")) {
        join->on = sql_parse_expr(p);
        return join->on != NULL;
    }
    if (!sql_at(p, "using ("))
        return true;
    p->token++;
    if (!sql_parse_column_list(p, &join->using))
        return false;
    for (size_t i = 0; i < join->using.count; i++)
        SQL_APPEND(p->arena, p->sql->column_names, join->using.items[i]);
    return true;
}

static bool parse_joins(sql_parser *p, sql_joins *joins);

/* Reads the `b join c on x` of `a join b join c on x on y` as if it were in parentheses. */
static const sql_from *parse_stacked_joins(sql_parser *p, const sql_from *item)
{
    sql_from *group = dw_arena_alloc(p->arena, 1, sizeof *group);
    group->kind = SQL_FROM_JOINS;
    SQL_APPEND(p->arena, group->joins, ((sql_join){ .span = item->span, .kind = SQL_COMMA, .item = item }));
    if (!sql_descend(p) || !parse_joins(p, &group->joins))
        return NULL;
    sql_ascend(p);
    group->span = (dw_span){ item->span.start, p->token[-1].span.end };
    return group;
}

static bool parse_joins(sql_parser *p, sql_joins *joins)
{
    for (const struct join_phrase *next; (next = next_join(p));) {
        const sql_token *first = p->token;
        sql_join join = { .kind = next->kind, .natural = sql_accept(p, "natural") };
        sql_accept(p, next->phrase);
        join.item = parse_item(p);

        bool stackable = sql_has(p->dialect, SQL_STACKED_JOINS);
        bool conditional = !join.natural && !(stackable && join.kind == SQL_CROSS);
        if (join.item && conditional && stackable && next_join(p))
            join.item = parse_stacked_joins(p, join.item);
        if (!join.item || (conditional && !parse_join_condition(p, &join)))
            return false;
        join.span = sql_span_from(p, first);
        SQL_APPEND(p->arena, *joins, join);
    }
    return true;
}

bool sql_parse_from(sql_parser *p, sql_joins *joins)
{
    do {
        const sql_from *item = parse_item(p);
        if (!item)
            return false;
        SQL_APPEND(p->arena, *joins, ((sql_join){ .span = item->span, .kind = SQL_COMMA, .item = item }));
        if (!parse_joins(p, joins))
            return false;
    } while (sql_accept(p, ","));
    return true;
}
