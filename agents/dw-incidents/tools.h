#pragma once

#include "libdw/tool/tool.h"

dw_handler monitor_metrics, diagnose_incident, remediate;
/* The conductor's, for its passes. */
dw_handler investigate, verify_incident;
