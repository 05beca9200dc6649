/* Texts that are huge, deep or damaged must give a result or a clean error. */
#include "test/unit/sql_checks.h"

enum { LONG = 100000 };

static void repeat(dw_buf *text, const char *part, size_t times)
{
    for (size_t i = 0; i < times; i++)
        dw_buf_puts(text, part);
}

/* start, open..., core, close... */
static char *nested(const char *start, const char *open, const char *core, const char *close, size_t times)
{
    dw_buf text = { 0 };
    dw_buf_puts(&text, start);
    repeat(&text, open, times);
    dw_buf_puts(&text, core);
    repeat(&text, close, times);
    return dw_buf_take(&text);
}

/* CTEs that each read the one before them, which takes the place of the @ in `body`. */
static char *chained(const char *body, size_t links)
{
    dw_buf text = { 0 };
    dw_buf_puts(&text, "with c0 as (select a from t)");
    for (size_t i = 0; i < links; i++) {
        dw_autofree char *previous = dw_format("c%zu", i);
        dw_autofree char *query = dw_replace(body, "@", previous);
        dw_buf_printf(&text, ", c%zu as (%s)", i + 1, query);
    }
    dw_buf_printf(&text, " select a from c%zu", links);
    return dw_buf_take(&text);
}

static void long_chains_work(DW_UNUSED void **state)
{
    static const struct {
        const char *link, *end, *outputs;
    } cases[] = {
        { " + a", " x from t", "x: ~t.a" },
        { "::int", " from t", "a: t.a" },
        { " from t union all select a", " from t", "a: t.a" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autofree char *query = nested("select a", cases[i].link, cases[i].end, "", LONG);
        check_outputs("postgres", query, cases[i].outputs);
    }
    dw_autofree char *filter = nested("select 1 from t where ", "a = 1 or ", "b", "", LONG);
    check_uses("postgres", filter, "filter t.a [1]; filter t.b");
}

static void deep_nesting_is_refused(DW_UNUSED void **state)
{
    static const struct {
        const char *start, *open, *core, *close;
    } cases[] = {
        { "select ", "(", "1", ")" },
        { "select ", "not ", "1", "" },
        { "select ", "- ", "1", "" },
        { "select ", "f(", "1", ")" },
        { "select array", "[", "1", "]" },
        { "select ", "case when true then ", "1", " end" },
        { "", "(", "select 1", ")" },
        { "", "select * from (", "select 1", ") x" },
        { "", "with x as (", "select 1", ") select * from x" },
        { "select 1 from ", "(", "t", ")" },
        { "select 1 from t", " join t", "", " on true" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autofree char *deep = nested(cases[i].start, cases[i].open, cases[i].core, cases[i].close, 20000);
        check_parse_fails("postgres", deep, DW_E_LIMIT, "levels deep");
        dw_autofree char *allowed =
            nested(cases[i].start, cases[i].open, cases[i].core, cases[i].close, DW_SQL_MAX_DEPTH - 5);
        check_uses("postgres", allowed, "");
    }
}

static void size_is_limited(DW_UNUSED void **state)
{
    dw_autofree char *longest = nested("select 1", " ", "", "", DW_SQL_MAX_BYTES - strlen("select 1"));
    check_outputs(NULL, longest, "_col_0:");
    dw_autofree char *too_long = dw_format("%s ", longest);
    check_parse_fails(NULL, too_long, DW_E_LIMIT, "longer than 4 MiB");
    dw_autofree char *too_many = nested("select 1", ",1", "", "", DW_SQL_MAX_TOKENS / 2);
    check_parse_fails(NULL, too_many, DW_E_LIMIT, "tokens");
}

static void chained_ctes_do_not_explode(DW_UNUSED void **state)
{
    dw_autofree char *doubling = chained("select x.a + y.a a from @ x join @ y using (a)", 500);
    check_outputs("postgres", doubling, "a: ~t.a");
    check_uses("postgres", doubling, "inner t.a");

    dw_autofree char *widening = chained("select *, * from @", 64);
    check_trace_fails("postgres", widening, DW_E_LIMIT, "too large");

    const char *const *links =
        DW_LIST("select a from @", "select (select (select a from @)) a",
                "select a from t where not (a in (select a from @))", "select a from f((select a from @)) x");
    for (; *links; links++) {
        dw_autofree char *long_chain = chained(*links, 1000);
        check_lineage("postgres", long_chain, describe_named, "t.a");
    }
}

/* These nest without parentheses, so it is the tracer that has to refuse them. */
static void endless_suffixes_are_refused(DW_UNUSED void **state)
{
    static const struct {
        const char *dialect, *start, *link, *end;
    } cases[] = {
        { "duckdb", "select a", ".f()", " from t" },
        { "duckdb", "select a", "[1]", " from t" },
        { "bigquery", "from t", " |> select a", "" },
        { "bigquery", "from t", " |> where a", "" },
        { "snowflake", "select 1 from t", " unpivot (a for b in (a))", "" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autofree char *query = nested(cases[i].start, cases[i].link, cases[i].end, "", 5000);
        check_trace_fails(cases[i].dialect, query, DW_E_LIMIT, "too long");
    }
    dw_autofree char *axes = nested("pivot t on a in (1)", ", a in (1, 2, 3)", "", "", 50);
    check_trace_fails("duckdb", axes, DW_E_LIMIT, "too large");
    check_trace_fails("duckdb", "select columns('((((a+)+)+)+)+') from t", DW_E_UNSUPPORTED, "too intricate");
}

/* Each is too large for the budget if its cost grows with the square of its length. */
static void width_and_length_cost_no_more_each(DW_UNUSED void **state)
{
    enum { PARTS = 20000 };
    static const struct {
        const char *start, *part, *end; /* @ is the number of the part, and ^ that of the one before */
        size_t outputs, uses;
    } cases[] = {
        { "select a x0", ", x^ + 1 x@", " from t", PARTS + 1, 0 },
        { "select c0", ", c@", " from (select * from open union select * from ajar) x", PARTS + 1, 2 * PARTS + 2 },
        { "select case", " when c@ is null then 0", " end from open", 1, 0 },
        { "select 1 from t j0", " join t j@ on j^.a = j@.b", "", 1, 2 },
        { "with c0 as (select a from t)", ", c@ as (select a + 1 a from c^ where a > 0)", " select * from c20000", 1,
          1 },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_buf) query = { 0 };
        dw_buf_puts(&query, cases[i].start);
        for (size_t n = 1; n <= PARTS; n++) {
            for (const char *at = cases[i].part; *at; at++) {
                if (*at == '@' || *at == '^')
                    dw_buf_printf(&query, "%zu", n - (*at == '^'));
                else
                    dw_buf_add(&query, at, 1);
            }
        }
        dw_buf_puts(&query, cases[i].end);
        dw_error err = { 0 };
        dw_auto(dw_sql) *sql = dw_sql_parse(dw_buf_str(&query), "snowflake", &err);
        const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
        expect(lineage, "%s\n  failed: %s\n", cases[i].part, err.message);
        assert_int_equal(lineage->output_count, cases[i].outputs);
        assert_int_equal(lineage->use_count, cases[i].uses);
    }
}

/* A name that ends in a dot once had an empty span. */
static void what_the_fuzzer_found_stays_fixed(DW_UNUSED void **state)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse("select 1 from identifier('a.')", "snowflake", &err);
    size_t count = 0;
    const dw_sql_relation *relation = dw_sql_relations(sql, &count);
    assert_true(count == 1 && relation->name_span.start < relation->name_span.end);
}

static const char *const samples[] = {
    "with recursive r (n, m) as (select id, a from t union select n + 1, c from r join u on n = u.id where n < 9) "
    "select distinct on (1) n, sum(m) filter (where m in ('x', 'é')) over w from r window w as (order by n) limit 3;",
    "select x.*, case when a between 1 and 2 then cast(b as numeric(9, 2)) end /* why */ from (t natural join v) x, "
    "lateral (values (a), (b)) y (p) left join open using (p) where not exists (select * from ajar) -- end",
    "select e'a\\'b', $q$c$q$, \"a\"[1:2]::text[], j ->> 'k', extract(day from b) from t, json_each(a) j, mixed "
    "group by 1, b having count(*) > 1 intersect (select * from open o (p) order by 1 fetch first 1 row only)",
};

/* Says whether the text was traced. */
static bool survives(const char *text, const char *dialect)
{
    dw_error err = { 0 };
    dw_auto(dw_sql) *sql = dw_sql_parse(text, dialect, &err);
    const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
    expect(lineage || (err.code != DW_OK && err.code != DW_E_INTERNAL && *err.message), "%s\n  gave no clean error\n",
           text);
    if (lineage) {
        dw_auto(dw_buf) description = { 0 };
        describe_outputs(lineage, &description);
        describe_uses(lineage, &description);
        assert_null(strstr(dw_buf_str(&description), "(null)"));
    }
    if (sql) {
        /* What callers rely on: the span can go in parentheses. */
        dw_span span = dw_sql_span(sql);
        dw_autofree char *wrapped =
            dw_format("select 1 from (%.*s) x", (int)(span.end - span.start), text + span.start);
        dw_auto(dw_sql) *again = dw_sql_parse(wrapped, dialect, &err);
        expect(again, "%s\n  failed: %s\n", wrapped, err.message);
    }
    return lineage != NULL;
}

static void every_truncation_is_survived(DW_UNUSED void **state)
{
    for (size_t i = 0; i < DW_COUNT(samples); i++) {
        for (size_t length = 0; length <= strlen(samples[i]); length++) {
            dw_autofree char *start = dw_strndup(samples[i], length);
            survives(start, "postgres");
            survives(start, "sqlite");
        }
    }
}

static size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % bound;
}

/* Replaces a few bytes with a random one, or with a piece of some sample. */
static char *mutated(const char *text, uint64_t *seed)
{
    size_t length = strlen(text), start = random_below(seed, length + 1), end = start + random_below(seed, 12);
    const char *donor = samples[random_below(seed, DW_COUNT(samples))];
    const char *piece = donor + random_below(seed, strlen(donor));
    char byte[] = { (char)random_below(seed, 256), '\0' };
    if (random_below(seed, 4) == 0)
        piece = byte;
    return dw_format("%.*s%.*s%s", (int)start, text, (int)random_below(seed, 16), piece, text + DW_MIN(end, length));
}

static void mutations_are_survived(DW_UNUSED void **state)
{
    static const char *const dialects[] = { "postgres", "sqlite", "duckdb", "snowflake", "bigquery", "spark", NULL };
    uint64_t seed = 1;
    size_t traced = 0;
    for (size_t i = 0; i < 8000; i++) {
        dw_autofree char *text = mutated(samples[i % DW_COUNT(samples)], &seed);
        traced += survives(text, dialects[random_below(&seed, DW_COUNT(dialects))]);
    }
    /* Enough of them must get past the parser to try the tracer too. */
    assert_true(traced > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_chains_work),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(chained_ctes_do_not_explode),
        cmocka_unit_test(endless_suffixes_are_refused),
        cmocka_unit_test(width_and_length_cost_no_more_each),
        cmocka_unit_test(what_the_fuzzer_found_stays_fixed),
        cmocka_unit_test(every_truncation_is_survived),
        cmocka_unit_test(mutations_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
