/* Holds the lineage of random queries against what SQLite does when a column is changed or renamed. */
#include <sqlite3.h>

#include "test/unit/sql_checks.h"

enum { QUERIES = 400, ROWS = 6, VALUES = 4, WIDTH = 2, DEEPEST = 3 };

static const struct column {
    const char *table, *name;
} columns[] = { { "t", "id" }, { "t", "a" }, { "t", "b" }, { "u", "c" }, { "u", "id" } };

/* In each rule, Q stands for a query with the columns p and q, F for a FROM with the sources x and y that each have
 * them, E for an expression and C for a condition. The first rules of each kind go no deeper. */
static const struct rule {
    char symbol;
    size_t shallow;
    const char *const *forms;
} grammar[] = {
    { 'Q', 6,
      DW_LIST("select a p, b q from t", "select id p, a q from (select * from t)", "select c p, id q from u",
              "select b p, 1 q from t", "select 2 p, c q from u", "select a p, c q from t left join u using (id)",
              "select E p, E q from F", "select E p, E q from F where C", "select distinct E p, E q from F",
              "select x.p p, sum(E) q from F group by 1",
              "select max(E) p, 0 q from F group by y.q having min(x.q) > 0",
              "select * from (Q) union all select * from (Q)", "select * from (Q) except select q, p from (Q)",
              "select p, 1 q from (select * from (Q) order by q, p limit 3)",
              "with w as (Q) select x.p, y.q from w x join w y on C", "select x.* from F where C",
              "select sum(E) over (partition by x.q) p, E q from F") },
    { 'F', 0,
      DW_LIST("(Q) x, (Q) y", "(Q) x join (Q) y on C", "(Q) x left join (Q) y on C", "(Q) x join (Q) y using (p)") },
    { 'E', 5,
      DW_LIST("x.p", "x.q", "y.p", "y.q", "1", "E + E", "coalesce(E, 0)", "case when C then E else E end",
              "(select max(p) from (Q) where q = x.p)") },
    { 'C', 3,
      DW_LIST("x.p = y.p", "x.q > 1", "y.q is null", "E < E", "(C or C)", "x.p in (select q from (Q))",
              "not exists (select 1 from (Q) z where z.p = y.q)") },
};

static void expand(const char *form, size_t depth, uint64_t *seed, dw_buf *text)
{
    for (; *form; form++) {
        const struct rule *rule = grammar;
        while (rule < grammar + DW_COUNT(grammar) && rule->symbol != *form)
            rule++;
        if (rule == grammar + DW_COUNT(grammar)) {
            dw_buf_add(text, form, 1);
            continue;
        }
        size_t count = depth >= DEEPEST ? rule->shallow : 0;
        while (rule->forms[count] && (depth < DEEPEST || !rule->shallow))
            count++;
        expand(rule->forms[(size_t)(random_share(seed) * (double)count)], depth + 1, seed, text);
    }
}

static void run(sqlite3 *db, char *statement)
{
    expect(sqlite3_exec(db, statement, NULL, NULL, NULL) == SQLITE_OK, "%s: %s\n", statement, sqlite3_errmsg(db));
    free(statement);
}

static sqlite3 *filled(uint64_t *seed)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    run(db, dw_strdup("create table t (id, a, b); create table u (c, id)"));
    for (size_t row = 0; row < ROWS; row++) {
        int cells[DW_COUNT(columns)];
        for (size_t i = 0; i < DW_COUNT(cells); i++)
            cells[i] = (int)(random_share(seed) * VALUES);
        run(db, dw_format("insert into t values (%d, %d, %d); insert into u values (%d, %d)", cells[0], cells[1],
                          cells[2], cells[3], cells[4]));
    }
    return db;
}

/* The values of one output, in order. */
static char *values_of(sqlite3 *db, const char *query, size_t output)
{
    dw_autofree char *sorted = dw_format("select quote(%c) from (%s) order by 1", "pq"[output], query);
    sqlite3_stmt *statement = NULL;
    expect(sqlite3_prepare_v2(db, sorted, -1, &statement, NULL) == SQLITE_OK, "%s: %s\n", query, sqlite3_errmsg(db));
    dw_buf text = { 0 };
    while (sqlite3_step(statement) == SQLITE_ROW)
        dw_buf_printf(&text, "%s ", (const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    return dw_buf_take(&text);
}

static bool is_among(const struct column *column, const dw_sql_source *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (dw_equal(sources[i].table, column->table) && dw_equal(sources[i].column, column->name))
            return true;
    return false;
}

static bool is_used(const struct column *column, const dw_sql_lineage *lineage)
{
    for (size_t i = 0; i < lineage->use_count; i++)
        if (dw_equal(lineage->uses[i].table, column->table) && dw_equal(lineage->uses[i].column, column->name))
            return true;
    return false;
}

/* Says whether lineage calls the output safe from the column. If so, damage to the column must leave it as it was. */
static bool check_damage(sqlite3 *db, const char *query, const dw_sql_lineage *lineage, const struct column *column,
                         size_t output)
{
    if (is_used(column, lineage) ||
        is_among(column, lineage->outputs[output].sources, lineage->outputs[output].source_count))
        return false;
    dw_autofree char *before = values_of(db, query, output);
    run(db, dw_format("begin; update %s set %s = nullif(rowid %% %d, 0)", column->table, column->name, VALUES));
    dw_autofree char *after = values_of(db, query, output);
    run(db, dw_strdup("rollback"));
    expect(dw_equal(before, after), "%s\n  output %zu depends on %s.%s\n", query, output, column->table, column->name);
    return true;
}

static void check_renaming(sqlite3 *db, const char *query, const dw_sql_lineage *lineage, const struct column *column)
{
    run(db, dw_format("begin; alter table %s rename %s to gone", column->table, column->name));
    sqlite3_stmt *statement = NULL;
    bool breaks = sqlite3_prepare_v2(db, query, -1, &statement, NULL) != SQLITE_OK;
    sqlite3_finalize(statement);
    run(db, dw_strdup("rollback"));
    expect(breaks == is_among(column, lineage->named, lineage->named_count), "%s\n  %s without %s.%s\n", query,
           breaks ? "breaks" : "runs", column->table, column->name);
}

static void the_engine_agrees(DW_UNUSED void **state)
{
    uint64_t seed = 1;
    sqlite3 *db = filled(&seed);
    size_t safe = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        dw_auto(dw_buf) text = { 0 };
        expand("Q", 0, &seed, &text);
        const char *query = dw_buf_str(&text);
        dw_error err = { 0 };
        dw_auto(dw_sql) *sql = dw_sql_parse(query, "sqlite", &err);
        const dw_sql_lineage *lineage = sql ? dw_sql_trace(sql, look_up, NULL, &err) : NULL;
        expect(lineage && lineage->output_count == WIDTH, "%s\n  failed: %s\n", query, err.message);
        for (const struct column *column = columns; column < columns + DW_COUNT(columns); column++) {
            check_renaming(db, query, lineage, column);
            for (size_t output = 0; output < WIDTH; output++)
                safe += check_damage(db, query, lineage, column, output);
        }
    }
    sqlite3_close(db);
    /* Lineage that blamed every column would pass too. */
    assert_true(safe > 3 * QUERIES);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_engine_agrees) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
