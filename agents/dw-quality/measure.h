/* One scan gives all of a monitor's metrics, for every bucket. */
#pragma once

#include "libdw/tool/tool.h"
#include "libdw/warehouse/warehouse.h"

#define ROW_COUNT "row_count"
#define DUPLICATE_KEYS "duplicate_keys"
#define NULL_RATE "null_rate_"

/* Past this many, a table's further columns have no null rate. */
enum { MOST_COLUMNS = 500 };

typedef struct scan {
    dw_warehouse *warehouse;
    const json_t *table, *monitor;
    const char *instead; /* a query to read in the table's place, or NULL */
    int64_t from, until; /* rows after `until` are ignored */
} scan;

/* Returns [{at, values: {metric: number}}] for the buckets that have rows, in order of time. Rows before `from` or
 * without a time, and so all rows of a table without a time column, make up one bucket at 0. */
json_t *measure(const scan *s, dw_arena *arena, dw_error *err);
/* The values of that bucket; NULL if it has no rows. */
const json_t *values_at(const json_t *buckets, int64_t at);

/* Finds an asset's table in the warehouse; it lasts as long as the call. */
json_t *table_of(dw_call *call, dw_warehouse *warehouse, const json_t *asset, dw_error *err);
