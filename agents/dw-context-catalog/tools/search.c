/* Full-text search over names, columns, descriptions, tags, owners and notes. The index is a temporary database,
 * made at the first search after anything in it has changed. */
#include <math.h>
#include <pthread.h>

#include "agents/dw-context-catalog/store/store.h"
#include "agents/dw-context-catalog/tools/tools.h"

static const char *const layout[] = {
    "create virtual table words using fts5 (id unindexed, name, place, columns, tags, description, notes,"
    "                                       tokenize = 'porter unicode61')",
    NULL,
};

static struct {
    pthread_mutex_t lock;
    dw_store *store;
    uint64_t project, revision; /* what it was made from */
} made = { PTHREAD_MUTEX_INITIALIZER };

static void add_words(dw_buf *words, const char *text)
{
    if (text)
        dw_buf_printf(words, "%s ", text);
}

static bool index_asset(dw_store *store, graph *g, asset *a, const json_t *notes, dw_error *err)
{
    const node *n = a->node;
    dw_auto(dw_buf) name = { 0 }, place = { 0 }, columns = { 0 }, tags = { 0 }, description = { 0 };
    add_words(&name, n->name);
    add_words(&name, dw_equal_fold(n->table, n->name) ? NULL : n->table);
    const char *whereabouts[] = {
        n->schema, n->source_name, n->package, n->group, n->owner, n->owner_email, n->platform
    };
    for (size_t i = 0; i < DW_COUNT(whereabouts); i++)
        add_words(&place, whereabouts[i]);
    const column_list *known = graph_columns(g, a);
    dw_each(c, *(known ? known : &n->documented))
        add_words(&columns, c->name);
    dw_each_of(tag, n->tags)
        add_words(&tags, tag);
    add_words(&description, n->description);
    dw_each(c, n->documented)
        add_words(&description, c->description);
    return dw_store_run(store, "insert into words values (?, ?, ?, ?, ?, ?, ?)",
                        DW_VALUES(DW_TEXT(n->id), DW_TEXT(name.data), DW_TEXT(place.data), DW_TEXT(columns.data),
                                  DW_TEXT(tags.data), DW_TEXT(description.data), DW_TEXT(dw_json_str(notes, n->id))),
                        err);
}

static json_t *read_notes(const dw_config *config, dw_error *err)
{
    dw_auto(memory) *m = memory_open(config, err);
    json_auto_t *rows = m ? rules_by_asset(m, err) : NULL;
    json_t *notes = rows ? json_object() : NULL;
    dw_json_each(row, rows)
        json_object_set(notes, dw_json_str(row, "asset"), dw_json_get(row, "text"));
    return notes;
}

static dw_store *make_index(graph *g, dw_error *err)
{
    json_auto_t *notes = read_notes(g->config, err);
    dw_auto(dw_store) *store = notes ? dw_store_open("", layout, err) : NULL;
    if (!store || !dw_store_begin(store, err))
        return NULL;
    bool ok = true;
    dw_each_of(a, g->order)
        ok = ok && index_asset(store, g, a, notes, err);
    return dw_store_end(store, ok && dw_watch_check(g->watch, err), err) ? dw_take(store) : NULL;
}

/* [{id, score}], best first. */
static json_t *look_up(graph *g, uint64_t revision, const char *match, dw_error *err)
{
    pthread_mutex_lock(&made.lock);
    if (!made.store || made.project != g->project->serial || made.revision != revision) {
        dw_store_cleanup(&made.store);
        made.store = make_index(g, err);
        made.project = g->project->serial;
        made.revision = revision;
    }
    json_t *hits = made.store ? dw_store_rows(made.store,
                                              "select id, -bm25(words, 0, 12, 2, 3, 4, 1, 1.5) as score from words"
                                              " where words match ? order by score desc, length(name), id",
                                              DW_VALUES(DW_TEXT(match)), err)
                              : NULL;
    pthread_mutex_unlock(&made.lock);
    return hits;
}

static bool is_of_type(const node *n, const char *type)
{
    bool is_view = dw_equal(n->materialized, "view");
    const struct {
        const char *type;
        bool holds;
    } types[] = {
        { "table", node_standing(n) == HOLDS_DATA && !is_view && !node_is_ephemeral(n) },
        { "view", is_view },
        { "pipeline", node_standing(n) == ACTS_ON_DATA },
        { "dashboard", node_standing(n) == SHOWS_DATA },
    };
    for (size_t i = 0; i < DW_COUNT(types); i++)
        if (dw_equal(types[i].type, type))
            return types[i].holds;
    return !type || dw_equal(node_type_name(n->type), type);
}

static bool is_wanted(const graph *g, const node *n, const json_t *args)
{
    const char *platform = dw_json_str(args, "platform");
    dw_json_each(tag, dw_json_get(args, "tags"))
        if (!dw_names_have(&n->tags, json_string_value(tag)))
            return false;
    return is_of_type(n, dw_json_str(args, "type")) && (!platform || dw_equal_fold(platform, node_platform(n)) ||
                                                        (n->table && dw_equal_fold(platform, g->project->dialect)));
}

static json_t *render_hit(const asset *a, const json_t *hit)
{
    const node *n = a->node;
    json_t *entry = render_entry(a);
    json_object_update_new(entry, DW_JSON({ "schema", dw_json_optional(n->table ? n->schema : NULL) },
                                          { "table", dw_json_optional(n->table) },
                                          { "description", dw_json_optional(n->description) },
                                          { "tags", dw_names_json(&n->tags) },
                                          { "score", dw_json_number(round(100 * dw_json_num(hit, "score")) / 100) }));
    return entry;
}

/* An asset that is called just what was asked comes first. Returns how many there are in all. */
static size_t list_hits(const graph *g, const json_t *hits, const json_t *args, json_t *results)
{
    size_t total = 0;
    for (int exact = 1; exact >= 0; exact--) {
        dw_json_each(hit, hits) {
            const asset *a = graph_asset(g, dw_json_str(hit, "id"));
            if (a && dw_equal_fold(a->node->name, dw_json_str(args, "query")) == exact && is_wanted(g, a->node, args) &&
                ++total <= (size_t)dw_json_int(args, "limit"))
                json_array_append_new(results, render_hit(a, hit));
        }
    }
    return total;
}

static json_t *everything(const graph *g)
{
    json_t *hits = json_array();
    dw_each_of(a, g->order)
        json_array_append_new(hits, DW_JSON({ "id", dw_json_text(a->node->id) }));
    return hits;
}

json_t *search_datasets(dw_call *call, const json_t *args, dw_error *err)
{
    uint64_t revision = memory_revision(); /* first, so that a record made meanwhile is never missed for good */
    dw_auto(graph) g = { 0 };
    if (!catalog_open(&g, call, args, err))
        return NULL;
    json_auto_t *results = json_array();
    size_t total = 0;
    int all = 1;
    for (; all >= 0 && !total; all--) {
        dw_autofree char *match = fts_query(dw_json_str(args, "query"), all);
        json_auto_t *hits = match ? look_up(&g, revision, match, err) : everything(&g);
        if (!hits)
            return NULL;
        total = list_hits(&g, hits, args, results);
    }
    return render_provenance(&g,
                             DW_JSON({ "totalResults", render_count(total) },
                                     { "matchedAllWords", json_boolean(all == 0) }, { "results", dw_take(results) }));
}
