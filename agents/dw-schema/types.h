/* Column types, compared by what they can hold and not by how they are spelt. */
#pragma once

#include "libdw/base/base.h"

typedef enum {
    TYPE_SAME,
    TYPE_WIDER,
    TYPE_FRACTIONAL, /* wider, but no longer whole or exact, which matters to a key */
    TYPE_NARROWER,
    TYPE_OTHER,   /* of another family */
    TYPE_UNCLEAR, /* an unknown name, or the same values read differently */
} type_shift;

/* `dialect` is dbt's adapter type, "avro", "dlt" or NULL. Either type may be NULL. */
type_shift type_compare(const char *dialect, const char *old, const char *new);
/* Whether it is a known type with nothing but numbers after it, and so safe to write into SQL. */
bool type_is_plain(const char *type);
