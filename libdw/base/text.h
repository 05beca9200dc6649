/* Strings, and a buffer to build them in. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "libdw/base/memory.h"

typedef struct dw_buf {
    char *data; /* NUL-terminated once anything was added; else NULL */
    size_t length, capacity;
} dw_buf;

void dw_buf_add(dw_buf *buf, const char *bytes, size_t length);
void dw_buf_puts(dw_buf *buf, const char *text);
void dw_buf_printf(dw_buf *buf, const char *format, ...) DW_PRINTF(2, 3);
/* Adds the separator unless the buffer is empty. */
void dw_buf_separate(dw_buf *buf, const char *separator);
const char *dw_buf_str(const dw_buf *buf);
DW_ALLOCATES char *dw_buf_take(dw_buf *buf);
void dw_buf_cleanup(dw_buf *buf);

DW_ALLOCATES char *dw_format(const char *format, ...) DW_PRINTF(1, 2);
DW_ALLOCATES char *dw_vformat(const char *format, va_list args) DW_PRINTF(1, 0);
DW_ALLOCATES char *dw_replace(const char *text, const char *old, const char *new);
/* What follows the last dot, borrowed from the name. NULL stays NULL. */
const char *dw_unqualified(const char *name);
/* Lowers the ASCII letters, as warehouses do. Returns its argument. */
char *dw_lower(char *text);

/* In these four, NULL matches nothing. */
bool dw_equal(const char *a, const char *b);
bool dw_equal_fold(const char *a, const char *b);
bool dw_starts_with(const char *text, const char *prefix);
bool dw_ends_with(const char *text, const char *suffix);

/* Whether `word` stands in the text, in any case, and not as a part of a longer name. */
bool dw_has_word(const char *text, const char *word);

/* The length of the UTF-8 byte order mark that `text` starts with, or 0. */
size_t dw_bom_length(const char *text);

/* A number as people read it: 1,234,567 or 0.125. Returned by value, so `dw_figure(n).text` needs no freeing. */
typedef struct {
    char text[40];
} dw_short_text;
dw_short_text dw_figure(double number);

/* Finds the names closest to a mistyped one: offer every known name, then ask for the advice. */
typedef struct dw_nearest {
    const char *wanted;
    const char *names[3]; /* borrowed, best first */
    size_t distances[3];
} dw_nearest;

void dw_nearest_offer(dw_nearest *nearest, const char *name);
/* Appends "did you mean a or b?" to the error, or `otherwise` if no name came close. Returns NULL. */
void *dw_nearest_advise(const dw_nearest *nearest, const char *otherwise, dw_error *err);
