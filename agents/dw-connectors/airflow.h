/* Airflow 2's REST API. */
#pragma once

#include "libdw/tool/tool.h"

dw_handler airflow_describe_dag;
dw_handler airflow_propose_run;
/* Makes sure that the granted run exists, once, and reports how it stands. */
dw_handler airflow_ensure_run;
