/* Whether an edit adds only what cannot run anything. Whatever is not known to be inert is not: these are lists of
 * what is allowed. Each fails with DW_E_UNSUPPORTED. */
#pragma once

#include "libdw/base/vector.h"
#include "libdw/diff/diff.h"

typedef struct edit_summary {
    dw_names unique_key;      /* if the edit sets it */
    bool changes_incremental; /* what only an incremental run reads */
} edit_summary;

/* Beside SQL and comments: ref(), source(), this, is_incremental(), and a few settings with literal values. */
bool check_model_edit(dw_arena *arena, const char *code, const char *edited, edit_summary *out, dw_error *err);
/* Only added names, descriptions and plain tests. */
bool check_yaml_edit(const dw_diff_file *file, dw_error *err);
