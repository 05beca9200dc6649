/* A receipt: everything about a resolved incident, in one entry of the ledger. */
#include "conductor/records/incidents.h"

static json_t *about(const json_t *proposal)
{
    json_t *entry = json_pack("{s:s}", "proposal", dw_json_str(proposal, "id"));
    dw_json_copy_keys(entry, proposal, DW_LIST("kind", "title"));
    return entry;
}

static void add_approved(json_t *receipt, const json_t *proposal)
{
    json_t *approval = about(proposal), *undo = about(proposal);
    json_object_update(approval, dw_json_get(proposal, "approval"));
    dw_json_copy_keys(approval, proposal, DW_LIST("state", "diff", "rehearsal"));
    json_array_append_new(dw_json_get(receipt, "approvals"), approval);
    dw_json_copy_keys(undo, proposal, DW_LIST("undo"));
    json_array_append_new(dw_json_get(receipt, "undo"), undo);

    bool took_place = dw_json_get(proposal, "dispatchedAt") || dw_json_is(proposal, "state", "done");
    if (dw_json_is(proposal, "kind", "run_plan") && took_place) {
        json_t *run = about(proposal);
        json_object_update(run, dw_json_get(proposal, "run"));
        dw_json_copy_keys(run, proposal, DW_LIST("state", "models", "dispatchedAt"));
        dw_json_set_str(run, "by", dw_json_get(proposal, "call") ? "conductor" : dw_json_str(proposal, "decidedBy"));
        json_array_append_new(dw_json_get(receipt, "runs"), run);
    }
    if (dw_json_is(proposal, "kind", "hold"))
        json_array_append(dw_json_get(receipt, "next"), dw_json_get(proposal, "undo"));
}

bool receipt_write(authority *a, const json_t *incident, const json_t *proposals, const json_t *verification,
                   dw_error *err)
{
    const char *id = dw_json_str(incident, "id");
    json_auto_t *receipt =
        json_pack("{s:s, s:s, s:[], s:[], s:[], s:[]}", "id", id, "incident", id, "approvals", "runs", "undo", "next");
    dw_json_copy_keys(receipt, incident,
                      DW_LIST("title", "severity", "domain", "openedAt", "resolvedAt", "brief", "cause", "blastRadius",
                              "symptoms", "escalation"));
    dw_json_copy_keys(receipt, verification, DW_LIST("checks", "tolerated", "unverified"));
    dw_json_each(proposal, proposals)
        if (dw_json_get(proposal, "approval") && !dw_json_is(proposal, "state", "rejected"))
            add_approved(receipt, proposal);
    return ledger_put(a->ledger, "receipt", receipt, "written", NULL, err);
}

json_t *receipt_show(authority *a, const json_t *request, dw_error *err)
{
    const char *id = dw_json_str(request, "id");
    json_auto_t *incident = ledger_get(a->ledger, "incident", id, err);
    if (incident && !dw_json_is(incident, "state", "resolved"))
        return dw_fail(err, DW_E_REFUSED,
                       "%s is %s, and only a verified fix has a receipt; see `conductor incidents %s`", id,
                       dw_json_str(incident, "state"), id);
    return incident ? ledger_get(a->ledger, "receipt", id, err) : NULL;
}
