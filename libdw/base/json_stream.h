/* Reads a JSON file that is too large to hold, and builds only the parts that are wanted. It takes what Python
 * writes: NaN and Infinity become null, and an integer too large for 64 bits a real. A byte order mark is skipped,
 * and what is not UTF-8 becomes U+FFFD, as does a NUL. */
#pragma once

#include "libdw/base/base.h"

#define DW_JSON_MAX_FILE (2048 * DW_MIB)
#define DW_JSON_MAX_STRING (16 * DW_MIB)
enum { DW_JSON_MAX_DEPTH = 256 };

/* Both arguments are borrowed. An array's elements have the key "". */
typedef void dw_json_sink(void *ctx, const char *key, const json_t *value);

/* A member that is wanted. A list of these ends with an empty one. */
typedef struct dw_json_shape {
    const char *key;                     /* "*" for any member or element */
    const struct dw_json_shape *members; /* NULL for all of them */
    dw_json_sink *sink;                  /* is given the value once it is complete, and then it is dropped */
} dw_json_shape;

#define DW_SHAPE(...) ((const dw_json_shape[]){ __VA_ARGS__, { 0 } })

/* Returns what was wanted and went to no sink. A missing file is DW_E_NOT_FOUND, and bad JSON DW_E_INVALID. */
json_t *dw_json_stream(const char *path, const dw_json_shape *members, void *ctx, dw_error *err);
