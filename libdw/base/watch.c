#include "libdw/base/watch.h"

bool dw_watch_check(const dw_watch *watch, dw_error *err)
{
    if (watch && watch->cancelled && atomic_load(watch->cancelled))
        return dw_fail(err, DW_E_CANCELLED, "cancelled");
    if (watch && watch->deadline && dw_monotonic() >= watch->deadline)
        return dw_fail(err, DW_E_TIMEOUT, "timed out");
    return true;
}

dw_watch dw_watch_within(const dw_watch *watch, int64_t duration)
{
    dw_watch tighter = watch ? *watch : (dw_watch){ 0 };
    int64_t deadline = dw_monotonic() + duration;
    if (!tighter.deadline || deadline < tighter.deadline)
        tighter.deadline = deadline;
    return tighter;
}

void dw_watch_progress(const dw_watch *watch, const char *format, ...)
{
    if (!watch || !watch->on_progress)
        return;
    va_list args;
    va_start(args, format);
    dw_autofree char *message = dw_vformat(format, args);
    va_end(args);
    watch->on_progress(watch->ctx, message);
}
