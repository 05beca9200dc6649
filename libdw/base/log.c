#include "libdw/base/log.h"

#include <ctype.h>
#include <errno.h>

#include "libdw/base/clock.h"

char *dw_printable(char *text, const char *keep)
{
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c) && !strchr(keep, *c))
            *c = '?';
    return text;
}

void dw_log(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *message = dw_vformat(format, args);
    va_end(args);
    fprintf(stderr, "%s %s: %s\n", dw_time_text(dw_now()).text, program_invocation_short_name,
            dw_printable(message, ""));
}

dw_exit dw_complain(const dw_error *err)
{
    dw_error shown = *err;
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, dw_printable(shown.message, ""));
    return dw_error_exit(err);
}
