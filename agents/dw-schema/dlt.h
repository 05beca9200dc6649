/* What dlt says of a dataset in its own tables, _dlt_version and _dlt_loads.
 *
 * A layout is {dlt schema: {newest: hash, count, versions: {n: version}, tables: {table: entry}}}, with names in lower
 * case. A table's entry is {since, parent?, columns: {column: {since, variant?}}}, where `since` is the n of the
 * version that brought it, counted in the order in which they were read. */
#pragma once

#include "libdw/warehouse/warehouse.h"

/* Of each dlt schema, the newest versions that are read. */
enum { DLT_MOST_VERSIONS = 20 };
#define DLT_MAX_SCHEMA_BYTES (16 * DW_MIB)

/* Folds the versions that are new into the layout. For a schema that is no dlt dataset it does nothing. */
bool dlt_update(dw_warehouse *warehouse, const char *dataset, json_t *layout, dw_error *err);

typedef struct dlt_table {
    const char *schema_name;
    const json_t *schema, *table; /* NULL if dlt did not make it */
} dlt_table;

dlt_table dlt_find_table(const json_t *layout, const char *name);
const json_t *dlt_find_column(dlt_table t, const char *name);
/* {parent: [child]} */
json_t *dlt_children(const json_t *layout);
/* A member of any of these objects, by a name as the warehouse spells it. Borrowed. */
json_t *dlt_entry(const json_t *by_name, const char *name);
/* The version that brought a table or a column: {schemaName, version, versionHash, versionAt}. */
json_t *dlt_version_of(dlt_table t, const json_t *entry);
/* The first load that completed under a version: {loadId, loadedAt, load: "complete"}, or else only `load`, which then
 * says why there is none. */
json_t *dlt_load_of(dw_warehouse *warehouse, const char *dataset, const char *hash, dw_error *err);
