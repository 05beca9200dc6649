#include "conductor/records/lifecycle.h"

#include "libdw/base/clock.h"
#include "libdw/base/log.h"

bool lifecycle_step(dw_store *ledger, const lifecycle *cycle, json_t *record, const char *event, const char *by,
                    dw_error *err)
{
    const char *id = dw_json_str(record, "id"), *state = dw_json_str_or(record, "state", "");
    const transition *t = cycle->transitions;
    while (t->event && !(dw_equal(t->from, state) && dw_equal(t->event, event)))
        t++;
    if (!t->event)
        return dw_fail(err, DW_E_REFUSED, "%s is %s, so it cannot be %s; see `conductor %ss %s`", id, state, event,
                       cycle->kind, id);
    dw_json_set_str(record, "state", t->to);
    dw_json_set_int(record, "updatedAt", dw_now());
    if (!ledger_put(ledger, cycle->kind, record, event, by, err))
        return false;
    dw_log("%s %s%s%s", id, event, by ? " by " : "", by ? by : "");
    return true;
}
