/* Whether a symptom only mirrors the volume that landed. If so, no join and no value is to blame for it. */
#include <math.h>

#include "agents/dw-incidents/trail/labels.h"
#include "agents/dw-incidents/trail/trail.h"

#define AS_GOOD_AS_NONE 0.05

bool ratios_agree(double one, double other)
{
    if (isnan(one) || isnan(other))
        return false;
    double a = log(fmax(one, AS_GOOD_AS_NONE)), b = log(fmax(other, AS_GOOD_AS_NONE));
    return fabs(a - b) <= 0.5 * fmax(fabs(a), fabs(b));
}

static bool ratio_in(trail *t, const json_t *source, double *ratio, dw_error *err)
{
    const profile *p = trail_profile(t, source, err);
    if (!p)
        return false;
    window when = trail_window(t);
    *ratio = profile_sum(p, p->rows, when) / profile_usual(p, p->rows, when);
    const char *segment = trail_segment_column(t, dw_json_str(source, "id"));
    const json_t *column = segment ? dw_table_column(p->table, segment, &(dw_error){ 0 }) : NULL;
    if (!column || ratios_agree(*ratio, symptom_ratio(t->symptom)))
        return true;
    labels l;
    if (!labels_of(p, column, when, &l, err))
        return false;
    const label *own = label_named(&l, dw_json_str(dw_json_get(t->symptom, "segment"), "value"));
    /* A value that went to another, or to null, has changed and not stopped. */
    if (own && !(own->rows < own->usual && label_successor(&l, own)))
        *ratio = own->rows / own->usual;
    return true;
}

const json_t *trail_mirror(trail *t, dw_error *err)
{
    dw_json_each(source, symptom_measure(t->symptom) == OF_AMOUNT ? t->assets : NULL) {
        double ratio = NAN;
        if (!is_landed(source) || !trail_is_driven_by(t, source))
            continue;
        if (!ratio_in(t, source, &ratio, err) && dw_is_transient(err))
            return NULL;
        if (ratios_agree(ratio, symptom_ratio(t->symptom)))
            return source;
    }
    return json_null();
}
