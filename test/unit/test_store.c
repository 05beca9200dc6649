#include <pthread.h>

#include "libdw/store/store.h"
#include "test/unit/checks.h"

#define FIRST "create table t (n unique) -- a comment"
#define SECOND "insert into t values (2)"

static dw_error err;

static void expect_rows(dw_store *store, const char *sql, const char *wanted)
{
    expect(store, "%s\n", err.message);
    json_auto_t *rows = dw_store_rows(store, sql, NULL, &err);
    expect_json(rows, &err, wanted);
}

static void migrations_run_once_or_not_at_all(DW_UNUSED void **state)
{
    dw_auto(dw_store) *old = dw_store_open("a.db", DW_LIST(FIRST), &err);
    expect_error("broken", dw_store_open("a.db", DW_LIST(FIRST, SECOND, "nonsense"), &err), &err, DW_E_STORAGE, "a.db");
    expect_rows(old, "pragma user_version", "[{'user_version':1}]");
    expect_rows(old, "select n from t", "[]");
    dw_auto(dw_store) *new = dw_store_open("a.db", DW_LIST(FIRST, SECOND, "update t set n = n * 10"), &err);
    expect_rows(new, "select n from t", "[{'n':20}]");
}

static void a_newer_format_is_left_untouched(DW_UNUSED void **state)
{
    dw_store *store = dw_store_open("b.db", DW_LIST(FIRST, SECOND), &err);
    dw_store_cleanup(&store);
    dw_auto(dw_buf) before = { 0 }, after = { 0 };
    assert_true(dw_file_read("b.db", DW_MIB, &before, &err));
    expect_error("newer", dw_store_open("b.db", DW_LIST(FIRST), &err), &err, DW_E_STORAGE, "has format 2");
    assert_true(dw_file_read("b.db", DW_MIB, &after, &err) && after.length == before.length);
    assert_memory_equal(before.data, after.data, before.length);
}

static bool insert(dw_store *store, int64_t n)
{
    return dw_store_run(store, "insert or rollback into t values (?)", DW_VALUES(DW_INT(n)), &err);
}

static void transactions_nest(DW_UNUSED void **state)
{
    dw_auto(dw_store) *s = dw_store_open("c.db", DW_LIST(FIRST), &err);
    assert_true(dw_store_begin(s, &err) && insert(s, 1) && dw_store_begin(s, &err) && insert(s, 2));
    assert_false(dw_store_end(s, false, &err));
    assert_true(dw_store_end(s, true, &err));
    assert_true(dw_store_begin(s, &err) && dw_store_begin(s, &err) && dw_store_end(s, insert(s, 3), &err));
    assert_false(dw_store_end(s, false, &err));
    /* The repeated key makes SQLite drop the whole transaction, as a full disk may. */
    assert_true(dw_store_begin(s, &err) && dw_store_begin(s, &err));
    assert_false(dw_store_end(s, insert(s, 1), &err));
    expect_error("undone", dw_store_end(s, insert(s, 4), &err), &err, DW_E_STORAGE, "undid");
    expect_rows(s, "select n from t", "[{'n':1}]");
}

static void *open_store(void *path)
{
    dw_auto(dw_store) *store = dw_store_open(path, DW_LIST(FIRST, SECOND), &(dw_error){ 0 });
    return store ? path : NULL;
}

static void threads_may_create_it_at_once(DW_UNUSED void **state)
{
    for (int round = 0; round < 10; round++) {
        dw_autofree char *path = dw_format("race%d.db", round);
        pthread_t threads[4];
        void *opened[4] = { 0 };
        for (size_t i = 0; i < DW_COUNT(threads); i++)
            pthread_create(&threads[i], NULL, open_store, path);
        for (size_t i = 0; i < DW_COUNT(threads); i++)
            pthread_join(threads[i], &opened[i]);
        assert_true(opened[0] && opened[1] && opened[2] && opened[3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(migrations_run_once_or_not_at_all),
        cmocka_unit_test(a_newer_format_is_left_untouched),
        cmocka_unit_test(transactions_nest),
        cmocka_unit_test(threads_may_create_it_at_once),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
