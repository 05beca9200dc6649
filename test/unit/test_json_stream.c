#include "libdw/base/json_stream.h"
#include "test/unit/checks.h"

static char *streamed(const char *text, size_t length, const dw_json_shape *members, void *ctx, dw_error *err)
{
    assert_true(dw_file_write("file.json", text, length, err));
    json_auto_t *kept = dw_json_stream("file.json", members, ctx, err);
    return kept ? dw_json_dump(kept, 0) : NULL;
}

static void values_are_read_as_python_writes_them(DW_UNUSED void **state)
{
    static const struct {
        const char *text, *read;
    } cases[] = {
        { "[NaN, Infinity,-Infinity, 1e999]", "[null,null,null,null]" },
        { "{\"NaN\": \"Infinity \\\" NaN \\\\\", \"b\":NaN}", "{\"NaN\":\"Infinity \\\" NaN \\\\\",\"b\":null}" },
        { "[9223372036854775807, 100000000000000000000, -2, 0.5, 1E2]", "[9223372036854775807,1e20,-2,0.5,100]" },
        { "\xEF\xBB\xBF{\"a\": [true, false, null, {}]}", "{\"a\":[true,false,null,{}]}" },
        { "[\"a\\u0000b\", \"\xFF\", \"\\ud83d\\ude00\"]",
          "[\"a\xEF\xBF\xBD\x62\",\"\xEF\xBF\xBD\",\"\xF0\x9F\x98\x80\"]" },
        { "7", "7" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_error err;
        dw_autofree char *read = streamed(cases[i].text, strlen(cases[i].text), NULL, NULL, &err);
        expect_text(cases[i].text, read, cases[i].read);
    }
}

static void note_member(void *ctx, const char *key, const json_t *value)
{
    dw_autofree char *text = dw_json_dump(value, 0);
    dw_buf_printf(ctx, "%s=%s;", key, text);
}

static void only_what_is_wanted_is_built(DW_UNUSED void **state)
{
    const char *text = "{\"skip\": {\"nodes\": [1]}, \"nodes\": {\"x\": {\"a\": [1], \"b\": 2}, \"y\": 3},"
                       " \"list\": [{\"a\": 4, \"b\": 5}], \"whole\": {\"c\": {\"d\": 6}}}";
    const dw_json_shape *each = DW_SHAPE({ "*", DW_SHAPE({ "a" }), note_member });
    dw_auto(dw_buf) sunk = { 0 };
    dw_error err;
    dw_autofree char *kept =
        streamed(text, strlen(text), DW_SHAPE({ "nodes", each }, { "list", each }, { "whole" }), &sunk, &err);
    expect_text("kept", kept, "{\"nodes\":{},\"list\":[],\"whole\":{\"c\":{\"d\":6}}}");
    expect_text("sunk", sunk.data, "x={\"a\":[1]};y=3;={\"a\":4};");
}

/* The file is read a MiB at a time. */
static void a_chunk_may_end_anywhere(DW_UNUSED void **state)
{
    const char *tail = "[-Infinity,\"\\\\\\\"NaN\",NaN]";
    for (size_t cut = 0; cut <= strlen(tail); cut++) {
        dw_autofree char *text = dw_format("%*s%s", (int)(DW_MIB - cut), "", tail);
        dw_error err;
        dw_autofree char *read = streamed(text, strlen(text), NULL, NULL, &err);
        expect_text(tail + cut, read, "[null,\"\\\\\\\"NaN\",null]");
    }
}

static void damage_is_refused(DW_UNUSED void **state)
{
    const char whole[] = "{\"a\": [1, {\"b\": \"c\"}], \"d\": NaN}";
    dw_error err;
    for (size_t length = 0; length < strlen(whole); length++)
        expect_error("cut short", streamed(whole, length, NULL, NULL, &err), &err, DW_E_INVALID, "half-written");
    static const char *const others[] = { "{} {}", "[None]", "[Nope, 1]", "[1 NaN]", "{NaN: 1}" };
    for (size_t i = 0; i < DW_COUNT(others); i++)
        expect_error(others[i], streamed(others[i], strlen(others[i]), NULL, NULL, &err), &err, DW_E_INVALID,
                     "near byte");
    expect_error("NUL", streamed("[1,\0 2]", 7, NULL, NULL, &err), &err, DW_E_INVALID, "near byte");

    dw_autofree char *long_text = memset(dw_alloc(DW_JSON_MAX_STRING + 2 * DW_MIB, 1), '[', DW_JSON_MAX_DEPTH + 1);
    expect_error("deep", streamed(long_text, strlen(long_text), DW_SHAPE({ "a" }), NULL, &err), &err, DW_E_INVALID,
                 "256 levels");
    expect_error("missing", dw_json_stream("none.json", NULL, NULL, &err), &err, DW_E_NOT_FOUND, "none.json");
    memset(long_text, 'x', DW_JSON_MAX_STRING + 2 * DW_MIB - 1);
    long_text[0] = '"';
    expect_error("long", streamed(long_text, strlen(long_text), NULL, NULL, &err), &err, DW_E_LIMIT, "over the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_as_python_writes_them),
        cmocka_unit_test(only_what_is_wanted_is_built),
        cmocka_unit_test(a_chunk_may_end_anywhere),
        cmocka_unit_test(damage_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
