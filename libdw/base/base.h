/* What nearly every file needs: errors, memory, text and JSON. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libdw/base/error.h"
#include "libdw/base/json.h"
#include "libdw/base/memory.h"
#include "libdw/base/text.h"

#define DW_VERSION "0.1.0"

#define DW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define DW_UNUSED __attribute__((unused))
#define DW_MIB ((size_t)1 << 20)
