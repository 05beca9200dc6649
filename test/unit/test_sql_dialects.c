/* The syntax of each warehouse, by what it reads. The tables and the notation are in sql_checks.h. */
#include "test/unit/sql_checks.h"

static void snowflake_expressions(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "snowflake", "select a:x.y[0].\"Z\"::string p, a['k']:order::int q, b:items[id] r from t",
          "p: ~t.a; q: ~t.a; r: ~t.b ~t.id" },
        { "snowflake",
          "select dateadd(day, 1, a) p, datediff(mm, a, b) q, date_trunc(month, a) r, last_day(a, year) s from t",
          "p: ~t.a; q: ~t.a ~t.b; r: ~t.a; s: ~t.a" },
        { "snowflake",
          "select dateadd(day, day, month) p, date_part(epoch_second, hour) q, extract(dow, x) r from open",
          "p: ~open.day ~open.month; q: ~open.hour; r: ~open.x" },
        { "snowflake", "select listagg(distinct a, ',') within group (order by b) p from t", "p: ~t.a ~t.b" },
        { "snowflake",
          "select nth_value(a, 2) from last ignore nulls over (order by b) p, lag(a ignore nulls) over (order by id) q "
          "from t",
          "p: ~t.a ~t.b; q: ~t.a ~t.id" },
        { "snowflake", "select hash(*) p, object_construct(* exclude c) q, {u.*} r, {'k': c} s, [c, 1] z from u",
          "p: ~u.c ~u.id; q: ~u.id; r: ~u.c ~u.id; s: ~u.c; z: ~u.c" },
        { "snowflake", "select transform(a, x int -> x + b) p, reduce(a, 0, (s, x) -> s + x:n) q from t",
          "p: ~t.a ~t.b; q: ~t.a" },
        { "snowflake", "select a ilike any ('x', b) escape '^' p, a not rlike 'x' q, a collate 'en-ci' r from t",
          "p: ~t.a ~t.b; q: ~t.a; r: ~t.a" },
        { "snowflake",
          "select a + interval '1 day, 2 hours' p, try_cast(b as number(9, 2)) q, $limit r, :bound s from t",
          "p: ~t.a; q: t.b; r:; s:" },
        { "snowflake", "select identifier('t.a') p, \"B\" from identifier('db.s.t') // a comment", "p: t.a; B: t.b" },
        { "snowflake", "select 'it\\'s' p, $$a'b$$ q, case when a=1then b end r, limit from t, open",
          "p:; q:; r: ~t.a ~t.b; limit: open.limit" },
        { "snowflake", "select insert(a, 1, 2, b) p, left(a, 1) q, position('x', a, id) r, like(a, b) s, from t",
          "p: ~t.a ~t.b; q: ~t.a; r: ~t.a ~t.id; s: ~t.a ~t.b" },
        { "snowflake", "select a::object(x int, y array(text)) p, cast(b as object(z int) rename fields) q from t",
          "p: t.a; q: t.b" },
        { "snowflake", "select array_construct(** a) p, x.db.fn(b) q, seq.nextval r from t", "p: ~t.a; q: ~t.b; r:" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void snowflake_clauses(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "snowflake", "select * exclude id rename (a as p, b q) from t", "p: t.a; q: t.b" },
        { "snowflake", "select * replace (a + 1 as a) rename a as p from t", "id: t.id; p: ~t.a; b: t.b" },
        { "snowflake", "select * ilike '%D' from v", "id: v.id; d: v.d" },
        { "snowflake", "select top 3 a from t order by b", "a: t.a", "filter t.b" },
        { "snowflake",
          "select f.value:k p, f.index, g.value q from t, lateral flatten(input => a, outer => true) f, "
          "table(flatten(f.value:z)) g",
          "p: ~t.a; index: ~t.a; q: ~t.a", "filter t.a" },
        { "snowflake", "select value from t, lateral split_to_table(b, ',')", "value: ~t.b", "filter t.b" },
        { "snowflake", "select seq4() n, * from table(generator(rowcount => 9))", "n:" },
        { "snowflake", "select $2 p, column1 from t, (values (1, 2))", "p: t.a; column1:" },
        { "snowflake", "select $1 p, v.$2 q from values (1, 'x'), (2, 'y') v", "p:; q:" },
        { "snowflake", "select $1:k p, metadata$filename q from @db.s.stage/path/ (file_format => 'json')", "p:; q:" },
        { "snowflake", "select a from db..t at (offset => -60) x sample bernoulli (10) seed (1)", "a: t.a" },
        { "snowflake", "select a from t changes (information => default) at (statement => 'x') end (offset => -1)",
          "a: t.a" },
        { "snowflake",
          "select a, level, connect_by_root id r, sys_connect_by_path(b, '/') s from t start with a is null connect by "
          "b = prior id",
          "a: t.a; level:; r: ~t.id; s: ~t.b", "filter t.a; filter t.b; filter t.id" },
        { "snowflake", "select a from t minus select c from u", "a: t.a u.c", "group t.a; group u.c" },
        { "snowflake", "select a, c from t asof join u match_condition (t.b >= u.c) on t.id = u.id", "a: t.a; c: u.c",
          "asof t.b; asof u.c; asof t.id; asof u.id" },
        { "snowflake", "select lower(a) k from t join u on k = c", "k: ~t.a", "inner t.a; inner u.c" },
        { "snowflake", "with r as (select a from t union all select a + c from r, u) select * from r", "a: ~t.a ~u.c" },
        { "snowflake",
          "select * from t match_recognize (partition by id order by a measures first(x.b) as p, match_number() as n "
          "one row per match after match skip past last row pattern (^ x+ y{2,}? $) define y as y.a > lag(a)) m",
          "id: t.id; p: ~t.b; n:", "group t.id; filter t.a" },
        { "snowflake",
          "select * from u match_recognize (order by id measures final last(c) p all rows per match pattern (x) define "
          "x as true)",
          "c: u.c; id: u.id; p: ~u.c" },
        { "snowflake", "select a from t order by b limit null offset 1", "a: t.a", "filter t.b" },
        { "snowflake", "select r.x from t, table(udtf(a) over (partition by b)) r", "x: ~t.a ~t.b" },
        { "snowflake", "select trunc(x, month) p, trunc(x, n) q, x:1 r from open",
          "p: ~open.x; q: ~open.x ~open.n; r: ~open.x" },
        { "snowflake", "select count(x.*) n, a end, dateadd(\"DAY\", 1, b) p, date_part(year from b) q from t x",
          "n: ~t.id ~t.a ~t.b; end: t.a; p: ~t.b; q: ~t.b" },
        { "snowflake", "select a from t left join u join v on c = d on a = c", "a: t.a",
          "inner u.c; inner v.d; left t.a; left u.c" },
        { "snowflake", "select a from t union all with x as (select c from u) select c from x", "a: t.a u.c" },
        { "snowflake", "select a from t order by b limit 1 union all select c from u", "a: t.a u.c", "filter t.b" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void bigquery_expressions(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "bigquery",
          "select date_trunc(a, week(monday)) p, date_diff(a, b, day) q, extract(week(sunday) from a at time zone b) r "
          "from t",
          "p: ~t.a; q: ~t.a ~t.b; r: ~t.a ~t.b" },
        { "bigquery", "select date_trunc(month, month) p, timestamp_diff(day, hour, minute) q from open",
          "p: ~open.month; q: ~open.day ~open.hour" },
        { "bigquery",
          "select date_add(a, interval b + 1 day) p, date_sub(a, interval -1 * id month) q, interval cast(b as int64) "
          "hour r from t",
          "p: ~t.a ~t.b; q: ~t.a ~t.id; r: ~t.b" },
        { "bigquery", "select \"a\" p, r'\\'' q, '''b'c''' r, b\"d\" s, `a` from t # b", "p:; q:; r:; s:; a: t.a" },
        { "bigquery",
          "select string_agg(distinct a, ',' order by b desc limit 3) p, any_value(a having max id) q, array_agg(a "
          "ignore nulls) r from t",
          "p: ~t.a ~t.b; q: ~t.a ~t.id; r: ~t.a" },
        { "bigquery",
          "select safe.parse_date('%F', a) p, safe_cast(b as array<struct<x int64, y numeric(9, 2)>>) q, cast(a as "
          "string format b) r from t",
          "p: ~t.a; q: t.b; r: ~t.a ~t.b" },
        { "bigquery",
          "select a[safe_offset(id)].x p, t.b.y.z, b.w, numeric '1' n, range<date> '[2020-01-01, unbounded)' r from t",
          "p: ~t.a ~t.id; z: ~t.b; w: ~t.b; n:; r:" },
        { "bigquery",
          "select array<int64>[a] p, struct<x int64, y string>(a, b).y, with(s as a + 1, s * s) q, normalize(b, nfkc) "
          "r from t",
          "p: ~t.a; y: t.b; q: ~t.a; r: ~t.b" },
        { "bigquery", "select @p p, @@time_zone q, _table_suffix s, current_datetime r from t where a not in unnest(b)",
          "p:; q:; s:; r:", "filter t.b; filter t.a" },
        { "bigquery", "select json_value(a, '$.k') p, json_object('k', b) q, if(a like any ('x'), 1, 2) r from t",
          "p: ~t.a; q: ~t.b; r: ~t.a" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void bigquery_clauses(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "bigquery", "select * except (id) replace (a + b as a), from `my-project.sales.t`", "a: ~t.a ~t.b; b: t.b" },
        { "bigquery", "select x.a, c from my-project-12.sales.t x, `p`.d.u for system_time as of current_timestamp()",
          "a: t.a; c: u.c" },
        { "bigquery", "select e, o, e.k from t, unnest(a) e with offset o", "e: ~t.a; o: ~t.a; k: ~t.a", "filter t.a" },
        { "bigquery", "select i.sku, price, offset from t left join t.a as i with offset",
          "sku: ~t.a; price: ~t.a; offset: ~t.a" },
        { "bigquery", "select a from t, unnest(a) a", "a: ~t.a" },
        { "bigquery",
          "select (select value.int_value from unnest(a) where key = 'k') p, array(select x from t.b x) q from t",
          "p: ~t.a; q: ~t.b" },
        { "bigquery", "select * from unnest([struct(1 as p, 'x' as q)])", "p:; q:" },
        { "bigquery", "select q from t, unnest(array<struct<p int64, q int64>>[(a, b)])", "q: ~t.b" },
        { "bigquery", "select *, e, e.q z from unnest(array(select as struct a p, b q from t)) e",
          "p: ~t.a; q: ~t.b; e: ~t.a ~t.b; z: ~t.b" },
        { "bigquery", "select as value struct(a as p, b) from t", "p: t.a; b: t.b" },
        { "bigquery",
          "select a from t tablesample system (1 percent) qualify row_number() over w = 1 window w as (order by b)",
          "a: t.a", "filter t.b" },
        { "bigquery", "select lower(b) a from t group by a", "a: ~t.b", "group t.b" },
        { "bigquery", "select p from ml.predict(model `d.m`, table `d.u`)", "p: ~u.c ~u.id" },
        { "bigquery", "select a, b from t full outer union all by name select c as b, id from u",
          "a: t.a; b: t.b u.c; id: u.id" },
        { "bigquery", "select a, id from t union all corresponding select id, c from u", "id: t.id u.id" },
        { "bigquery", "select a, id from t left union all corresponding select id, c from u", "a: t.a; id: t.id u.id" },
        { "bigquery", "select * from t union distinct corresponding by (id) select * from u", "id: t.id u.id" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void pipes(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "bigquery", "from t |> where a = 1 |> left join u on t.id = u.id |> select t.b, c", "b: t.b; c: u.c",
          "left t.id; left u.id; filter t.a [1]" },
        { "bigquery", "from t |> extend a + 1 as s |> set b = id |> drop id, a |> rename s as z", "b: t.id; z: ~t.a" },
        { "bigquery", "from t |> aggregate sum(a) as n group by b desc, id + 1 as k |> as x |> where x.n > 0",
          "b: t.b; k: ~t.id; n: ~t.a", "group t.b; group t.id; filter t.a" },
        { "bigquery", "select a from t |> union all (select c from u), (select d from v) |> order by a |> limit 1",
          "a: t.a u.c v.d", "filter t.a; filter u.c; filter v.d" },
        { "bigquery", "from u |> distinct |> select c", "c: u.c", "group u.c; group u.id" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void databricks_syntax(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "databricks",
          "select a:x.y[*].z::int p, b:['k']?::string q, \"a\" r, 10L + 1.5BD s, 'x' 'y' z from `hive`.`s`.`t`",
          "p: ~t.a; q: ~t.b; r:; s:; z:" },
        { "databricks", "select datediff(day, a, b) p, datediff(a, b) q, timestampadd(month, 1, a) r, a div 2 s from t",
          "p: ~t.a ~t.b; q: ~t.a ~t.b; r: ~t.a; s: ~t.a" },
        { "databricks", "select datediff(day, month) p, open.2nd, order, interval from open",
          "p: ~open.day ~open.month; 2nd: open.2nd; order: open.order; interval: open.interval" },
        { "databricks",
          "select a + interval 1 day 2 hours p, a - interval '1-2' year to month q, cast(b as map<string, struct<x: "
          "int>>) r from t",
          "p: ~t.a; q: ~t.a; r: t.b" },
        { "databricks",
          "select exists(a, x -> x > b) p, aggregate(a, 0, (s, x) -> s + x) q, named_struct('k', a, 'l', b).l from t",
          "p: ~t.a ~t.b; q: ~t.a; l: t.b" },
        { "databricks",
          "select /*+ broadcast(u), repartition(3) */ k, e.v from t lateral view outer explode(a) e as k, v lateral "
          "view json_tuple(b, 'x') j as x",
          "k: ~t.a; v: ~t.a", "filter t.a; filter t.b" },
        { "databricks", "select posexplode(a) as (p, q), explode(b) from t", "p: ~t.a; q: ~t.a; col: ~t.b",
          "filter t.a; filter t.b" },
        { "databricks", "select stack(2, 'a', a, 'b', b) as (k, v) from t", "k:; v: ~t.a ~t.b" },
        { "databricks", "select inline(array(struct(a, b as z))) from t", "a: ~t.a; z: ~t.b" },
        { "databricks", "select * from t left anti join u using (id) left semi join v on a = d",
          "id: t.id; a: t.a; b: t.b", "anti t.id; anti u.id; semi t.a; semi v.d" },
        { "databricks", "select a from t version as of 3 tablesample (bucket 1 out of 4) distribute by b sort by id",
          "a: t.a", "", "t.a t.b t.id" },
        { "databricks", "select a from t@v3 group by a, b with rollup", "a: t.a", "group t.a; group t.b" },
        { "databricks", "select * except (a.x, id) from t", "a: t.a; b: t.b" },
        { "databricks", "select * from values (1, 2), (3, 4) as x (p, q), range(3)", "p:; q:; id:" },
        { "databricks", "select col2, _metadata.file_name from t, lateral (values (a, b))", "col2: t.b; file_name:" },
        { "databricks", "select first(a, true) over (distribute by b sort by id) p, !(a <=> b) q from t",
          "p: ~t.a ~t.b ~t.id; q: ~t.a ~t.b" },
        { "databricks", "select a from stream t", "a: t.a" },
        { "databricks", "select a from stream(t)", "a: t.a" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void duckdb_syntax(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "duckdb", "from t", "id: t.id; a: t.a; b: t.b" },
        { "duckdb", "from x: t select p: a + 1, x.b.lower().trim() q, main.f(id) r,", "p: ~t.a; q: ~t.b; r: ~t.id" },
        { "duckdb",
          "select [x + b for x in a if x > id] p, list_transform(a, (x, i) -> x.k) q, list_filter(a, lambda x: x > 0) "
          "r from t",
          "p: ~t.b ~t.a ~t.id; q: ~t.a; r: ~t.a" },
        { "duckdb", "select coalesce(a -> 'k', b) p, list_contains(b, a -> 'k') q, a // 2 ** b r, a[1:id:2] s from t",
          "p: ~t.a ~t.b; q: ~t.b ~t.a; r: ~t.a ~t.b; s: ~t.a ~t.id" },
        { "duckdb", "select {'p': a, q: b}.q, struct_pack(k := a)['k'] r, map {a: b} s, a::struct(x int)[] z from t",
          "q: t.b; r: t.a; s: ~t.a ~t.b; z: t.a" },
        { "duckdb", "select max(columns('^[ab]$')), columns(['id']) + 1 as \"next_\\0\" from t",
          "a: ~t.a; b: ~t.b; next_id: ~t.id" },
        { "duckdb", "select columns(c -> c like 'i%'), coalesce(*columns(* exclude id)) p from t",
          "id: t.id; p: ~t.a ~t.b" },
        { "duckdb", "select 1 n from u where columns(*) is not null", "n:", "filter u.c; filter u.id" },
        { "duckdb", "select * exclude (u.id, a) from t positional join u", "id: t.id; b: t.b; c: u.c" },
        { "duckdb", "select * from u join v using (id)", "c: u.c; id: u.id v.id; d: v.d" },
        { "duckdb", "select a, sum(b) filter (id > 0) s from t group by all order by all limit 10%",
          "a: t.a; s: ~t.b ~t.id", "group t.a; filter t.a; filter t.b; filter t.id" },
        { "duckdb", "select a from t union all by name select c, id a from u", "a: t.a u.id; c: u.c" },
        { "duckdb",
          "select p, q from read_csv('a.csv', header = true), 'b.parquet' using sample 10 percent (bernoulli)",
          "p:; q:" },
        { "duckdb", "select n from t, (select a + 1 n)", "n: ~t.a" },
        { "duckdb", "select unnest(a) p, interval (b) day q, b in a r, #1 s from t",
          "p: ~t.a; q: ~t.b; r: ~t.b ~t.a; s: t.id", "filter t.a" },
        { "duckdb", "select x.range, y from range(3) x, t, unnest(a) z (y)", "range:; y: ~t.a" },
        { "duckdb", "select s.* from (select {'p': a, 'q': b} s from t)", "p: t.a; q: t.b" },
        { "duckdb", "select unnest(s) from (select {'p': a, 'q': b} s from t)", "p: ~t.a; q: ~t.b" },
        { "duckdb", "select a from t asof left join u on t.id = u.id and b >= c", "a: t.a",
          "asof t.id; asof u.id; asof t.b; asof u.c" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void postgres_syntax(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "postgres", "table u", "c: u.c; id: u.id" },
        { "postgres", "select (x).c, (x).* from u x", "c: u.c; c: u.c; id: u.id" },
        { "postgres", "select (a).k, (f(b)).z from t", "k: ~t.a; z: ~t.b" },
        { "postgres", "select x.* from t, rows from (unnest(a), f(b)) with ordinality x (p, q, n)",
          "p: ~t.a; q: ~t.b; n: ~t.a ~t.b" },
        { "postgres", "select p, q from t, unnest(a, b) x (p, q)", "p: ~t.a; q: ~t.b" },
        { "postgres",
          "select j.* from t, json_table(a, '$[*]' columns (n for ordinality, p text path '$.p' default b on empty, "
          "nested path '$.k' columns (q int))) j",
          "n: ~t.a ~t.b; p: ~t.a ~t.b; q: ~t.a ~t.b" },
        { "postgres",
          "select json_object('k' value a, 'l': b absent on null returning jsonb) p, json_value(a, '$' returning int "
          "error on error) q from t",
          "p: ~t.a ~t.b; q: ~t.a" },
        { "postgres",
          "select xmlelement(name item, a) p, xmlparse(document b) q, xmlserialize(content a as text) r, a is not json "
          "object s from t",
          "p: ~t.a; q: ~t.b; r: ~t.a; s: ~t.a" },
        { "postgres", "select json_object(key, value) p, json_value(name, content) q from open",
          "p: ~open.key ~open.value; q: ~open.name ~open.content" },
        { "postgres",
          "select a operator(pg_catalog.+) b p, date_trunc(a, b) q, substring(a similar b escape '#') r from t order "
          "by a using >",
          "p: ~t.a ~t.b; q: ~t.a ~t.b; r: ~t.a ~t.b" },
        { "postgres", "select jsonb_array_elements(a) p from t where exists (select from u)", "p: ~t.a", "filter t.a" },
        { "postgres",
          "with recursive r as (select a from t union all select a from r) search depth first by a set o cycle a set z "
          "using y select o, z from r",
          "o: ~t.a; z: ~t.a" },
        { "postgres", "select k from t, json_to_record(a) as (k int)", "k: ~t.a" },
        { "postgres", "select (jsonb_each(a)).*, count(t.*) n from t", "key: ~t.a; value: ~t.a; n:" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void redshift_syntax(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "redshift",
          "select approximate count(distinct a) p, convert(varchar(max), b) q, dateadd(d, 1, sysdate) r from t",
          "p: ~t.a; q: t.b; r:" },
        { "redshift", "select e.sku, i, x.b[0].k from t x, x.a as e at i", "sku: ~t.a; i: ~t.a; k: ~t.b",
          "filter t.a" },
        { "redshift", "select k, val from t x, unpivot x.a as val at k", "k: ~t.a; val: ~t.a" },
        { "redshift", "select top 1 a + 1 p, p * 2 q, 'it\\'s' r from t", "p: ~t.a; q: ~t.a; r:" },
        { "redshift", "select *, c + 1 p exclude id from u", "c: u.c; p: ~u.c" },
        { "redshift", "select a from t, u where t.id = u.id(+)", "a: t.a", "left t.id; left u.id" },
        { "redshift", "select current_user p, \"$path\" q, pg_catalog.date_part(w, a) r from t", "p:; q:; r: ~t.a" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void trino_syntax(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "athena", "select p, q, n from t cross join unnest(a, b) with ordinality as x (p, q, n)",
          "p: ~t.a; q: ~t.b; n: ~t.a ~t.b" },
        { "athena", "select k, v from t cross join unnest(a) x (k, v)", "k: ~t.a; v: ~t.a" },
        { "athena", "select cast(row(a, b) as row(x int, y int)).x, a.k, try(b[1]) q, transform(a, e -> e.z) r from t",
          "x: ~t.a ~t.b; k: ~t.a; q: ~t.b; r: ~t.a" },
        { "athena",
          "select date_add('day', day, x) p, listagg(x, ',' on overflow truncate '.' with count) within group (order "
          "by y) q from open",
          "p: ~open.day ~open.x; q: ~open.x ~open.y" },
        { "athena",
          "select json_query(a, 'lax $' with conditional array wrapper) p, json_object(key 'k' value b) q, decimal "
          "'1.5' r from t",
          "p: ~t.a; q: ~t.b; r:" },
        { "athena",
          "select a from t for timestamp as of timestamp '2020-01-01' tablesample bernoulli (5) order by b offset 1 "
          "limit 2",
          "a: t.a", "filter t.b" },
        { "athena", "select _col0, p from (values 1, 2), (values row(1)) x (p)", "_col0:; p:" },
        { "athena", "select x.* as (p, q) from u x", "p: u.c; q: u.id" },
    };
    check_cases(cases, DW_COUNT(cases));
}

static void other_adapters(DW_UNUSED void **state)
{
    static const sql_case cases[] = {
        { "exasol", "select top 1 `a`, dateadd(day, 1, b) p, p + 1 q, b:k r from t qualify a > 0",
          "a: t.a; p: ~t.b; q: ~t.b; r: ~t.b" },
        { "exasol", "select x.c from t outer apply (select c from u where u.id = t.id) x", "c: u.c" },
        { "sqlite", "select \"text\" p, \"a\" from t indexed by i where b match 'x'", "p:; a: t.a" },
    };
    check_cases(cases, DW_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snowflake_expressions),
        cmocka_unit_test(snowflake_clauses),
        cmocka_unit_test(bigquery_expressions),
        cmocka_unit_test(bigquery_clauses),
        cmocka_unit_test(pipes),
        cmocka_unit_test(databricks_syntax),
        cmocka_unit_test(duckdb_syntax),
        cmocka_unit_test(postgres_syntax),
        cmocka_unit_test(redshift_syntax),
        cmocka_unit_test(trino_syntax),
        cmocka_unit_test(other_adapters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
