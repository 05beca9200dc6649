/* Where outputs come from, and how columns are used. The tables and the notation are in sql_checks.h. */
#include "test/unit/sql_checks.h"

static void outputs(const char *query, const char *expected)
{
    check_outputs("postgres", query, expected);
}

static void uses(const char *query, const char *expected)
{
    check_uses("postgres", query, expected);
}

static void copies_are_told_from_computations(DW_UNUSED void **state)
{
    outputs("select a, (b)::text, cast(id as int) k, a + a, 1, count(*) from t",
            "a: t.a; b: t.b; k: t.id; _col_3: ~t.a; _col_4:; _col_5:");
    outputs("select case when a then b end x, sum(a) filter (where id > 0) y from t", "x: ~t.a ~t.b; y: ~t.a ~t.id");
    outputs("select ORDERID, \"größe\" from MIXED", "ORDERID: mixed.OrderId; größe: mixed.größe");
    outputs("select rank() over (w2 rows 1 preceding) r from t window w as (partition by a), w2 as (w order by b)",
            "r: ~t.a ~t.b");
    outputs("select to_json(x) j, count(x.*) n, ctid from u x", "j: ~u.c ~u.id; n:; ctid:");
    outputs("select count from (select count(a) from t) x", "count: ~t.a");
    outputs("select s1.t.a, s2.t.b from s1.t, s2.t", "a: t.a; b: t.b");
}

static void stars_expand(DW_UNUSED void **state)
{
    outputs("select u.*, t.a from t, u", "c: u.c; id: u.id; a: t.a");
    outputs("select * from t x (p, q)", "p: t.id; q: t.a; b: t.b");
    outputs("select * from u left join v using (id)", "id: u.id v.id; c: u.c; d: v.d");
    check_outputs("sqlite", "select * from u natural join v", "c: u.c; id: u.id v.id; d: v.d");
    outputs("select id, v.id k from t join u using (id) full join v using (id)", "id: t.id u.id v.id; k: v.id");
    outputs("select * from t, u join v using (id)", "id: t.id; a: t.a; b: t.b; id: u.id v.id; c: u.c; d: v.d");
    outputs("select j.* from (u join v using (id)) j", "id: u.id v.id; c: u.c; d: v.d");
    outputs("select a, v.d from t join (u join v using (id)) using (id)", "a: t.a; d: v.d");
}

static void ctes_and_subqueries_are_traced_through(DW_UNUSED void **state)
{
    outputs("with x (p) as (select a, b + 1 q from t), y as (select * from x) select * from y", "p: t.a; q: ~t.b");
    outputs("with t as (select b a from t) select a from t", "a: t.b");
    outputs("with x as (select a from t) select * from (with x as (select a + 1 n from x) select n from x) y",
            "n: ~t.a");
    outputs("with recursive r (p, q) as (select a, b from t union all select q, c from r, u) select * from r",
            "p: t.a t.b u.c; q: t.b u.c");
    outputs("select (select max(c) + a from u where u.id = t.id) m, exists (select * from open) e from t",
            "m: ~u.c ~t.a; e:");
    outputs("select n from t, lateral (select a n) x", "n: t.a");
    outputs("select x.* from t, lateral (values (a, 1), (b, 2)) x (p)", "p: t.a t.b; column2:");
    /* The caller claims the CTE v as a table. */
    outputs("with v as (select nonsense from t) select d from v", "d: v.d");
}

static void set_operations_pair_by_position(DW_UNUSED void **state)
{
    outputs("select a, b from t union select id, c + 1 from u except select 1, d from v",
            "a: t.a u.id; b: t.b ~u.c v.d");
    outputs("select a from t union all select a + 1 from t", "a: ~t.a");
}

static void table_functions_lead_to_their_arguments(DW_UNUSED void **state)
{
    outputs("select x.* from t, unnest(a) with ordinality x (item, n)", "item: ~t.a; n: ~t.a");
    outputs("select x.* from t, xmltable('/r' passing a columns n for ordinality, p text path 'p' not null) x (m)",
            "m: ~t.a; p: ~t.a");
    outputs("select * from generate_series(1, 9) g", "g:");
    outputs("select e ->> 'k' k, e.value from open, jsonb_array_elements(doc) e", "k: ~open.doc; value: ~open.doc");
    outputs("select f.anything from t, custom(b) f", "anything: ~t.b");
    check_outputs("sqlite", "select j.key, atom from t, json_each(t.a) j", "key: ~t.a; atom: ~t.a");
}

static void aliases_yield_to_columns(DW_UNUSED void **state)
{
    check_outputs(NULL, "select a + 1 x, x y, id b, b z from t", "x: ~t.a; y: ~t.a; b: t.id; z: t.b");
    uses("select a b from t group by b", "group t.b");
    uses("select distinct on (b) a b from t order by b, id", "group t.a; filter t.a; filter t.id");
    uses("select lower(p) q from open where q = 'x'", "filter open.q [x]");
    check_uses("sqlite", "select lower(p) q from open where q = 'x'", "filter open.p");
}

static void unknown_columns_still_resolve(DW_UNUSED void **state)
{
    outputs("select p, open.P q, a from open, t", "p: open.p; q: open.p; a: t.a");
    outputs("with x as (select *, p + 1 n from open) select q, n from (select * from x) y", "q: open.q; n: ~open.p");
    outputs("select p from (select * from open union all select * from ajar) x", "p: open.p ajar.p");
    outputs("select k from open join ajar using (k)", "k: open.k ajar.k");
    outputs("select p + a x, s.q from stranger s, t", "x: ~t.a; q:");
    outputs("select p from stranger, outsider", "p:");
    outputs("select p from open, ajar", "p: open.p ajar.p");
    uses("select p from (select distinct * from open where q > 0) x",
         "filter open.q; group open.q; group open.p; all of open");
}

static void what_cannot_be_resolved_is_named(DW_UNUSED void **state)
{
    static const struct {
        const char *query;
        dw_code code;
        const char *message;
    } cases[] = {
        { "select * from (select * from open) x", DW_E_NOT_FOUND, "the columns of open are not known" },
        { "select * from stranger", DW_E_NOT_FOUND, "the columns of stranger are not known" },
        { "select a from t union select * from open", DW_E_NOT_FOUND, "the columns of open" },
        { "select p from open x (p)", DW_E_NOT_FOUND, "the columns of open" },
        { "select\n order_id from mixed, t", DW_E_NOT_FOUND,
          "line 2, column 2: unknown column order_id; did you mean OrderId?" },
        { "select 1 from (select a from t) x order by missing", DW_E_NOT_FOUND, "unknown column missing" },
        { "select t.a from t x", DW_E_NOT_FOUND, "is named t" },
        { "select n from t, (select a n) x", DW_E_NOT_FOUND, "unknown column a" },
        { "select 1 from t join (select c from u) x using (a)", DW_E_NOT_FOUND, "unknown column a" },
        { "select rank() over w from t", DW_E_NOT_FOUND, "unknown window w" },
        { "select id from t, u", DW_E_INVALID, "id is in more than one table" },
        { "select a from t group by 2", DW_E_INVALID, "no column 2" },
        { "select a, b from t union select c from u", DW_E_INVALID, "has 1 columns, but the first has 2" },
        { "select * from u x (p, q, r)", DW_E_INVALID, "3 names are given for 2 columns" },
        { "values (1), (1, 2)", DW_E_INVALID, "not as wide" },
        { "select *", DW_E_INVALID, "no table" },
        { "with recursive r as (select * from r) select * from r", DW_E_INVALID, "r reads itself" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++)
        check_trace_fails("postgres", cases[i].query, cases[i].code, cases[i].message);
}

static void filters_keep_their_literals(DW_UNUSED void **state)
{
    uses("select 1 from t where a = 'it''s' and b not in (1, -2.5) and true <> id",
         "filter t.a [it's]; filter t.b not [1] [-2.5]; filter t.id not [true]");
    uses("select 1 from t where not (a::text = 'x'::text or b != date '2020-01-01')",
         "filter t.a not [x]; filter t.b [2020-01-01]");
    uses("select 1 from t where a in (e'\\t\\'', $q$'$$$q$, 'x'\n'y')", "filter t.a [\t'] ['$$] [xy]");
    uses("select 1 from t where lower(a) <> 'x' and b in (1, id) and a > 1 and a = e'\\x41'",
         "filter t.a; filter t.b; filter t.id");
    uses("select 1 from (select a p, upper(b) q from t) x where p = 1 and q = 2 and p = 1",
         "filter t.a [1]; filter t.b");
}

static void joins_name_their_keys(DW_UNUSED void **state)
{
    uses("select 1 from t left join u on t.id = u.id and c = 'x' and a > 0",
         "left t.id; left u.id; filter u.c [x]; filter t.a");
    uses("select 1 from t right join u using (id)", "right t.id; right u.id");
    uses("select 1 from u natural full join v", "full u.id; full v.id");
    uses("select 1 from t, u where a = c and b < c", "inner t.a; inner u.c; filter t.b; filter u.c");
    uses("select 1 from t left join u join v on c = d on a = c", "inner u.c; inner v.d; left t.a; left u.c");
    uses("select 1 from t, u join (select d from v) x on id = d", "inner u.id; inner v.d");
    check_uses("sqlite", "select 1 from t cross join u on a = c", "cross t.a; cross u.c");
}

static void grouping_keys_include_distinct_and_sets(DW_UNUSED void **state)
{
    uses("select a + 1, b k, sum(id) from t group by 1, k having max(id) > 1 order by 3",
         "filter t.id; group t.a; group t.b");
    uses("select distinct a, b + 1 from t", "group t.a; group t.b");
    uses("select a from t union all select c from u", "");
    uses("select a from t union select c from u union all select d from v", "group t.a; group u.c");
    uses("select a from t union all select c from u intersect select d from v", "group u.c; group v.d");
    check_uses("sqlite", "select a from t union all select c from u intersect select d from v",
               "group t.a; group u.c; group v.d");
}

static void uses_are_found_at_any_depth(DW_UNUSED void **state)
{
    uses("with x as (select row_number() over (partition by a order by b) n from t) select 1 from x where n = 1",
         "filter t.a; filter t.b");
    check_uses(NULL, "select rank() over (order by b) n from t qualify n = 1", "filter t.b");
    uses("select 1 from t where a in (select c from u where id = 7)", "filter u.id [7]; filter t.a; filter u.c");
    uses("select 1 from t where not exists (select d from v where v.id = t.id)", "filter v.id; filter t.id");
    uses("with idle as (select 1 from t where a = 1), idler as (select * from idle) select c from u", "");
    uses("with v as (select 1 from t where a = 1) select 1 from v where d = 2", "filter v.d [2]");
    uses("with recursive r as (select a from t union all select c from r, u where a > 0) select 1 from r",
         "filter t.a; filter u.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_are_told_from_computations),
        cmocka_unit_test(stars_expand),
        cmocka_unit_test(ctes_and_subqueries_are_traced_through),
        cmocka_unit_test(set_operations_pair_by_position),
        cmocka_unit_test(table_functions_lead_to_their_arguments),
        cmocka_unit_test(aliases_yield_to_columns),
        cmocka_unit_test(unknown_columns_still_resolve),
        cmocka_unit_test(what_cannot_be_resolved_is_named),
        cmocka_unit_test(filters_keep_their_literals),
        cmocka_unit_test(joins_name_their_keys),
        cmocka_unit_test(grouping_keys_include_distinct_and_sets),
        cmocka_unit_test(uses_are_found_at_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
