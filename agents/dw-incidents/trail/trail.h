/* The way upstream from one symptom: the tables on it, which of their columns the symptom depends on, and by which
 * column their rows fall into its buckets. */
#pragma once

#include "agents/dw-incidents/trail/profile.h"

enum { MOST_TABLES_ON_A_TRAIL = 200 };

typedef struct trail {
    inquiry *q;
    json_t *symptom;
    window when;
    json_t *assets;    /* described in full, parents first, and so the symptom's own last */
    json_t *matters;   /* by id: the columns that the symptom depends on, or true for all */
    json_t *clocks;    /* by id: the column that the monitor's time column comes from */
    json_t *ruled_out; /* evidence */
    bool incomplete;   /* something on it could not be tested */
} trail;

/* The symptom of an asset that nobody knows has a trail with nothing on it. */
trail *trail_of(inquiry *q, json_t *symptom, dw_error *err);
const json_t *trail_asset(const trail *t, const char *id);
/* Whether the symptom depends on that column; with none, on the table at all. */
bool trail_depends_on(const trail *t, const char *id, const char *column);
/* Whether the symptom's rows are this table's rows, as opposed to rows that are only looked up. */
bool trail_is_driven_by(const trail *t, const json_t *asset);
/* The column of an asset on the trail that the symptom's segments go by; NULL if there is none. */
const char *trail_segment_column(const trail *t, const char *id);
/* Fails with DW_E_UNSUPPORTED for a table that has no time to go by. */
const profile *trail_profile(const trail *t, const json_t *asset, dw_error *err);
/* The symptom's window, or the last day where it has none. */
window trail_window(const trail *t);
void trail_rule_out(trail *t, const char *sql, json_t *result, const char *claim, ...) DW_PRINTF(4, 5);

/* Whether rows come into the project there. */
bool is_landed(const json_t *asset);

/* mirror.c: the landed table whose own volume moved as the symptom did; JSON's null if none did. */
const json_t *trail_mirror(trail *t, dw_error *err);
/* Whether two multiples of the usual say the same thing. */
bool ratios_agree(double one, double other);
