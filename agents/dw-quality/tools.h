#pragma once

#include "agents/dw-quality/history.h"

dw_handler run_quality_check; /* check.c */
dw_handler check_monitor;     /* monitor.c */
dw_handler judge_points;      /* pushed.c */
dw_handler recheck_symptoms;  /* recheck.c */

/* monitor.c */
const nature *nature_of(const json_t *monitor, const char *metric);
/* As of `at`: the first bucket that is watched, and the time before which no more rows are due. */
int64_t window_start(const json_t *monitor, int64_t at);
int64_t final_before(const json_t *monitor, int64_t at);

/* symptoms.c. A symptom is a series' anomalies of one kind, taken together:
 * {series, asset, metric, kind, from, to, buckets, value, expected, monitor?, summary} */
dw_handler list_symptoms, acknowledge_symptoms, relearn_history;
/* Those of one asset that still stand, reported or not. */
json_t *symptoms_of(history *h, const char *asset, dw_error *err);
