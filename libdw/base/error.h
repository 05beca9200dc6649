/* Failure returns false or NULL and fills `err`, the last parameter. The origin sets the code and says what to do
 * next; callers add context; only the boundary logs. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#define DW_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef enum {
    DW_OK,
    DW_E_USAGE,       /* a command line that makes no sense */
    DW_E_CONFIG,      /* a config that cannot be used */
    DW_E_INVALID,     /* a bad argument or document */
    DW_E_NOT_FOUND,   /* an unknown name */
    DW_E_REFUSED,     /* no authority, or the wrong state for it */
    DW_E_AUTH,        /* an outside service rejected our credentials */
    DW_E_LIMIT,       /* past a stated limit */
    DW_E_UNSUPPORTED, /* valid, but beyond what we can do */
    DW_E_QUERY,       /* the warehouse rejected a query */
    DW_E_UNAVAILABLE, /* down, or out of reach; worth another try */
    DW_E_TIMEOUT,
    DW_E_CANCELLED,
    DW_E_STORAGE, /* our own files */
    DW_E_INTERNAL,
} dw_code;

typedef enum { DW_EXIT_OK, DW_EXIT_FAILED, DW_EXIT_USAGE, DW_EXIT_UNCHECKED } dw_exit;

typedef struct dw_error {
    dw_code code;
    char message[1024];
} dw_error;

void dw_error_set(dw_error *err, dw_code code, const char *format, ...) DW_PRINTF(3, 4);
void dw_error_prefix(dw_error *err, const char *format, ...) DW_PRINTF(2, 3);
void dw_error_suffix(dw_error *err, const char *format, ...) DW_PRINTF(2, 3);

static inline void *dw_nothing(void)
{
    return NULL;
}

/* Both are NULL, and so also false, to be returned from either kind of function. */
#define dw_fail(err, code, ...) (dw_error_set(err, code, __VA_ARGS__), dw_nothing())
#define dw_wrap(err, ...) (dw_error_prefix(err, __VA_ARGS__), dw_nothing())

dw_exit dw_error_exit(const dw_error *err);
/* Whether another try could go better. Any other failure is a fact about the request or the estate. */
bool dw_is_transient(const dw_error *err);

/* {"code": "not_found", "message": "..."} */
json_t *dw_error_to_json(const dw_error *err);
/* {"error": that}: how every face of the product answers a failure. */
json_t *dw_error_reply(const dw_error *err);
void *dw_error_from_json(const json_t *json, dw_error *err);
