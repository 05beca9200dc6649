/* Pushed series stay in memory between batches, with what the detector has worked out, so that a point costs the same
 * however long its series. Only for whoever has the history open. */
#pragma once

#include "agents/dw-quality/history.h"

typedef struct cached {
    series series;
    int64_t from, to; /* a point in this stretch has its history in `series` */
    size_t most_points;
} cached;

/* It lasts until the next call of any function here but cache_reach(). */
cached *cache_find(history *h, const char *source, const char *metric, const nature *kind, dw_error *err);
/* Makes sure that the series holds what a point at that time is judged by. */
bool cache_reach(history *h, cached *c, int64_t at, dw_error *err);

/* For when the stored points are no longer as they are here. */
void cache_drop(int64_t series_id);
void cache_drop_all(void);
