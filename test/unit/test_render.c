#include "libdw/dbt/template.h"
#include "test/unit/checks.h"

static dw_error err;

/* The model e is ephemeral. */
static bool resolve(void *arena, const dw_reference *reference, dw_resolved *resolved, DW_UNUSED dw_error *why)
{
    if (dw_equal(reference->name, "e"))
        *resolved = (dw_resolved){ "__dbt__cte__e", "from u" };
    else
        resolved->sql = dw_arena_format(arena, "%s.%s", reference->scope ? reference->scope : "db",
                                        reference->kind == DW_THIS ? "self" : reference->name);
    return true;
}

static const char *render(dw_arena *arena, const char *const *texts)
{
    return dw_template_render(texts[0], texts[1], texts[2], resolve, arena, arena, &err);
}

#define LOOP "{% for c in cs %}{{ c }}, {% endfor %}"

static void an_edit_keeps_what_its_tags_became(DW_UNUSED void **state)
{
    /* The Jinja, its SQL, the edited Jinja, and its SQL. */
    static const char *const cases[][4] = {
        { "a, {{ m('x') }} as b from {{ var('t') }}", "a, x/100 as b from t", "{{m(\"x\")}} as c from {{ var('t') }}",
          " x/100 as c from t" },
        { "", "",
          "{{ config(a=1) }}{# c #}from {{ ref('a') }}, {{ ref(\"p\", 'b') }}, {{- source('s', 'c') }}, {{this}}",
          "from db.a, p.b,s.c, db.self" },
        { "select " LOOP "z from t", "select a, b, z from t", "select " LOOP "y from t", "select a, b, y from t" },
        { "{% if x %}a{% elif y %}b{% else %}c{% endif %} d", "b d", "{% if x %}a{% elif y %}e{% else %}c{% endif %} d",
          "e d" },
        { "a {% if is_incremental() %}b{% endif %}", "a ", "c {% if is_incremental() %}{{ d }}{% endif %}", "c " },
        { "{{ m() -}} as a", "case end\nas a", "{{ m() -}} as b", "case end\nas b" },
        { "{{ a }} as {{ b }} z {{ c }}", "cast(x) as y z 1", "w, {{ a }} as {{ b }} z {{ c }}",
          "w, cast(x) as y z 1" },
        { "a", "a", "a {% if is_incremental() -%} b {%- else -%} c {%- endif %}", "a c" },
        { "{{ a }}, {{ b }} from t", "x, y, z from t", "w, {{ a }}, {{ b }} from t", "w, x, y, z from t" },
        { "{% set a = 1 %}from {{ ref('t') }}", "from x.t", "{% set a = 2 %}from {{ ref('t') }}", "from x.t" },
        { "from {{ ref('e') }}", "with __dbt__cte__e as (from v) from __dbt__cte__e",
          "-- c\nwith a as (from {{ ref('e') }}) from a",
          "-- c\nwith __dbt__cte__e as (from v), a as (from __dbt__cte__e) from a" },
        { "with a as (from {{ ref('e') }}) from a", "with __dbt__cte__e as (from v), a as (from __dbt__cte__e) from a",
          "from {{ ref('e') }}", "with __dbt__cte__e as (from v)\nfrom __dbt__cte__e" },
        { "with a as (from {{ ref('e') }}) from a",
          "with __dbt__cte__e as (with a as (select ')' -- )\n) from a), a as (from __dbt__cte__e) from a",
          "with b as (from {{ ref('e') }}) from b",
          "with __dbt__cte__e as (with a as (select ')' -- )\n) from a), b as (from __dbt__cte__e) from b" },
        { "", "", "from {{ ref('e') }}, {{ ref('e') }}",
          "with __dbt__cte__e as (\nfrom u\n)\nfrom __dbt__cte__e, __dbt__cte__e" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_arena) arena = { 0 };
        const char *sql = render(&arena, cases[i]);
        expect_text(cases[i][2], sql ? sql : err.message, cases[i][3]);
    }
}

static void what_only_dbt_can_tell_is_refused(DW_UNUSED void **state)
{
    static const char *const cases[][4] = {
        { "a", "a", "{{ m() }}", "{{ m() }} gives, since it is new" },
        { "{{ m('a b') }}", "a", "{{ m('ab') }}", "is new" },
        { "a", "a", "{{ ref('a').name }}", "is new" },
        { "a", "a", "{{ ref('a', v=2) }}", "is new" },
        { "a", "a", "{{ ref('a' ~ b) }}", "is new" },
        { "a", "a", "{{ source('a') }}", "is new" },
        { "a", "a", "{% if x %}a{% endif %}", "is new" },
        { "a", "a", "{% if is_incremental() or x %}a{% endif %}", "is new" },
        { "{% set cs = [1, 2] %}" LOOP, "1, 2, ", "{% set cs = [1] %}" LOOP, "a set" },
        { "{% if x %}a{% else %}b{% endif %}", "a", "{% if x %}a{% else %}c{% endif %}", "did not take" },
        { "{{ a }}, {{ b }} from t", "x, y, z from t", "{{ a }} from t", "neighbour" },
        { "{{ a }} {{ b }} from t", "x, y from t", "{{ b }} from t", "neighbour" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_auto(dw_arena) arena = { 0 };
        expect_error(cases[i][2], render(&arena, cases[i]), &err, DW_E_UNSUPPORTED, cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_keeps_what_its_tags_became),
        cmocka_unit_test(what_only_dbt_can_tell_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
