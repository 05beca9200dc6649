/* A table of change events, as Debezium's sinks land them. A log is {asset, op, key: [column], order?}. */
#pragma once

#include "agents/dw-incidents/inquiry.h"

/* The column that holds c, u, d and r; NULL if the table has none. */
const json_t *change_log_op(const json_t *source, const json_t *table, inquiry *q);
/* Keys that the source may have, likeliest first: [{key, declared}]. `hint` is a key seen downstream, or NULL. */
json_t *change_log_key_candidates(inquiry *q, const json_t *source, const json_t *table, const json_t *hint,
                                  dw_error *err);
/* A column that grows with each event; NULL if none is known. */
const char *change_log_order(const json_t *source, const json_t *table);

/* What a model calls the log's columns: a log with those that it copies. A key counts only if it is whole. */
json_t *change_log_through(inquiry *q, const json_t *log, const json_t *model);
/* Whether the model's filters on the op column let updates through, as far as they can be read. */
bool change_log_keeps_updates(const json_t *log, const json_t *model);
