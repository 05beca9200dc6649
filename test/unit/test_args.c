#include "libdw/tool/args.h"
#include "test/unit/checks.h"

static dw_error err;
static const dw_arg *const args =
    DW_ARGS({ "name", DW_STRING, .required = true, .max = 3, .aliases = DW_LIST("id") },
            { "limit", DW_INTEGER, .min = 1, .dflt = "20" }, { "shift", DW_NUMBER },
            { "mode", DW_STRING, .choices = DW_LIST("a", "b") },
            { "rows", DW_ARRAY, .max = 2,
              .of = DW_ARGS({ NULL, DW_OBJECT, .of = DW_ARGS({ "share", DW_NUMBER, .required = true, .max = 1 }) }) });

static void the_schema_states_what_is_checked(DW_UNUSED void **state)
{
    static const char *const cases[][2] = {
        { "name", "{'maxLength':3,'type':'string'}" },
        { "limit", "{'default':20,'minimum':1,'type':'integer'}" },
        { "shift", "{'type':'number'}" },
        { "mode", "{'enum':['a','b'],'type':'string'}" },
        { "rows", "{'items':{'properties':{'share':{'maximum':1,'minimum':0,'type':'number'}},'required':['share'],'"
                  "type':'object'},'maxItems':2,'type':'array'}" },
    };
    json_auto_t *schema = dw_args_schema(args);
    for (size_t i = 0; i < DW_COUNT(cases); i++)
        expect_json(dw_json_get(dw_json_get(schema, "properties"), cases[i][0]), &err, cases[i][1]);
}

static void arguments_are_checked(DW_UNUSED void **state)
{
    static const struct {
        const char *given, *wanted;
        dw_code code;
    } cases[] = {
        { "{'id':'x','limit':null,'shift':-2.5}", "{'limit':20,'name':'x','shift':-2.5}" },
        { "{'name':'x','limit':3.0,'customerId':'c'}", "{'customerId':'c','limit':3,'name':'x'}" },
        { "[]", "must be a JSON object", DW_E_INVALID },
        { "{}", "name is required", DW_E_INVALID },
        { "{'nmae':'x'}", "did you mean name?", DW_E_INVALID },
        { "{'id':'long'}", "name must be at most 3 bytes, not 4", DW_E_LIMIT },
        { "{'id':'x','limit':0}", "limit must be at least 1", DW_E_INVALID },
        { "{'id':'x','limit':1.5}", "a whole number", DW_E_INVALID },
        { "{'id':'x','mode':'c'}", "one of a, b", DW_E_INVALID },
        { "{'id':'x','rows':[{'share':1},{'share':-1}]}", "rows[1].share must be at least 0", DW_E_INVALID },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        json_auto_t *given = json_of(cases[i].given), *checked = dw_args_check(args, given, &err);
        if (cases[i].code)
            expect_error(cases[i].given, checked, &err, cases[i].code, cases[i].wanted);
        else
            expect_json(checked, &err, cases[i].wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schema_states_what_is_checked),
        cmocka_unit_test(arguments_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
