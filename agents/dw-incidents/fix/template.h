/* A dbt model's Jinja, lined up with the SQL that dbt compiled from it. No Jinja is ever run: the plain text between
 * the tags is matched against the SQL, and what lies between the matches is what each tag became. */
#pragma once

#include "libdw/sql/sql.h"

typedef enum {
    PIECE_TEXT,
    PIECE_OUTPUT,   /* becomes any text: an expression, or a whole loop */
    PIECE_INJECTED, /* no tag, but a place where dbt may have put an ephemeral model */
    PIECE_CONFIG,
    PIECE_SILENT,
    PIECE_IF,
    PIECE_ELIF,
    PIECE_ELSE,
    PIECE_ENDIF,
} piece_kind;

typedef struct piece {
    piece_kind kind;
    dw_span raw, compiled;
    size_t next_branch; /* of an if, elif or else: the next of those, or the endif */
    size_t taken;       /* of an if: the branch that ran, or its endif */
    size_t fails_from;  /* a wildcard is known not to match from this offset on, and an if at this offset */
    bool is_relation;   /* a ref() or a source() */
    bool reached;
} piece;

typedef struct template
{
    const char *raw, *compiled;
    piece *pieces;
    size_t count;
}
template;

enum { TEMPLATE_MAX_PIECES = 4000 };

/* jinja.c */
bool template_split(template *t, dw_arena *arena, dw_error *err);

/* template.c. Both texts must last as long as the arena. */
const template *template_align(dw_arena *arena, const char *raw, const char *compiled, dw_error *err);
/* The expression that became exactly that part of the SQL; NULL if none did. */
const piece *template_tag_of(const template *t, dw_span compiled);
const piece *template_config(const template *t);
/* The SQL as it would be compiled if is_incremental() were false. */
const char *template_full_refresh(const template *t, dw_arena *arena, dw_error *err);
