/* A dbt model's Jinja, lined up with the SQL that dbt compiled from it. No Jinja is ever run: the plain text between
 * the tags is matched against the SQL, and what lies between the matches is what each tag became. */
#pragma once

#include "libdw/sql/sql.h"

typedef enum {
    DW_PIECE_TEXT,
    DW_PIECE_OUTPUT,   /* becomes any text: an expression, or a whole loop */
    DW_PIECE_INJECTED, /* no tag, but a place where dbt may have put an ephemeral model */
    DW_PIECE_CONFIG,
    DW_PIECE_SILENT,
    DW_PIECE_IF,
    DW_PIECE_ELIF,
    DW_PIECE_ELSE,
    DW_PIECE_ENDIF,
} dw_piece_kind;

typedef struct dw_piece {
    dw_piece_kind kind;
    dw_span raw, compiled;
    size_t next_branch; /* of an if, elif or else: the next of those, or the endif */
    size_t taken;       /* of an if: the branch that ran, or its endif */
    size_t fails_from;  /* a wildcard is known not to match from this offset on, and an if at this offset */
    bool is_relation;   /* a ref() or a source() */
    bool reached;
} dw_piece;

typedef struct dw_template {
    const char *raw, *compiled;
    dw_piece *pieces;
    size_t count;
} dw_template;

enum { DW_TEMPLATE_MAX_PIECES = 4000 };

/* jinja.c */
bool dw_template_split(dw_template *t, dw_arena *arena, dw_error *err);
/* What a tag names, if it is no more than ref('a'), ref('package', 'a'), source('s', 'a') or this. */
typedef struct dw_reference {
    enum { DW_NO_REFERENCE, DW_REF, DW_SOURCE, DW_THIS } kind;
    const char *scope, *name; /* the package or the source, if there is one */
} dw_reference;

dw_reference dw_template_reference(const dw_template *t, const dw_piece *p, dw_arena *arena);

/* template.c. Both texts must last as long as the arena. */
const dw_template *dw_template_align(dw_arena *arena, const char *raw, const char *compiled, dw_error *err);
/* For each piece: whether every way of lining the two up ends it at the same place. In `{{ a }}, {{ b }}`, any comma
 * may be the one between the tags. */
const bool *dw_template_sure_ends(const dw_template *t, dw_arena *arena);
/* The expression that became exactly that part of the SQL; NULL if none did. */
const dw_piece *dw_template_tag_of(const dw_template *t, dw_span compiled);
const dw_piece *dw_template_config(const dw_template *t);
/* The SQL as it would be compiled if is_incremental() were false. */
const char *dw_template_full_refresh(const dw_template *t, dw_arena *arena, dw_error *err);

/* render.c */
typedef struct dw_resolved {
    const char *sql;
    const char *definition; /* of an ephemeral model: the query of the CTE that `sql` names */
} dw_resolved;

typedef bool dw_resolve_fn(void *ctx, const dw_reference *reference, dw_resolved *resolved, dw_error *err);

/* The SQL that dbt would compile from an edit of a model. For a new one, `raw` and `compiled` are empty.
 * A tag that was there before gives what it gave, and an if takes the branch that it took. Of what is new, references
 * go to `resolve`, is_incremental() is false, and anything else is DW_E_UNSUPPORTED. */
const char *dw_template_render(const char *raw, const char *compiled, const char *edited, dw_resolve_fn *resolve,
                               void *ctx, dw_arena *arena, dw_error *err);
