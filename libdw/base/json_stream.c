#include "libdw/base/json_stream.h"

#include <errno.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "libdw/base/file.h"

/* yajl reads a token that spans chunks again with each one, so they must not be small beside the longest string. */
#define CHUNK_BYTES DW_MIB

/* An object or an array that is being built. */
typedef struct level {
    json_t *value;
    const dw_json_shape *members;
    const dw_json_shape *member; /* of the value that comes next; NULL if it is not wanted */
    dw_buf key;
} level;

typedef struct reader {
    yajl_handle parser;
    level levels[DW_JSON_MAX_DEPTH + 1]; /* the first holds the document */
    size_t depth, skipped_depth;
    dw_buf text;
    void *ctx;

    size_t offset;       /* in the file, of the next byte to parse */
    size_t string_start; /* in the file; 0 outside a string */
    bool escaped;
    const char *word; /* what is still to come of a NaN or an Infinity */
} reader;

/* Building */

static const dw_json_shape *member_for(const level *in, const char *key, size_t length)
{
    static const dw_json_shape whole = { "*" };
    if (!in->members)
        return &whole;
    for (const dw_json_shape *member = in->members; member->key; member++)
        if (*member->key == '*' || (strlen(member->key) == length && memcmp(member->key, key, length) == 0))
            return member;
    return NULL;
}

static bool is_wanted(const reader *r)
{
    return !r->skipped_depth && r->levels[r->depth].member;
}

static int put(reader *r, json_t *value)
{
    level *in = &r->levels[r->depth];
    const char *key = json_is_object(in->value) ? dw_buf_str(&in->key) : "";
    if (in->member->sink) {
        in->member->sink(r->ctx, key, value);
        json_decref(value);
    } else if (json_is_object(in->value)) {
        json_object_set_new(in->value, key, value);
    } else {
        json_array_append_new(in->value, value);
    }
    return true;
}

static const char *terminated(dw_buf *buf, const void *bytes, size_t length)
{
    buf->length = 0;
    const char *at = bytes, *end = at + length;
    for (const char *nul; (nul = memchr(at, 0, (size_t)(end - at))); at = nul + 1) {
        dw_buf_add(buf, at, (size_t)(nul - at));
        dw_buf_puts(buf, "\xEF\xBF\xBD");
    }
    dw_buf_add(buf, at, (size_t)(end - at));
    return buf->data;
}

static int on_null(void *ctx)
{
    return !is_wanted(ctx) || put(ctx, json_null());
}

static int on_boolean(void *ctx, int value)
{
    return !is_wanted(ctx) || put(ctx, json_boolean(value));
}

static int on_number(void *ctx, const char *digits, size_t length)
{
    reader *r = ctx;
    if (!is_wanted(r))
        return true;
    char *end = NULL;
    errno = 0;
    long long whole = strtoll(terminated(&r->text, digits, length), &end, 10);
    return put(r, *end || errno ? dw_json_number(strtod(r->text.data, NULL)) : json_integer(whole));
}

static int on_string(void *ctx, const unsigned char *bytes, size_t length)
{
    reader *r = ctx;
    return !is_wanted(r) || put(r, dw_json_text(terminated(&r->text, bytes, length)));
}

static int on_key(void *ctx, const unsigned char *bytes, size_t length)
{
    reader *r = ctx;
    level *in = &r->levels[r->depth];
    if (!r->skipped_depth && (in->member = member_for(in, (const char *)bytes, length)))
        terminated(&in->key, bytes, length);
    return true;
}

static int open_level(reader *r, json_t *(*create)(void))
{
    if (r->depth + r->skipped_depth == DW_JSON_MAX_DEPTH)
        return false;
    if (!is_wanted(r)) {
        r->skipped_depth++;
        return true;
    }
    const dw_json_shape *members = r->levels[r->depth].member->members;
    level *opened = &r->levels[++r->depth];
    opened->value = create();
    opened->members = members;
    opened->member = member_for(opened, "", 0);
    return true;
}

static int on_object(void *ctx)
{
    return open_level(ctx, json_object);
}

static int on_array(void *ctx)
{
    return open_level(ctx, json_array);
}

static int on_close(void *ctx)
{
    reader *r = ctx;
    if (r->skipped_depth) {
        r->skipped_depth--;
        return true;
    }
    return put(r, r->levels[r->depth--].value);
}

/* Feeding */

static bool check(reader *r, yajl_status status, dw_error *err)
{
    if (status == yajl_status_ok)
        return true;
    if (status == yajl_status_client_canceled)
        return dw_fail(err, DW_E_INVALID, "it nests over %d levels deep", DW_JSON_MAX_DEPTH);
    char *problem = (char *)yajl_get_error(r->parser, false, NULL, 0);
    dw_error_set(err, DW_E_INVALID, "%.*s, near byte %zu", (int)strcspn(problem, ".\n"), problem,
                 r->offset + yajl_get_bytes_consumed(r->parser));
    yajl_free_error(r->parser, (unsigned char *)problem);
    return false;
}

static bool parse(reader *r, const char *bytes, size_t length, dw_error *err)
{
    return check(r, yajl_parse(r->parser, (const unsigned char *)bytes, length), err);
}

/* The next N or I that stands outside any string, or the end. JSON itself has neither there. */
static const char *next_word(reader *r, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++) {
        if (r->escaped) {
            r->escaped = false;
            continue;
        }
        at += strcspn(at, r->string_start ? "\"\\" : "\"NI");
        if (*at == '"')
            r->string_start = r->string_start ? 0 : r->offset + (size_t)(at - start) + 1;
        else if (*at == '\\')
            r->escaped = true;
        else if (*at)
            return at;
    }
    return end;
}

/* The chunk is NUL-terminated. A number that overflows stands in for NaN and Infinity, as it may follow a minus. */
static bool feed(reader *r, const char *at, const char *end, dw_error *err)
{
    static const char not_finite[] = "1e999 ";
    while (at < end) {
        const char *stop = *r->word ? at + 1 : next_word(r, at, end);
        if (*r->word) {
            if (*r->word++ != *at)
                return dw_fail(err, DW_E_INVALID, "a word that JSON lacks, near byte %zu", r->offset);
        } else {
            r->word = stop == end ? "" : *stop == 'N' ? "NaN" : "Infinity";
            if (!parse(r, at, (size_t)(stop - at), err) || (*r->word && !parse(r, not_finite, strlen(not_finite), err)))
                return false;
        }
        r->offset += (size_t)(stop - at);
        at = stop;
    }
    if (r->string_start && r->offset - r->string_start > DW_JSON_MAX_STRING)
        return dw_fail(err, DW_E_LIMIT, "a string in it is over the limit of %zu MiB", DW_JSON_MAX_STRING / DW_MIB);
    return true;
}

static bool read_file(reader *r, int fd, dw_error *err)
{
    dw_autofree char *chunk = dw_resize(NULL, CHUNK_BYTES + 1, 1);
    for (;;) {
        ssize_t count = read(fd, chunk, CHUNK_BYTES);
        if (count < 0)
            return dw_fail(err, DW_E_STORAGE, "it cannot be read: %s", strerror(errno));
        if (count == 0)
            return check(r, yajl_complete_parse(r->parser), err);
        chunk[count] = '\0';
        size_t bom = r->offset ? 0 : dw_bom_length(chunk);
        r->offset += bom;
        if (!feed(r, chunk + bom, chunk + count, err))
            return false;
    }
}

json_t *dw_json_stream(const char *path, const dw_json_shape *members, void *ctx, dw_error *err)
{
    static const yajl_callbacks callbacks = { on_null,   on_boolean, NULL,     NULL,     on_number, on_string,
                                              on_object, on_key,     on_close, on_array, on_close };
    int fd = dw_file_open(path, DW_JSON_MAX_FILE, err);
    if (fd < 0)
        return NULL;
    const dw_json_shape document = { "*", members };
    reader r = { .levels = { { json_array(), .member = &document } }, .ctx = ctx, .word = "" };
    r.parser = yajl_alloc(&callbacks, NULL, &r);
    yajl_config(r.parser, yajl_dont_validate_strings, true);

    json_t *kept = read_file(&r, fd, err) ? json_incref(json_array_get(r.levels[0].value, 0))
                                          : dw_wrap(err, "%s is half-written or damaged", path);
    for (size_t i = 0; i < DW_COUNT(r.levels); i++) {
        json_decref(i <= r.depth ? r.levels[i].value : NULL);
        dw_buf_cleanup(&r.levels[i].key);
    }
    dw_buf_cleanup(&r.text);
    yajl_free(r.parser);
    close(fd);
    return kept;
}
