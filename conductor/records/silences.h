/* What people have asked not to be paged for. dw-incidents applies it, since only the catalog can read a selector. */
#pragma once

#include "conductor/records/authority.h"

/* The request has the selector as `id`, `as` and `token`, and to mute `for` and perhaps `reason`. A mute holds in the
 * domains that its person decides for, and ends by itself. */
json_t *mute_set(authority *a, const json_t *request, dw_error *err);
json_t *mute_lift(authority *a, const json_t *request, dw_error *err);
/* Those that have not ended. */
json_t *mutes_in_force(authority *a, dw_error *err);
/* {mutes, dismissed: [incident]} */
json_t *silences_show(authority *a, const json_t *request, dw_error *err);
