/* How each column is used: masks, keys, whatever decides the rows, and what is merely named. The notation is in
 * sql_checks.h. */
#include "test/unit/sql_checks.h"

static void defaults_mask_nulls(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "snowflake",
          "select coalesce(a, 0) p, ifnull(a, 'x') q, nvl(a, b + 1) r, zeroifnull(a) s, nvl2(a, b, 0) z from t",
          "p: !t.a; q: !t.a; r: !t.a ~t.b; s: !t.a; z: !t.a ~t.b" },
        { "snowflake",
          "select coalesce(a, b) p, coalesce(a, b::int, null) q, coalesce(a, nvl(b, id)) r, coalesce(a, b, 0) s from t",
          "p: ~t.a ~t.b; q: ~t.a ~t.b; r: ~t.a ~t.b ~t.id; s: !t.a !t.b" },
        { "snowflake",
          "with x as (select coalesce(sum(a), 0) n, b from t group by b) select n * 2 + b p from x where n > 0",
          "p: !t.a ~t.b", "group t.b; filter !t.a" },
        { "snowflake",
          "select case when a is null then 0 else a end p, case when a is not null then a * b else 0 end q from t",
          "p: !t.a; q: !t.a ~t.b" },
        { "snowflake",
          "select iff(a is null or b = '', 'n/a', a) p, iff(not (a is null), a, -1) q, decode(a, null, 0, a) r from t",
          "p: !t.a ~t.b; q: !t.a; r: !t.a" },
        { "snowflake", "select case when a > 0 then a else 0 end p, case when a > 0 then b else 0 end q from t",
          "p: !t.a; q: ~t.a ~t.b" },
        { "snowflake",
          "select iff(a is null, 1, 0) p, iff(a is null, b, a) q, iff(a is null, null, a + 1) r, nullif(a, 0) s from t",
          "p: ~t.a; q: ~t.a ~t.b; r: ~t.a; s: ~t.a" },
        { "snowflake", "select a from t union all select coalesce(c, 0) from u", "a: t.a !u.c" },
        { "snowflake", "select 1 n from t join u on coalesce(a, -1) = c where coalesce(b, 'x') = 'x'",
          "n:", "inner !t.a; inner u.c; filter !t.b" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void whatever_decides_rows_is_a_use(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "duckdb", "select a from t order by b", NULL, "" },
        { "duckdb", "select a from t order by b, 1 limit 1", NULL, "filter t.b; filter t.a" },
        { "duckdb", "(select a from t) order by b fetch first 1 row only", NULL, "filter t.b" },
        { "duckdb", "select a from t union all select c from u order by a limit 1", NULL, "filter t.a; filter u.c" },
        { "duckdb", "select a from t union all select c from u order by t.a limit 1", NULL, "filter t.a; filter u.c" },
        { "duckdb", "select a from t limit (select max(c) from u)", NULL, "filter u.c" },
        { "duckdb", "select a, max(b) m, m + 1 n, rank() over (order by max(id)) r from t group by all", NULL,
          "group t.a" },
        { "duckdb", "select a = any(b) p, count(*) from t group by all", NULL, "group t.a; group t.b" },
        { "duckdb", "select a, b, sum(id) from t group by grouping sets ((1, b), rollup (a), ())", NULL,
          "group t.a; group t.b" },
        { "duckdb", "select 1 from t where (a, b) not in (select c, id from u)", NULL,
          "filter t.a; filter t.b; filter u.c; filter u.id" },
        { "duckdb", "select 1 from t where exists (select 1 from open where k = a)", NULL,
          "filter open.k; filter open.a; filter t.a" },
        { "duckdb", "select 1 from u natural join open", NULL, "inner u.c; inner u.id; all of open" },
        { "duckdb", "select p from (select *, q from open group by 2)", NULL,
          "group open.q; group open.p; all of open" },
        { "duckdb", "select 1 from t join u on (a, b) = (c, u.id) and f(t.id, c)", NULL,
          "inner t.a; inner u.c; inner t.b; inner u.id; inner t.id; inner u.c" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void pivots_reshape(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "snowflake", "select * from t pivot (sum(b) for a in ('x', 2 as two))",
          "id: t.id; 'x': ~t.b ~t.a; two: ~t.b ~t.a", "group t.id" },
        { "snowflake", "select * from t pivot (max(b) for a in ('x', 'y') default on null (0)) as p (k, x, y)",
          "k: t.id; x: ~t.b ~t.a; y: ~t.b ~t.a" },
        { "snowflake", "select id, \"'x'\" from t pivot (sum(b) for a in (any order by a))",
          "id: t.id; 'x': ~t.b ~t.a" },
        { "bigquery", "select * from t pivot (sum(b) s, count(*) n for a in ('x', 1))",
          "id: t.id; s_x: ~t.b ~t.a; n_x: ~t.a; s_1: ~t.b ~t.a; n_1: ~t.a" },
        { "spark", "select * from t pivot (sum(b) s for a in ('x' p))", "id: t.id; p: ~t.b ~t.a" },
        { "spark", "select * from t join u using (id) pivot (sum(b) s, max(c) m for a in (1))",
          "id: t.id u.id; 1_s: ~t.b ~t.a; 1_m: ~u.c ~t.a" },
        { "duckdb", "pivot t on a in ('x', 'y') using sum(b) as s group by id",
          "id: t.id; x_s: ~t.b ~t.a; y_s: ~t.b ~t.a", "group t.id" },
        { "snowflake", "select * from t unpivot (v for k in (a, b))", "id: t.id; k:; v: t.a t.b",
          "filter t.a; filter t.b" },
        { "bigquery", "select * from t unpivot include nulls ((p, q) for k in ((a, b) as 'x', (b, a) 2))",
          "id: t.id; p: t.a t.b; q: t.b t.a; k:", "" },
        { "bigquery", "select * from t unpivot (v for k in (a 'x', b))", "id: t.id; v: t.a t.b; k:" },
        { "duckdb", "unpivot t on columns(* exclude id) into name k value v", "id: t.id; k:; v: t.a t.b" },
        { "snowflake", "select id, v from open unpivot (v for k in (p, q))", "id: open.id; v: open.p open.q" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void structs_keep_their_fields_apart(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "bigquery", "select x.* except (id) from (select array_agg(e order by id limit 1)[offset(0)] x from t e)",
          "a: ~t.a ~t.id; b: ~t.b ~t.id", NULL, "t.id" },
        { "bigquery", "select x.p from (select any_value(e) x from open e)", "p: ~open.p", NULL, "open.p" },
        { "bigquery",
          "with s as (select struct(a as p, struct(b as q) as n) r from t) select r.p, r.n.q, r.n.*, r from s",
          "p: t.a; q: t.b; q: t.b; r: ~t.a ~t.b" },
        { "bigquery", "select i.p from (select array(select as struct a p, b from t) items), unnest(items) i",
          "p: ~t.a" },
        { "bigquery", "select if(id > 0, struct(a as p), struct(b as p)).p from t", "p: ~t.id ~t.a ~t.b" },
        { "bigquery", "select r.p from (select struct(a as p, b) r from t union all select struct(c as p, id) from u)",
          "p: t.a u.c" },
        { "bigquery", "select r.b from (select struct(a, b) r from t union all select struct(c, id) from u)",
          "b: t.b u.id" },
        { "bigquery", "with recursive r as (select a s from t union all select s.next from r) select s.k from r",
          "k: ~t.a" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void stale_lists_do_not_sink_a_model(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "postgres", "select new, a from t", "new: t.new?; a: t.a", NULL, "t.new? t.a" },
        { "postgres", "with x as (select * from t), y as (select * from x) select y.new from y, u", "new: t.new?" },
        { "postgres", "select new from t, (select c from u) x where new = 1", "new: t.new?", "filter t.new [1]" },
        { "postgres", "select new from (select * from u union all select * from v) x", "new: u.new? v.new?" },
        { "postgres", "select a from t join u using (a)", "a: t.a u.a?" },
        { "postgres", "select * from (select id from u) x union all select * from v", "id: u.id v.id; d: v.d" },
        { "postgres", "select a from t, u where new = 1 and id > 0", "a: t.a",
          "filter t.new; filter u.new; filter t.id; filter u.id" },
        { "postgres", "with x as (select a, new from t, u) select a from x", "a: t.a", "", "t.a t.new? u.new?" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void names_are_listed_though_nothing_uses_them(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "duckdb", "with x as (select a, b from t) select a from x", NULL, "", "t.a t.b" },
        { "duckdb", "with x as (select * from t), y as (select * from x) select b from y", NULL, NULL, "t.b" },
        { "duckdb", "select * from t", NULL, NULL, "" },
        { "duckdb", "select * exclude (id) replace (1 as a) rename (b as p) from t", NULL, NULL, "t.id t.a t.b" },
        { "duckdb", "select 1 from (select * exclude (p) from open) join u using (id)", NULL, NULL,
          "open.p open.id u.id" },
        { "duckdb", "select 1 from t natural join u order by a", NULL, NULL, "t.a" },
        { "duckdb", "with idle as (select a from t where b = 1), broken as (select nonsense) select d from v", "d: v.d",
          "", "v.d t.a t.b" },
        { "duckdb", "select p from t x (p)", "p: t.id", NULL, "" },
        { "duckdb", "select c from (select * from u union all select * from v)", "c: u.c v.id", NULL, "u.c" },
        { "duckdb", "select p from (select * exclude (p) from open), ajar", "p: ajar.p" },
        { "duckdb", "select coalesce(p, 0) p from open where p > 0", "p: !open.p", "filter open.p" },
    };
    check_cases(cases, DW_COUNT(cases));
}

/* "t.a=u.c+", where + marks the side whose rows are preserved. */
static void describe_keys(const dw_sql_lineage *lineage, dw_buf *text)
{
    for (const dw_sql_use *use = lineage->uses; use < lineage->uses + lineage->use_count; use++) {
        dw_buf_separate(text, " ");
        dw_buf_printf(text, "%s.%s%s", use->table, use->column, use->preserved ? "+" : "");
        if (use->other_table)
            dw_buf_printf(text, "=%s.%s", use->other_table, use->other_column);
    }
}

static void join_keys_know_their_sides(DW_UNUSED void **state)
{
    static const struct {
        const char *dialect, *from, *keys;
    } cases[] = {
        { "postgres", "t join u on a = c", "t.a=u.c u.c=t.a" },
        { "postgres", "t left join u on c = lower(a)", "u.c=t.a t.a+=u.c" },
        { "postgres", "t right join u using (id)", "t.id=u.id u.id+=t.id" },
        { "postgres", "t full join u on a is not distinct from c", "t.a+=u.c u.c+=t.a" },
        { "postgres", "t left join u on a || b = c", "t.a+=u.c t.b+=u.c u.c" },
        { "postgres", "t left join u on a between c and u.id", "t.a+ u.c u.id" },
        { "postgres", "t left join u on a - c > 0", "t.a+ u.c" },
        { "postgres", "t left join (u cross join v) on d = a", "v.d=t.a t.a+=v.d" },
        { "postgres", "t x left join t y on x.a = y.a", "t.a+=t.a t.a=t.a" },
        { "postgres", "t, u where c = a", "u.c=t.a t.a=u.c" },
        { "spark", "t left anti join u on a = c", "t.a+=u.c u.c=t.a" },
        { "snowflake", "t, u where c(+) = a", "t.a+=u.c u.c=t.a" },
        { "snowflake", "t asof join u match_condition (a >= c)", "t.a+ u.c" },
        { "duckdb", "t asof join u on a >= c", "t.a u.c" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autofree char *query = dw_format("select 1 from %s", cases[i].from);
        check_lineage(cases[i].dialect, query, describe_keys, cases[i].keys);
    }
}

static void describe_types(const dw_sql_lineage *lineage, dw_buf *text)
{
    for (size_t i = 0; i < lineage->output_count; i++) {
        dw_buf_separate(text, "; ");
        dw_buf_puts(text, lineage->outputs[i].type ? lineage->outputs[i].type : "-");
    }
}

static void casts_give_types(DW_UNUSED void **state)
{
    static const struct {
        const char *query, *types;
    } cases[] = {
        { "select cast(a as NUMERIC(9, 2)), (b::int)::double precision, a::int + 1, a, date '2020-01-01' from t",
          "NUMERIC(9, 2); double precision; -; -; -" },
        { "with x as (select try_cast(a + 1 as text) p, null::date q from t) select (p) z, x.* from x",
          "text; text; date" },
        { "select a::int, b::int from t union all select c::INT, id::text from u", "int; -" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++)
        check_lineage("snowflake", cases[i].query, describe_types, cases[i].types);
}

static void expect_span(const char *text, dw_span span, const char *before, const char *part)
{
    dw_autofree char *got = dw_strndup(text + span.start, span.end - span.start);
    expect_text(text, got, part);
    assert_int_equal(span.start, (size_t)(strstr(text, before) - text) + strlen(before));
}

static void spans_point_at_the_reading(DW_UNUSED void **state)
{
    const char *text =
        "with x as (select * from t) select x.a + 1 as p, u.c, q from x join u using (id), open where b = 1";
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(text, "postgres", &err);
    const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
    expect(lineage && lineage->output_count == 3 && lineage->use_count == 3, "%s\n", err.message);

    expect_span(text, lineage->outputs[0].span, "t) select ", "x.a + 1 as p");
    expect_span(text, lineage->outputs[0].sources[0].span, "(select ", "*");
    expect_span(text, lineage->outputs[1].sources[0].span, "p, ", "u.c");
    expect_span(text, lineage->outputs[2].sources[0].span, "u.c, ", "q");
    expect_span(text, lineage->uses[0].span, "(select ", "*");
    expect_span(text, lineage->uses[1].span, "using (", "id");
    assert_string_equal(lineage->named[2].column, "a");
    expect_span(text, lineage->named[2].span, "t) select ", "x.a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_mask_nulls),
        cmocka_unit_test(whatever_decides_rows_is_a_use),
        cmocka_unit_test(pivots_reshape),
        cmocka_unit_test(structs_keep_their_fields_apart),
        cmocka_unit_test(stale_lists_do_not_sink_a_model),
        cmocka_unit_test(names_are_listed_though_nothing_uses_them),
        cmocka_unit_test(join_keys_know_their_sides),
        cmocka_unit_test(casts_give_types),
        cmocka_unit_test(spans_point_at_the_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
