/* Splits Jinja into text and tags, and links the branches of each `if`. */
#include <ctype.h>

#include "libdw/dbt/ephemerals.h"
#include "libdw/dbt/template.h"

/* A statement with an `end` is one piece with its whole body. Any that is not here writes nothing. */
static const struct statement {
    const char *word, *end;
    dw_piece_kind kind;
} statements[] = {
    { "if", NULL, DW_PIECE_IF },
    { "elif", NULL, DW_PIECE_ELIF },
    { "else", NULL, DW_PIECE_ELSE },
    { "endif", NULL, DW_PIECE_ENDIF },
    { "for", "endfor", DW_PIECE_OUTPUT },
    { "call", "endcall", DW_PIECE_OUTPUT },
    { "filter", "endfilter", DW_PIECE_OUTPUT },
    { "raw", NULL, DW_PIECE_OUTPUT },
    { "macro", "endmacro", DW_PIECE_SILENT },
    { "set", "endset", DW_PIECE_SILENT },
};

static const char *next_tag(const char *text)
{
    while ((text = strchr(text, '{')) && !(text[1] && strchr("{%#", text[1])))
        text++;
    return text;
}

/* One past the tag's end; NULL if it has none. Quotes and nested braces hide a closer. */
static const char *tag_end(const char *tag)
{
    if (tag[1] == '#')
        return strstr(tag + 2, "#}") ? strstr(tag + 2, "#}") + 2 : NULL;
    char closer = tag[1] == '{' ? '}' : '%', quote = 0;
    int depth = 0;
    for (const char *c = tag + 2; *c; c++) {
        if (quote && *c == '\\' && c[1])
            c++;
        else if (quote ? *c == quote : *c == '\'' || *c == '"')
            quote = (char)(quote ? 0 : *c);
        else if (!quote && !depth && c[0] == closer && c[1] == '}')
            return c + 2;
        else if (!quote)
            depth += (*c == '{') - (*c == '}');
    }
    return NULL;
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* What follows the tag's first word, if that is `word`; else NULL. */
static const char *after_word(const char *tag, const char *word)
{
    const char *first = tag + 2 + strspn(tag + 2, "-+ \t\r\n");
    return dw_starts_with(first, word) && !is_word_char(first[strlen(word)]) ? first + strlen(word) : NULL;
}

static bool calls(const char *tag, const char *function)
{
    const char *rest = after_word(tag, function);
    return rest && rest[strspn(rest, " \t\r\n")] == '(';
}

static const struct statement *statement_of(const char *tag)
{
    for (const struct statement *s = statements; tag[1] == '%' && s < statements + DW_COUNT(statements); s++)
        if (after_word(tag, s->word))
            return s;
    return NULL;
}

/* `set x = 1` has no body, while `set x` and `set x | indent(width=2)` have. */
static bool has_body(const char *tag, const struct statement *s)
{
    return s && s->end && !(dw_equal(s->word, "set") && tag[strcspn(tag + 2, "=|%") + 2] == '=');
}

/* The same as tag_end(), but a raw block, in which nothing is a tag, counts as one. */
static const char *token_end(const char *tag)
{
    if (tag[1] != '%' || !after_word(tag, "raw"))
        return tag_end(tag);
    while ((tag = strstr(tag + 2, "{%")) && !after_word(tag, "endraw"))
        ;
    return tag ? tag_end(tag) : NULL;
}

/* Tag by tag, since a comment or a string may hold what looks like the end. */
static const char *body_end(const char *at, const struct statement *s)
{
    int depth = 1;
    for (const char *tag; depth && at && (tag = next_tag(at)); at = token_end(tag))
        depth += (statement_of(tag) == s && has_body(tag, s)) - (tag[1] == '%' && after_word(tag, s->end));
    return depth ? NULL : at;
}

/* Returns where the piece that starts at `tag` ends. */
static const char *read_tag(const char *tag, dw_piece_kind *kind)
{
    const struct statement *s = statement_of(tag);
    *kind = s ? s->kind : tag[1] != '{' ? DW_PIECE_SILENT : calls(tag, "config") ? DW_PIECE_CONFIG : DW_PIECE_OUTPUT;
    return has_body(tag, s) ? body_end(token_end(tag), s) : token_end(tag);
}

static bool add(dw_template *t, dw_piece_kind kind, const char *start, const char *end, dw_error *err)
{
    if (t->count == DW_TEMPLATE_MAX_PIECES)
        return dw_fail(err, DW_E_LIMIT, "its Jinja has more than %d pieces", DW_TEMPLATE_MAX_PIECES);
    t->pieces[t->count++] =
        (dw_piece){ kind, { (size_t)(start - t->raw), (size_t)(end - t->raw) }, .fails_from = SIZE_MAX };
    return true;
}

/* dbt puts ephemeral models in front of the query, or after its own WITH. */
static bool add_text(dw_template *t, const char *start, const char *end, bool has_ephemerals, dw_error *err)
{
    for (const char *c = start; has_ephemerals && c + 4 < end; c++) {
        if (strncasecmp(c, "with", 4) != 0 || is_word_char(c[4]) || (c > t->raw && is_word_char(c[-1])))
            continue;
        if (!add(t, DW_PIECE_TEXT, start, c + 4, err) || !add(t, DW_PIECE_INJECTED, c + 4, c + 4, err))
            return false;
        start = c + 4;
    }
    return start == end || add(t, DW_PIECE_TEXT, start, end, err);
}

static bool link_branches(dw_template *t, dw_arena *arena, dw_error *err)
{
    size_t *open = dw_arena_alloc(arena, t->count + 1, sizeof *open), depth = 0;
    for (size_t i = 0; i < t->count; i++) {
        dw_piece_kind kind = t->pieces[i].kind;
        if (kind > DW_PIECE_IF && !depth)
            return dw_fail(err, DW_E_INVALID, "its Jinja has an else or an endif without an if");
        if (kind > DW_PIECE_IF)
            t->pieces[open[--depth]].next_branch = i;
        if (kind >= DW_PIECE_IF && kind != DW_PIECE_ENDIF)
            open[depth++] = i;
    }
    return !depth || dw_fail(err, DW_E_INVALID, "its Jinja has an if without an endif");
}

bool dw_template_split(dw_template *t, dw_arena *arena, dw_error *err)
{
    t->pieces = dw_arena_alloc(arena, DW_MIN(strlen(t->raw) + 2, (size_t)DW_TEMPLATE_MAX_PIECES), sizeof *t->pieces);
    bool has_ephemerals = dw_ephemerals_present(t->compiled);
    const char *text = t->raw + dw_bom_length(t->raw);
    if (has_ephemerals && !add(t, DW_PIECE_INJECTED, text, text, err))
        return false;
    for (const char *tag; (tag = next_tag(text));) {
        dw_piece_kind kind = DW_PIECE_SILENT;
        const char *end = read_tag(tag, &kind);
        if (!end)
            return dw_fail(err, DW_E_INVALID, "its Jinja has a tag or a block that is not closed");
        if (!add_text(t, text, tag, has_ephemerals, err) || !add(t, kind, tag, end, err))
            return false;
        t->pieces[t->count - 1].is_relation = tag[1] == '{' && (calls(tag, "ref") || calls(tag, "source"));
        text = end;
    }
    return add_text(t, text, text + strlen(text), has_ephemerals, err) && link_branches(t, arena, err);
}

#define BLANKS " \t\r\n"

/* Reads a quoted word and the comma after it, if there is one. */
static const char *read_literal(const char **at, dw_arena *arena)
{
    const char *quote = *at + strspn(*at, BLANKS);
    const char *close = *quote == '\'' || *quote == '"' ? strchr(quote + 1, *quote) : NULL;
    if (!close)
        return NULL;
    *at = close + 1 + strspn(close + 1, BLANKS ",");
    return dw_arena_strndup(arena, quote + 1, (size_t)(close - quote - 1));
}

dw_reference dw_template_reference(const dw_template *t, const dw_piece *p, dw_arena *arena)
{
    const char *tag = t->raw + p->raw.start;
    const char *rest = p->kind == DW_PIECE_OUTPUT && tag[1] == '{' ? after_word(tag, "this") : NULL;
    dw_reference reference = { DW_THIS };
    if (p->is_relation) {
        rest = strchr(tag, '(') + 1;
        const char *first = read_literal(&rest, arena), *second = read_literal(&rest, arena);
        reference =
            (dw_reference){ calls(tag, "ref") ? DW_REF : DW_SOURCE, second ? first : NULL, second ? second : first };
        bool complete = *rest == ')' && (reference.kind == DW_REF ? first : second);
        rest = complete ? rest + 1 : NULL;
    }
    return rest && dw_starts_with(rest + strspn(rest, BLANKS "-+"), "}}") ? reference : (dw_reference){ 0 };
}
