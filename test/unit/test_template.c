#include "libdw/dbt/template.h"
#include "test/unit/checks.h"

static dw_error err;

static void the_tag_that_names_a_table_is_found(DW_UNUSED void **state)
{
#define REF "{{ ref('t') }}"
    /* The Jinja, its SQL, and the tag that became db."T". */
    static const char *const cases[][3] = {
        { "{{ config(a={'b': '}}'}) }}\r\nfrom\r\n{{- var('t') -}} x", "\nfrom db.\"T\"x", "{{- var('t') -}}" },
        { "{# {{ a }} #}{% set x %}{% set y %}1{% endset %}{% endset %}{% set z = 1 %}from " REF, "from db.\"T\"",
          REF },
        { "{% macro m() %}b{% endmacro %}{% raw %}{{{% endraw %} from " REF, "{{ from db.\"T\"", REF },
        { "{% for a in b %}{# {% endfor %} #}{% for c in a %}x,{% endfor %}{% endfor %} from " REF,
          "x,x, from db.\"T\"", REF },
        { "select {{ star() }} from " REF, "select valid_from, b from db.\"T\"", REF },
        { "select {{ config.require('a') }} from " REF " {{ hint() }}", "select a from db.\"T\" ", REF },
        { "with a as (from " REF ") from {{ ref('e') }}",
          "with __dbt__cte__e as (from u), a as (from db.\"T\") from __dbt__cte__e", REF },
        { "from {{ ref('e') }}, " REF, "with __dbt__cte__e as (from u) from __dbt__cte__e, db.\"T\"", REF },
        { "from {{ var('t') }} {{ hint() }}", "from db.\"T\" ", "none" },
        { "{% for t in ts %}from {{ t }}{% endfor %}", "from db.\"T\"", "none" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_arena) arena = { 0 };
        const dw_template *t = dw_template_align(&arena, cases[i][0], cases[i][1], &err);
        expect(t, "%s: %s\n", cases[i][0], err.message);
        size_t at = (size_t)(strstr(t->compiled, "db.") - t->compiled);
        const dw_piece *p = dw_template_tag_of(t, (dw_span){ at, at + 6 });
        expect_text(t->raw, p ? dw_arena_strndup(&arena, t->raw + p->raw.start, p->raw.end - p->raw.start) : "none",
                    cases[i][2]);
    }
}

static void a_full_refresh_takes_the_other_branch(DW_UNUSED void **state)
{
#define EITHER(test) "'{% if " test " %}3{% else %}900{% endif %} days'"
    static const char *const cases[][3] = {
        { EITHER("is_incremental()"), "'3 days'", "'900 days'" },
        { EITHER("is_incremental()"), "'900 days'", "'900 days'" },
        { EITHER("not is_incremental()"), "'900 days'", "'3 days'" },
        { EITHER("not(is_incremental())"), "'900 days'", "'3 days'" },
        { EITHER("var('a') and is_incremental( )"), "'3 days'", "'900 days'" },
        { EITHER("var('a') or is_incremental()"), "'900 days'", "'900 days'" },
        { EITHER("var('a')\nor is_incremental()"), "'3 days'", NULL },
        { EITHER("is_incremental() == false"), "'900 days'", NULL },
        { "a\n{%- if is_incremental() -%} ,b {%- endif %} c", "a,b c", "a c" },
        { "a -- why\n{% if is_incremental() %}b{% else %}c{% endif %}", "a -- why\nb", "a -- why\nc" },
        { "{% if x %}a{% elif is_incremental() %}b{% else %}c{% endif %}", "b", "c" },
        { "from {{ ref('t') }} {% if is_incremental() %}{{ newer() }}{% endif %}", "from t where a", "from t " },
        { "{% if is_incremental() %}a{% else %}{{ b }}{% endif %}", "a", NULL },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_arena) arena = { 0 };
        const dw_template *t = dw_template_align(&arena, cases[i][0], cases[i][1], &err);
        expect(t, "%s: %s\n", cases[i][0], err.message);
        const char *sql = dw_template_full_refresh(t, &arena, &err);
        if (cases[i][2])
            expect_text(t->raw, sql, cases[i][2]);
        else
            expect_error(t->raw, sql, &err, DW_E_UNSUPPORTED, "--full-refresh");
    }
}

static void mismatches_and_limits(DW_UNUSED void **state)
{
    static const struct {
        const char *raw;
        int times;
        dw_code code;
        const char *words;
    } cases[] = {
        { "select 2", 1, DW_E_UNSUPPORTED, "does not line up" },
        { "{% if a %}{% else %}{% endif %} ", 60, DW_E_UNSUPPORTED, "does not line up" },
        { "{{ '}}", 1, DW_E_INVALID, "not closed" },
        { "{% for a in b %}", 1, DW_E_INVALID, "not closed" },
        { "{% if a %}", 1, DW_E_INVALID, "without an endif" },
        { "{% else %}", 1, DW_E_INVALID, "without an if" },
        { "{{ a }}", DW_TEMPLATE_MAX_PIECES + 1, DW_E_LIMIT, "4000 pieces" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_arena) arena = { 0 };
        dw_auto(dw_buf) raw = { 0 };
        for (int n = 0; n < cases[i].times; n++)
            dw_buf_puts(&raw, cases[i].raw);
        expect_error(cases[i].raw, dw_template_align(&arena, raw.data, "select 1", &err), &err, cases[i].code,
                     cases[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tag_that_names_a_table_is_found),
        cmocka_unit_test(a_full_refresh_takes_the_other_branch),
        cmocka_unit_test(mismatches_and_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
