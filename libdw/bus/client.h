/* How the command line and the MCP servers reach the conductor, starting one where none runs. */
#pragma once

#include "libdw/base/watch.h"
#include "libdw/config/config.h"

/* A conductor that is started here writes its error to this descriptor as JSON, or closes it once it serves. */
enum { DW_READY_FD = 3 };

json_t *dw_client_ask(const dw_config *config, const char *op, const json_t *args, const dw_watch *watch,
                      dw_error *err);
