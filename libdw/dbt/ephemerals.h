/* The CTEs that dbt makes of ephemeral models, and puts first in the SQL of a model that reads them. */
#pragma once

#include "libdw/base/base.h"

#define DW_EPHEMERAL_PREFIX "__dbt__cte__"

bool dw_ephemerals_present(const char *sql);
/* The SQL as it was before dbt put them in. They are added to `ctes`, with commas between them. */
DW_ALLOCATES char *dw_ephemerals_take(const char *sql, dw_buf *ctes);
DW_ALLOCATES char *dw_ephemerals_put(const char *sql, const char *ctes);
