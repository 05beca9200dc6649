/* Opens the context graph for a call, reading dbt's artifacts again if they have changed. */
#pragma once

#include "agents/dw-context-catalog/graph/graph.h"
#include "libdw/tool/tool.h"

/* Both heed the argument `manifest`, a path to look at instead of the configured one. The second finds `assetId`. */
bool catalog_open(graph *g, dw_call *call, const json_t *args, dw_error *err);
asset *catalog_open_at(graph *g, dw_call *call, const json_t *args, dw_error *err);

/* The same in two steps, between which nodes may be added or replaced. */
bool catalog_begin(graph *g, dw_call *call, const char *manifest, dw_error *err);
bool catalog_finish(graph *g, dw_error *err);
