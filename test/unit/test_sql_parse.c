/* What the parser reads, and what it keeps out. */
#include "test/unit/sql_checks.h"

static dw_sql *parsed(const char *dialect, const char *query)
{
    dw_error err = { 0 };
    dw_sql *sql = dw_sql_parse(query, dialect, &err);
    expect(sql, "%s\n  failed: %s\n", query, err.message);
    return sql;
}

static void check_span(const char *text, dw_span span, const char *expected)
{
    dw_autofree char *part = dw_strndup(text + span.start, span.end - span.start);
    assert_string_equal(part, expected);
}

static void check_names(const dw_sql *sql, const char *expected)
{
    size_t count = 0;
    const char *const *names = dw_sql_column_names(sql, &count);
    dw_auto(dw_buf) text = { 0 };
    for (size_t i = 0; i < count; i++) {
        dw_buf_separate(&text, " ");
        dw_buf_puts(&text, names[i]);
    }
    assert_string_equal(dw_buf_str(&text), expected);
}

static void check_expression(const char *dialect, const char *text, const char *columns)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse_expression(text, dialect, &err);
    expect(sql, "%s\n  failed: %s\n", text, err.message);
    check_names(sql, columns);
}

/* A CTE is marked with a star. */
static void check_relations(const char *dialect, const char *query, const char *expected)
{
    dw_auto(dw_sql) *sql = parsed(dialect, query);
    size_t count = 0;
    const dw_sql_relation *relations = dw_sql_relations(sql, &count);
    dw_auto(dw_buf) text = { 0 };
    for (size_t i = 0; i < count; i++) {
        dw_buf_separate(&text, " ");
        dw_buf_printf(&text, "%s%s", relations[i].name, relations[i].is_cte ? "*" : "");
    }
    assert_string_equal(dw_buf_str(&text), expected);
}

static void expressions_name_their_columns(DW_UNUSED void **state)
{
    static const struct {
        const char *text, *columns;
    } cases[] = {
        { "case a when 1 then b else c end + case when d then -1.5e3 end", "a b c d" },
        { "cast(a as double precision) + b::numeric(10, 2) * .5", "a b" },
        { "a::timestamp(3) with time zone at time zone b", "a b" },
        { "a::character varying(9)[] || b::public.mood array[2]", "a b" },
        { "date '2020-01-01' + interval '1' day + interval '1-2' year to month + a * interval '1 hour'", "a" },
        { "timestamp without time zone '2020-01-01' < date", "date" },
        { "extract(year from a) + extract('epoch' from b)", "a b" },
        { "substring(a from b for c) || substring(d, 1) || overlay(e placing f from 1)", "a b c d e f" },
        { "trim(both 'x' from a) || trim(leading from b) || trim(c, d)", "a b c d" },
        { "position(a || 'x' in b)", "a b" },
        { "count(*) filter (where a) + count(distinct b)", "a b" },
        { "percentile_cont(0.5) within group (order by a desc nulls last)", "a" },
        { "string_agg(a, ',' order by b)", "a b" },
        { "sum(a) over (partition by b order by c rows between 1 preceding and current row exclude ties)", "a b c" },
        { "sum(a) over (w range interval '1 day' preceding)", "a" },
        { "a is not distinct from b and c is not null or not d is true", "a b c d" },
        { "a not between symmetric b and c and d", "a b c d" },
        { "a ilike b escape '!' or c not similar to d or e !~* f", "a b c d e f" },
        { "a->'x'->>0 = b#>>'{y}' and c @> d and e ?| array['k']", "a b c d e" },
        { "a[1] + b[c:d] + e[:2] + (f).g", "a b c d e f" },
        { "array[[a], [b]] && array[]::int[] and c = any(d) and c <> all(e)", "a b c d c e" },
        { "a collate \"C\" < b collate pg_catalog.\"default\"", "a b" },
        { "(a, b) in ((1, 2)) and a=-1", "a b a" },
        { "make_interval(days => a) + current_timestamp(3) - current_date", "a" },
        { "left(s.t.a, 1) || t.order || \"say \"\"hi\"\"\" || größe || a$b$", "a order say \"hi\" größe a$b$" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++)
        check_expression("postgres", cases[i].text, cases[i].columns);
    check_expression("sqlite", "[a b] == `c``d` and e not glob f and g not null and h is i", "a b c`d e f g h i");
    check_expression("sqlite", "cast(a as unsigned big int) + x'00' + 0x1F + offset", "a offset");
}

static void clauses_parse(DW_UNUSED void **state)
{
    const char *const *queries = DW_LIST(
        "select all 1 limit all offset 2", "select a from t order by 1 offset 1 row fetch next 5 rows with ties",
        "select a from t fetch first row only", "select a from t group by grouping sets ((a, b), ()), rollup (a), ()",
        "with x as not materialized (values (1)), y (n) as materialized (select 1) (select 1) order by 1",
        "select ((select 1) + 1), ((select 1) union (select 2)), array(select 1), $1",
        "select * from ((select 1) a join ((select 2) except (select 3)) b on true)",
        "select * from only t tablesample system (1) repeatable (2)",
        "select * from json_to_recordset('[]') as r (a int, b double precision)",
        "select 1 as from, 2 \"select\", 3 year");
    for (; *queries; queries++) {
        dw_sql *sql = parsed("postgres", *queries);
        dw_sql_cleanup(&sql);
    }
    check_outputs("sqlite", "select a 'x', b as 'y' from t where a in () and b = :b limit 1, ?", "x: t.a; y: t.b");
}

static void relations_keep_their_parts_and_places(DW_UNUSED void **state)
{
    const char *query =
        "\xEF\xBB\xBF-- é\r\nselect x.a from \"My db\" . Raw.\"Or\"\"ders\" x\r\njoin u using (id) ; /* end */";
    dw_auto(dw_sql) *sql = parsed("postgres", query);
    check_span(query, dw_sql_span(sql), "select x.a from \"My db\" . Raw.\"Or\"\"ders\" x\r\njoin u using (id)");
    check_names(sql, "a id");

    size_t count = 0;
    const dw_sql_relation *relations = dw_sql_relations(sql, &count);
    assert_int_equal(count, 2);
    assert_string_equal(relations[0].database, "My db");
    assert_string_equal(relations[0].schema, "Raw");
    assert_string_equal(relations[0].name, "Or\"ders");
    check_span(query, relations[0].span, "\"My db\" . Raw.\"Or\"\"ders\"");
    check_span(query, relations[0].name_span, "\"Or\"\"ders\"");
    assert_true(relations[0].has_alias);
    assert_null(relations[1].schema);
    assert_false(relations[1].has_alias);
}

/* Each is "database|schema|name", then what the span of the name covers. */
static void relations_take_many_forms(DW_UNUSED void **state)
{
    static const struct {
        const char *dialect, *from, *parts, *name;
    } cases[] = {
        { "bigquery", "`my-project.sales.Orders`", "my-project|sales|Orders", "Orders" },
        { "bigquery", "my-project-123.sales.events_*", "my-project-123|sales|events_*", "events_*" },
        { "bigquery", "`p`.`sales`.`t` x, x.items, x.a.b", "p|sales|t", "`t`" },
        { "bigquery", "p.`region-eu`.information_schema.jobs", "region-eu|information_schema|jobs", "jobs" },
        { "snowflake", "db..t", "db|-|t", "t" },
        { "snowflake", "table('s.\"T\"')", "-|s|T", "'s.\"T\"'" },
        { "duckdb", "'data/a.csv'", "-|-|data/a.csv", "'data/a.csv'" },
        { "databricks", "stream(c.s.`a.b`)", "c|s|a.b", "`a.b`" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autofree char *query = dw_format("select 1 from %s", cases[i].from);
        dw_auto(dw_sql) *sql = parsed(cases[i].dialect, query);
        size_t count = 0;
        const dw_sql_relation *r = dw_sql_relations(sql, &count);
        assert_int_equal(count, 1);
        dw_autofree char *parts =
            dw_format("%s|%s|%s", r->database ? r->database : "-", r->schema ? r->schema : "-", r->name);
        expect_text(query, parts, cases[i].parts);
        check_span(query, r->name_span, cases[i].name);
    }
    check_relations("bigquery", "select (select 1 from o.items) from shop.shop join shop.orders o", "shop orders");
}

static void ctes_have_a_scope(DW_UNUSED void **state)
{
    check_relations("postgres", "select (select 1 from a) from b, f(1) where exists (select 1 from c)", "a b c");
    check_relations("postgres", "with a as (select * from a, b), b as (select * from A) select * from b, s.b",
                    "a b A* b* b");
    check_relations("postgres", "with recursive a as (select * from a, b), b as (select 1) select 1", "a* b*");
    check_relations("sqlite", "with a as (select * from a) select 1", "a*");
    check_relations("postgres", "select * from (with a as (select 1) select * from a) x, a", "a* a");
    check_relations("postgres", "with \"A\" as (select 1) select * from A, \"A\"", "A A*");
    check_relations("sqlite", "with \"A\" as (select 1) select * from a", "a*");
}

static void only_one_read_gets_through(DW_UNUSED void **state)
{
    const char *const *writes = DW_LIST(
        "delete from t", "insert into t values (1)", "explain analyze select 1", "pragma user_version = 1",
        "with x as (delete from t returning *) select * from x", "with x as (select 1) update t set a = 1",
        "select a into copy from t", "select a from t for update", "select * from (select a from t for key share) x");
    for (; *writes; writes++) {
        check_parse_fails("postgres", *writes, DW_E_REFUSED, "only reads");
        check_parse_fails("sqlite", *writes, DW_E_REFUSED, "only reads");
    }
    check_parse_fails("postgres", "select 1; select 2", DW_E_REFUSED, "column 11: a second statement");
    check_parse_fails("postgres", "select 1) x, (select 2", DW_E_INVALID, "not \")\"");
    check_relations("postgres", "select (table t)", "t");
    const char *const *adapters =
        DW_LIST("bigquery", "databricks", "duckdb", "redshift", "snowflake", "trino", "other");
    const char *const *hidden =
        DW_LIST("select a::int(1; drop table t)", "select 1 from t tablesample ((select 1))",
                "select 1 from t with (select 1)", "from t |> call f()", "select * into x from t");
    for (; *adapters; adapters++) {
        for (const char *const *text = hidden; *text; text++) {
            dw_error err = { 0 };
            expect(!dw_sql_parse(*text, *adapters, &err), "%s accepts %s\n", *adapters, *text);
        }
    }
    check_parse_fails("sqlite", "select 1 in t", DW_E_INVALID, "expected \"(\"");
}

/* Each text is one query in the first dialect, and holds a second statement in the other. */
static void strings_and_comments_end_as_in_the_dialect(DW_UNUSED void **state)
{
    static const struct {
        const char *harmless_in, *refused_in, *text;
    } cases[] = {
        { "postgres", "sqlite", "select 1 /* /* */ ; drop table t -- */" },
        { "sqlite", "postgres", "select 1 /* /* */ -- */ ; drop table t" },
        { "sqlite", "postgres", "select 1 -- \r; drop table t" },
        { "postgres", "sqlite", "select e'\\'; drop table t --'" },
        { "sqlite", "postgres", "select e'\\' -- '; drop table t" },
        { "postgres", "sqlite", "select $a$; drop table t --$a$" },
        { "snowflake", "postgres", "select 1 // 2; drop table t" },
        { "snowflake", "trino", "select '\\'; drop table t --'" },
        { "snowflake", "spark", "select 1 /* /* */ -- */ ; drop table t" },
        { "redshift", "duckdb", "select '\\'; drop table t --'" },
        { "bigquery", "duckdb", "select 1 # 2; drop table t" },
        { "bigquery", "snowflake", "select \"\"\" \" ; drop table t --\"\"\"" },
        { "bigquery", "spark", "select r'\\'; drop table t --'" },
        { "bigquery", "spark", "select `\\`; drop table t --`" },
        { "spark", "trino", "select 1 -- \\\n; drop table t" },
        { "spark", "trino", "select \"\\\"; drop table t --\"" },
        { "duckdb", "snowflake", "select $a$; drop table t --$a$" },
        { "duckdb", "postgres",
          "select 1,\xE2\x80\x8B"
          "e'\\'; drop table t --'" },
        { "postgres", NULL, "select e'a' -- continued\n '\\'; drop table t --'" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_sql *sql = parsed(cases[i].harmless_in, cases[i].text);
        dw_sql_cleanup(&sql);
        if (cases[i].refused_in)
            check_parse_fails(cases[i].refused_in, cases[i].text, DW_E_REFUSED, "second statement");
    }
    check_parse_fails("postgres", "select '\\'; drop table t --'", DW_E_REFUSED, "second statement");
    check_parse_fails("postgres", "select a$$; drop table t --$$", DW_E_REFUSED, "second statement");
    check_parse_fails("postgres", "select 1 +--'\n1; drop table t --'", DW_E_REFUSED, "second statement");
    check_parse_fails("duckdb", "select e'a'\n'\\'; drop table t --'", DW_E_INVALID, "a part with a backslash");
    check_parse_fails("spark", "select /*+ a('*/ 1 --') */ 1; drop table t", DW_E_INVALID, "this hint may hold no");
    check_parse_fails("postgres", "select 1e'\\''", DW_E_INVALID, "runs into a name");
    check_parse_fails("sqlite", "select $a(');drop/**/table/**/t--')", DW_E_INVALID, "with a suffix");
    check_parse_fails("sqlite", "select $a::b(');drop/**/table/**/t--')", DW_E_INVALID, "with a suffix");
    check_parse_fails("snowflake", "select 1 ->> delete from t", DW_E_INVALID, "not \"->>\"");
    check_relations("sqlite", "select 1 from (\xEF\xBB\xBFselect 1 from t)", "t");
}

static void errors_say_where_and_what(DW_UNUSED void **state)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        { " -- nothing", "line 1, column 12: expected a query, but the text ends" },
        { "select é,\r\n  ü + from t", "line 2, column 7: expected an expression, not \"from\"" },
        { "select (1", "expected \")\", but the text ends" },
        { "select 'a", "line 1, column 8: this string is never closed" },
        { "select e'a\\", "this string is never closed" },
        { "select $x$a$y$", "this string is never closed" },
        { "select \"a", "this quoted name is never closed" },
        { "select \"\"", "cannot be empty" },
        { "select 1 /* /* */", "this comment is never closed" },
        { "select u&\"d\\0061t\"", "Unicode escapes" },
        { "select {{ ref('a') }}", "unexpected character '{'" },
        { "select $", "no valid parameter" },
        { "select * from a.b.c.d", "not \".\"" },
        { "with a as (select 1), A as (select 2) select 1", "two CTEs are named A" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++)
        check_parse_fails("postgres", cases[i].text, DW_E_INVALID, cases[i].message);
    check_parse_fails("sqlite", "select 1 /*/", DW_E_INVALID, "never closed");
}

static void an_expression_stands_alone(DW_UNUSED void **state)
{
    static const struct {
        const char *dialect, *text;
        dw_code code;
    } cases[] = {
        { "postgres", "(select 1)", DW_E_REFUSED },
        { "postgres", "a in (values (1))", DW_E_REFUSED },
        { "postgres", "exists (select 1)", DW_E_REFUSED },
        { "postgres", "array((select 1))", DW_E_REFUSED },
        { "postgres", "a + $1", DW_E_REFUSED },
        { "sqlite", "@a", DW_E_REFUSED },
        { "snowflake", "a + :b", DW_E_REFUSED },
        { "duckdb", "a in (from t)", DW_E_REFUSED },
        { "bigquery", "f(table t)", DW_E_REFUSED },
        { "duckdb", "a::int((from t))", DW_E_INVALID },
        { NULL, "?", DW_E_REFUSED },
        { NULL, "a;", DW_E_INVALID },
        { NULL, "a, b", DW_E_INVALID },
        { NULL, "a) from t", DW_E_INVALID },
        { NULL, "a as b", DW_E_INVALID },
        { NULL, "", DW_E_INVALID },
    };
    dw_error err = { 0 };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        assert_null(dw_sql_parse_expression(cases[i].text, cases[i].dialect, &err));
        check_error(cases[i].text, &err, cases[i].code, "line 1");
    }
    const char *text = " sum(amount) -- gross";
    dw_auto(dw_sql) *sql = dw_sql_parse_expression(text, "unheard of", &err);
    check_span(text, dw_sql_span(sql), "sum(amount)");
    assert_null(dw_sql_trace(sql, look_up, NULL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_name_their_columns),
        cmocka_unit_test(clauses_parse),
        cmocka_unit_test(relations_keep_their_parts_and_places),
        cmocka_unit_test(relations_take_many_forms),
        cmocka_unit_test(ctes_have_a_scope),
        cmocka_unit_test(only_one_read_gets_through),
        cmocka_unit_test(strings_and_comments_end_as_in_the_dialect),
        cmocka_unit_test(errors_say_where_and_what),
        cmocka_unit_test(an_expression_stands_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
