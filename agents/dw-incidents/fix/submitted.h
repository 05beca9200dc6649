/* Someone else's diff, as repairs that can be rehearsed. No Jinja is ever run, since it can write to the warehouse:
 * what the diff adds may be only ref(), source(), a plain config(), this and is_incremental(). */
#pragma once

#include "agents/dw-incidents/fix/repair.h"

/* Fails with DW_E_UNSUPPORTED for a sound diff that cannot be rehearsed, and otherwise for one that is not sound. */
repair *submitted_repairs(inquiry *q, const char *diff, dw_error *err);
