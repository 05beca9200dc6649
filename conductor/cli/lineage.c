/* `conductor lineage`: what feeds an asset or a column and what it feeds, as two trees. */
#include <langinfo.h>
#include <locale.h>

#include "conductor/cli/cli.h"
#include "conductor/cli/page.h"
#include "conductor/cli/show.h"

typedef struct strokes {
    const char *branch, *last_branch, *trunk;
} strokes;

/* A place in a tree is an asset, or one of its columns. */
typedef struct tree {
    const char *near, *near_column, *far, *far_column; /* an edge's keys, seen from the root */
    bool is_upstream;
    const strokes *strokes;
    json_t *assets, *edges, *drawn; /* by id, by place, and places as keys */
    dw_buf indent;
} tree;

json_t *run_lineage(const invocation *in, dw_error *err)
{
    const char *depth = in->options[OPTION_DEPTH];
    char *end = NULL;
    long steps = depth ? strtol(depth, &end, 10) : 0;
    if (depth && (*end || steps < 1 || steps > 1000))
        return dw_fail(err, DW_E_USAGE, "--depth must be a whole number from 1 to 1000");
    return ask_tool(
        in, "dw-context-catalog", "get_lineage",
        DW_JSON({ "assetId", dw_json_text(in->operands[0]) }, { "maxDepth", depth ? json_integer(steps) : NULL }), err);
}

static char *place_of(const char *asset, const char *column)
{
    return dw_lower(dw_format("%s\n%s", asset, column ? column : ""));
}

static void add_fact(dw_buf *facts, const char *format, const char *fact)
{
    if (!fact)
        return;
    dw_autofree char *text = dw_replace(format, "{}", fact);
    dw_buf_separate(facts, ", ");
    dw_buf_puts(facts, text);
}

static void describe_asset(dw_buf *facts, const json_t *asset)
{
    const json_t *owner = dw_json_get(asset, "owner");
    const char *platform = text_of(asset, "platform");
    bool is_usual = dw_equal(platform, "dbt") || dw_equal(platform, "warehouse") || dw_equal(platform, "other");
    add_fact(facts, "{}",
             dw_json_str_or(asset, "exposureType", dw_json_str_or(asset, "materialized", text_of(asset, "type"))));
    add_fact(facts, "{}", is_usual ? NULL : platform);
    add_fact(facts, "owner {}", dw_json_str_or(owner, "name", dw_json_str(owner, "email")));
    add_fact(facts, "runs {}", dw_json_str(asset, "schedule"));
}

static void describe_edge(dw_buf *facts, const json_t *edge)
{
    dw_autofree char *literals = dw_json_join(dw_json_get(edge, "literals"), ", ");
    if (dw_json_is(edge, "role", "value"))
        add_fact(facts, "{}", dw_json_bool(edge, "copied") ? "copied" : "computed");
    else if (dw_json_get(edge, "join"))
        add_fact(facts, "{}-join key", dw_json_str(edge, "join"));
    else if (*literals)
        add_fact(facts, dw_json_bool(edge, "negated") ? "filter: not {}" : "filter: {}", literals);
    else if (!dw_json_is(edge, "role", "rows") && !dw_json_is(edge, "role", "untraced"))
        add_fact(facts, "{}", dw_json_str(edge, "role"));
    add_fact(facts, "{}", dw_json_bool(edge, "masked") ? "a default hides its nulls" : NULL);
    add_fact(facts, "{}", dw_json_is(edge, "knownFrom", "sql") ? "hard-coded" : NULL);
    add_fact(facts, "recorded as {}", dw_json_str(edge, "id"));
}

static void draw_line(const tree *t, const char *branch, const char *id, const char *column, const json_t *edge,
                      bool repeated)
{
    const json_t *asset = json_object_get(t->assets, id);
    dw_auto(dw_buf) facts = { 0 };
    describe_edge(&facts, edge);
    if (!column && !repeated)
        describe_asset(&facts, asset);
    add_fact(&facts, "{}", repeated ? "see above" : NULL);
    page_line("%s%s%s%s%s%s%s%s", dw_buf_str(&t->indent), branch, text_of(asset, "name"), column ? "." : "",
              column ? column : "", facts.length ? "  (" : "", dw_buf_str(&facts), facts.length ? ")" : "");
}

static json_t *edges_from(const tree *t, const char *id, const char *column)
{
    dw_autofree char *place = place_of(id, column), *whole = place_of(id, NULL);
    json_t *edges = json_array();
    json_array_extend(edges, json_object_get(t->edges, place));
    /* Upstream of a model that could not be traced, each of its columns has all of its parents. */
    if (column && t->is_upstream)
        json_array_extend(edges, json_object_get(t->edges, whole));
    return edges;
}

static void draw_branches(tree *t, const json_t *edges)
{
    size_t left = json_array_size(edges), indent = t->indent.length;
    dw_json_each(edge, edges) {
        const char *id = text_of(edge, t->far), *column = dw_json_str(edge, t->far_column);
        dw_autofree char *place = place_of(id, column);
        json_auto_t *further = dw_json_is(edge, "role", "unused") ? NULL : edges_from(t, id, column);
        bool repeated = json_array_size(further) && json_object_get(t->drawn, place);
        draw_line(t, --left ? t->strokes->branch : t->strokes->last_branch, id, column, edge, repeated);
        if (repeated || !further)
            continue;
        json_object_set(t->drawn, place, json_true());
        dw_buf_puts(&t->indent, left ? t->strokes->trunk : "    ");
        draw_branches(t, further);
        t->indent.data[t->indent.length = indent] = '\0';
    }
}

static const strokes *strokes_for_locale(void)
{
    static const strokes boxes = { "├── ", "└── ", "│   " }, plain = { "|-- ", "`-- ", "|   " };
    setlocale(LC_CTYPE, "");
    return dw_equal(nl_langinfo(CODESET), "UTF-8") ? &boxes : &plain;
}

static void draw_tree(tree t, const char *title, const json_t *result, const char *side)
{
    const char *id = text_of(result, "assetId"), *column = dw_json_str(result, "columnName");
    json_auto_t *assets = t.assets = json_pack("{s:O}", id, dw_json_get(result, "asset"));
    json_auto_t *edges = t.edges = json_object();
    json_auto_t *drawn = json_object();
    t.drawn = drawn;
    t.strokes = strokes_for_locale();
    dw_json_each(entry, dw_json_get(result, side))
        json_object_set(assets, text_of(entry, "asset"), entry);
    dw_json_each(edge, dw_json_get(result, column ? "columnLineage" : "edges")) {
        if (!json_object_get(assets, text_of(edge, t.far)))
            continue;
        dw_autofree char *place = place_of(text_of(edge, t.near), dw_json_str(edge, t.near_column));
        if (!json_object_get(edges, place))
            json_object_set_new(edges, place, json_array());
        json_array_append(json_object_get(edges, place), edge);
    }
    page_heading(title);
    json_auto_t *first = edges_from(&t, id, column);
    if (!json_array_size(first))
        page_line("    nothing");
    draw_branches(&t, first);
    dw_buf_cleanup(&t.indent);
}

void show_lineage(const json_t *result)
{
    json_auto_t *root = json_pack("{s:O}", text_of(result, "assetId"), dw_json_get(result, "asset"));
    draw_line(&(tree){ .assets = root }, "", text_of(result, "assetId"), dw_json_str(result, "columnName"), NULL,
              false);
    draw_tree((tree){ "target", "targetColumn", "source", "sourceColumn", .is_upstream = true }, "Upstream", result,
              "upstream");
    draw_tree((tree){ "source", "sourceColumn", "target", "targetColumn" }, "Downstream", result, "downstream");

    const char *id = NULL;
    json_t *reason = NULL;
    if (json_object_size(dw_json_get(result, "unresolved")))
        page_heading("Not traced, and so counted whole");
    json_object_foreach(dw_json_get(result, "unresolved"), id, reason)
        page_paragraph("    ", "%s: %s", id, json_string_value(reason));
    if (dw_json_get(result, "manifest"))
        printf("\nFrom dbt's manifest of %s, %s old.\n", time_of(dw_json_get(result, "manifest"), "generatedAt").text,
               dw_duration_text(dw_json_int(dw_json_get(result, "manifest"), "ageMs") / DW_SECOND * DW_SECOND).text);
    dw_json_each(warning, dw_json_get(result, "warnings"))
        page_paragraph("Warning: ", "%s", json_string_value(warning));
}
