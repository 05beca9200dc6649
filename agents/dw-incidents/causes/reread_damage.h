/* Which models take a re-read row for a new one. */
#pragma once

#include "agents/dw-incidents/causes/causes.h"

/* Follows a change log to its readers. `counts` has the log's `rereads` and `updates`. Returns
 *   damaged       [{asset, key?, keyCount?, input: log}]
 *   logs          the ids of the tables that are meant to hold every event, this log's included
 *   withstanding  the names of the readers that were shown to be unharmed
 *   untraced      a sentence for each reader that could not be judged
 *   evidence */
json_t *reread_trace_damage(inquiry *q, const json_t *log, const json_t *counts, dw_error *err);
/* Whether one of `damaged` is right now; adds its checks. */
bool reread_verify_model(inquiry *q, const json_t *damaged, json_t *checks, dw_error *err);

/* reread_repair.c */
bool reread_repair(inquiry *q, const json_t *damaged, repair *r, dw_error *err);
