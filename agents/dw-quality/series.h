/* The tools that work on the metric history alone, and never reach a warehouse. */
#pragma once

#include "agents/dw-quality/history.h"

/* sla.c */
extern const dw_arg set_sla_args[];
dw_handler set_sla;

/* anomalies.c */
extern const dw_arg get_anomalies_args[];
dw_handler get_anomalies;

/* The name that a dataset's series go by: its asset's id, or else the name itself, as for a source of pushed points.
 * It lasts as long as the call. */
const char *dataset_named(dw_call *call, const char *name, dw_error *err);

/* symptoms.c. The symptoms since a time, reported or not, newest first. `asset` may be NULL for all. Unless `merged`,
 * each anomalous point is a symptom of its own. */
json_t *symptoms_since(history *h, const char *asset, int64_t since, bool merged, dw_error *err);
