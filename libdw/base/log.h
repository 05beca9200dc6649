/* Lines for people, on standard error. Control characters in them are replaced, so text cannot forge a line. */
#pragma once

#include "libdw/base/base.h"

/* For a server: "TIME PROGRAM: message". */
void dw_log(const char *format, ...) DW_PRINTF(1, 2);
/* For a command: prints "PROGRAM: message" and returns the exit status that the error calls for. */
dw_exit dw_complain(const dw_error *err);
/* Replaces control characters with '?', but for those in `keep`. Returns its argument. */
char *dw_printable(char *text, const char *keep);
