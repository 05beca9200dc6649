/* Argument tables, as JSON Schema and as a check. */
#pragma once

#include "libdw/tool/tool.h"

json_t *dw_args_schema(const dw_arg *args);
json_t *dw_args_check(const dw_arg *args, const json_t *given, dw_error *err);
