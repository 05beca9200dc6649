/* The context graph: dbt's assets and the config's jobs. libdw/dbt/asset.h gives an asset's shape. */
#pragma once

#include "libdw/dbt/asset.h"
#include "libdw/tool/tool.h"
#include "libdw/warehouse/warehouse.h"

/* One call's view. Whatever these functions return is borrowed from it. */
typedef struct catalog {
    dw_call *call;
    json_t *graph;              /* {assets, dialect, warnings}; shared between calls, so never changed */
    json_t *assets;             /* by id, parents before their children */
    json_t *lineages, *columns; /* worked out so far, by id */
    dw_warehouse *warehouse;
    dw_error warehouse_error; /* why there is none, once that was tried */
} catalog;

/* catalog.c. Reloads the manifest if it has changed. */
bool catalog_open(catalog *c, dw_call *call, dw_error *err);
void catalog_cleanup(catalog *c);
dw_warehouse *catalog_warehouse(catalog *c, dw_error *err);

/* manifest.c. Returns {assets, dialect}. */
json_t *manifest_load(const char *path, dw_error *err);

/* names.c */
/* By id, dbt name or schema.table; failing those, a table that only the warehouse knows. */
json_t *catalog_find(catalog *c, const char *name, dw_error *err);
/* The same, or a dbt selector: names, globs, tag:x and source:x, with + before or after. Returns assets. */
json_t *catalog_select(catalog *c, const char *selector, dw_error *err);
/* {id: distance} for the assets that `edge` ("parents" or "children") reaches from `starts`, these included, in the
 * graph's order. */
json_t *catalog_walk(catalog *c, const json_t *starts, const char *edge);

/* lineage.c */
json_t *catalog_lineage(catalog *c, const json_t *asset);
/* Names; NULL if they cannot be known. */
json_t *catalog_columns(catalog *c, const json_t *asset);

/* describe.c */
/* {asset, name, type, depth, ...}: how an asset stands in a list. Owned. */
json_t *catalog_entry(const json_t *asset, const json_t *depth);
dw_handler select_assets, describe_asset, trace_lineage;
/* impact.c */
dw_handler blast_radius_analysis;
