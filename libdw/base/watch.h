/* What slow work keeps an eye on: its deadline, a cancellation, and someone who wants to hear of its progress. */
#pragma once

#include <stdatomic.h>

#include "libdw/base/clock.h"

/* Who keeps the account of a connection's daily budget. Both take the watch's `ctx`, and the threads of a call may
 * use them at once. */
typedef struct dw_meter {
    bool (*ask)(void *ctx, const char *connection, int64_t *left, dw_error *err);
    void (*charge)(void *ctx, const char *connection, int64_t duration);
} dw_meter;

/* Every member is optional, and so is the watch itself. */
typedef struct dw_watch {
    int64_t deadline; /* monotonic */
    const atomic_bool *cancelled;
    void (*on_progress)(void *ctx, const char *message);
    void *ctx;
    const dw_meter *meter;
} dw_watch;

/* Fails with DW_E_CANCELLED or DW_E_TIMEOUT once the work should stop. */
bool dw_watch_check(const dw_watch *watch, dw_error *err);
/* The same watch, with at most `duration` left. */
dw_watch dw_watch_within(const dw_watch *watch, int64_t duration);
void dw_watch_progress(const dw_watch *watch, const char *format, ...) DW_PRINTF(2, 3);
