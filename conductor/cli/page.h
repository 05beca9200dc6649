/* Text for a terminal. Control characters are replaced, so a name or a note cannot drive it. */
#pragma once

#include "libdw/base/clock.h"

void page_line(const char *format, ...) DW_PRINTF(1, 2);
void page_heading(const char *title);
/* Wraps its text, and hangs later lines under the end of `lead`. */
void page_paragraph(const char *lead, const char *format, ...) DW_PRINTF(2, 3);
/* Line for line, indented: a diff, or SQL. */
void page_verbatim(int indent, const char *text);

/* A member as text, "" if it is missing. */
const char *text_of(const json_t *object, const char *key);
/* A member that holds epoch milliseconds: "2026-04-06 10:00 UTC". */
dw_short_text time_of(const json_t *object, const char *key);
