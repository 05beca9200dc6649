/* Rows that a table holds more than once, for load_replayed and join_fanout. */
#pragma once

#include "agents/dw-incidents/causes/causes.h"

/* The names of the columns that two deliveries of one row share. */
json_t *payload_of(inquiry *q, const json_t *asset, const json_t *table);
/* A recipe that keeps the first row for each value of `key`. */
json_t *first_copy_recipe(inquiry *q, const json_t *table, const json_t *key, const char *why);
