#pragma once

#include "agents/dw-incidents/causes/causes.h"

/* A finding of job_not_run in the suspect. `how` is a sentence that says what it lacks. */
json_t *stale_model_finding(const suspect *s, window when, const char *how);
