/* Hard limits on a dataset's metrics. A rule is {metric, operator, threshold, severity, description?}, and says what
 * must hold. */
#pragma once

#include "agents/dw-quality/history.h"

/* An asset's rules. */
json_t *limits_of(history *h, const char *asset, dw_error *err);
bool limits_replace(history *h, const char *asset, const json_t *rules, dw_error *err);

/* Those of its rules that cover one metric. */
json_t *limits_on(history *h, const char *asset, const char *metric, dw_error *err);

/* A rule on `null_rate` covers the null rate of every column. */
bool limit_covers(const json_t *rule, const char *metric);
/* The values that keep to a rule. Its threshold is what is expected. */
band limit_band(const json_t *rule);
/* The gravest of `rules` that this value of a metric breaks; NULL if it keeps to all. With no `metric`, all apply. */
const json_t *limit_broken(const json_t *rules, const char *metric, double value);
/* "it must be below" */
const char *limit_wording(const json_t *rule);
