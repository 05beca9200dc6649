#pragma once

#include "libdw/base/base.h"

/* The operands are the paths of manifest.json and, if there is one, catalog.json. */
bool export_lineage(char **operands, dw_error *err);
