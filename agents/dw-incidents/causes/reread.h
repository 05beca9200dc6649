/* What the files of the cause snapshot_reread share. */
#pragma once

#include "agents/dw-incidents/causes/causes.h"

/* reread_source.c. Looks for snapshot reads in one source, under a key that behaves as one. Returns {log, counts, sql},
 * or JSON's null with the reason in `ruled_out`. The counts are rereads, first_reads, updates and most_copies. */
json_t *reread_find(inquiry *q, const json_t *source, json_t *ruled_out, dw_error *err);
/* {rereads}: the snapshot reads that a log holds in a symptom's buckets. */
json_t *reread_count_within(inquiry *q, const json_t *log, const json_t *symptom, dw_error *err);

/* reread_damage.c. Follows a change log to its readers, and returns
 *   damaged       [{asset, input: log, rowsAtLeast} or {asset, input: log, key, keyCount, repeatsAllowed, mayMerge}]
 *   logs          the tables that are meant to hold every event, this one included
 *   withstanding  the names of the readers that count no row twice
 *   untraced      a sentence for each reader that could not be judged
 *   evidence */
json_t *reread_trace_damage(inquiry *q, const json_t *log, const json_t *counts, dw_error *err);

/* reread_effect.c. What the re-read rows do to one reader, {asset, input, key?}: its SQL is run as it is written, and
 * with those rows taken out of its input. */
typedef struct repeats {
    const char *sql; /* of the probe that shows them best */
    json_t *result;
    bool of_next_build;  /* the stored table is still right */
    bool only_stored;    /* the model's SQL no longer gives them */
    int64_t unavoidable; /* those that it has without the re-read too */
    int64_t excess;
} repeats;

bool reread_count_repeats(inquiry *q, const json_t *reader, repeats *out, dw_error *err);
/* {figure, with, without, sql, extraRows}; `figure` is the first that differs, and null if none does. */
json_t *reread_compare_figures(inquiry *q, const json_t *reader, dw_error *err);
bool reread_verify_model(inquiry *q, const json_t *damaged, json_t *checks, dw_error *err);

/* reread_repair.c */
bool reread_repair(inquiry *q, const json_t *damaged, repair *r, dw_error *err);
