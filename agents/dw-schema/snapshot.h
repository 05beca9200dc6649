#pragma once

#include "libdw/tool/tool.h"

dw_handler get_schema_snapshot;
