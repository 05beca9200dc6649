/* Each monitored table's last reading, in readings.db, and the least that must be scanned to bring it up to date.
 *
 * A kept reading also has `scanned`: "all", "recent" or "nothing", for what this pass read. A table without a time
 * column cannot be read again as it was, so its buckets are kept from pass to pass: each holds the whole table after
 * the last build in that bucket, with `takenAt` and the number of `builds`. */
#pragma once

#include "agents/dw-quality/measure.h"

typedef struct watched {
    dw_call *call;
    dw_warehouse *warehouse;
    const json_t *asset, *monitor;
    int64_t at;
    int64_t built; /* as last_build_of() gives it */
} watched;

/* Brings the table's reading up to `at`, and keeps it. Two lanes that want the same table take turns, so the second
 * finds the work done. */
json_t *read_table(const watched *w, dw_error *err);
/* Scans from a time on, whatever is kept, and keeps nothing. */
json_t *read_afresh(const watched *w, int64_t from, dw_error *err);
/* {} if there is none yet. */
json_t *kept_reading(const watched *w, dw_error *err);

/* monitor.c. Names the table in what was `found`, which it takes over. Without that, the outcome is the failure. */
json_t *outcome_of(const watched *w, json_t *found, const dw_error *failure);

/* kept.c. A table's readings and the outcomes of its checks. */
json_t *reading_load(const dw_config *config, const char *asset, const char *definition, dw_error *err);
bool reading_save(const dw_config *config, const char *asset, const char *definition, const json_t *reading,
                  dw_error *err);
/* The last outcome of each day is kept, for OUTCOME_DAYS. */
enum { OUTCOME_DAYS = 30 };
bool outcome_save(const dw_config *config, const json_t *monitor, const json_t *outcome, dw_error *err);
/* Newest first. */
json_t *outcomes_of(const dw_config *config, const char *asset, const json_t *monitor, dw_error *err);
