/* How an edit of people, owners or levels comes into force. */
#include "conductor/records/authority.h"

static const char *const sections[] = { "people", "domains", "default_domain", "job_domains" };

static json_t *wanted_people(const dw_config *config)
{
    json_t *people = json_object(), *person = NULL;
    const char *name = NULL;
    json_object_foreach(dw_config_get(config, "people"), name, person) {
        dw_autofree char *hash = dw_lower(dw_strdup(dw_json_str_or(person, "token_sha256", "")));
        json_object_set_new(people, name, json_pack("{s:s}", "token_sha256", hash));
    }
    return people;
}

/* {connection: {id: domain}}: by what the orchestrator calls a job, so that renaming it in the config moves nothing. */
static json_t *wanted_job_domains(const dw_config *config)
{
    json_t *domains = json_object(), *job = NULL;
    const char *name = NULL;
    json_object_foreach(dw_config_get(config, "jobs"), name, job) {
        if (!dw_json_str(job, "domain"))
            continue;
        json_auto_t *entry =
            json_pack("{s:{s:s}}", dw_json_str(job, "connection"), dw_json_str(job, "id"), dw_json_str(job, "domain"));
        json_object_update_recursive(domains, entry);
    }
    return domains;
}

static bool is_owner(const json_t *rules, const char *person)
{
    const char *name = NULL;
    json_t *domain = NULL;
    json_object_foreach(dw_json_get(rules, "domains"), name, domain)
        if (dw_json_is(domain, "owner", person))
            return true;
    return false;
}

static bool has_owner_with_token(const json_t *rules)
{
    const char *name = NULL;
    json_t *person = NULL;
    json_object_foreach(dw_json_get(rules, "people"), name, person)
        if (is_owner(rules, name) && !dw_json_is(person, "token_sha256", ""))
            return true;
    return false;
}

static void tighten_domain(json_t *domain, const json_t *wanted)
{
    if (strcmp(dw_json_str(wanted, "level"), dw_json_str_or(domain, "level", "L0")) < 0)
        dw_json_copy_keys(domain, wanted, DW_LIST("level"));
    if (dw_json_int(wanted, "approval_expires") < dw_json_int(domain, "approval_expires"))
        dw_json_copy_keys(domain, wanted, DW_LIST("approval_expires"));
    json_t *remaining = json_array();
    dw_json_each(approver, dw_json_get(wanted, "approvers"))
        if (dw_json_has(dw_json_get(domain, "approvers"), json_string_value(approver)))
            json_array_append(remaining, approver);
    json_object_set_new(domain, "approvers", remaining);
}

/* What is pinned, less whatever the config has taken away. An owner stays, for someone must accept the handover. */
static json_t *tighten(const json_t *pinned, const json_t *wanted)
{
    json_t *rules = json_deep_copy(pinned), *value = NULL;
    const char *name = NULL;
    void *next = NULL;
    json_object_foreach_safe(dw_json_get(rules, "people"), next, name, value)
        if (!json_object_get(dw_json_get(wanted, "people"), name) && !is_owner(rules, name))
            json_object_del(dw_json_get(rules, "people"), name);
    json_object_foreach(dw_json_get(wanted, "domains"), name, value)
        if (json_object_get(dw_json_get(rules, "domains"), name))
            tighten_domain(json_object_get(dw_json_get(rules, "domains"), name), value);
    return rules;
}

static bool pin(authority *a, json_t *rules, const char *event, const char *by, dw_error *err)
{
    if (!json_equal(rules, a->pinned) && !ledger_put(a->ledger, "setting", rules, event, by, err))
        return false;
    json_decref(a->pinned);
    a->pinned = json_incref(rules);
    return true;
}

bool authority_reconcile(authority *a, const dw_config *config, dw_error *err)
{
    if (!a->pinned && !(a->pinned = ledger_get_or_blank(a->ledger, "setting", "authority", err)))
        return false;
    json_decref(a->wanted);
    a->wanted = json_pack("{s:s, s:o, s:O, s:O?, s:o}", "id", "authority", "people", wanted_people(config), "domains",
                          dw_config_get(config, "domains"), "default_domain", dw_config_get(config, "default_domain"),
                          "job_domains", wanted_job_domains(config));
    /* Until there is an owner, there is nobody to ask. */
    if (!has_owner_with_token(a->pinned))
        return pin(a, a->wanted, "pinned", NULL, err);
    json_auto_t *tightened = tighten(a->pinned, a->wanted);
    return pin(a, tightened, "tightened", NULL, err);
}

json_t *authority_awaiting(const authority *a)
{
    json_t *changed = json_array();
    for (size_t i = 0; i < DW_COUNT(sections); i++)
        if (!json_equal(json_object_get(a->pinned, sections[i]), json_object_get(a->wanted, sections[i])))
            dw_json_add(changed, sections[i]);
    return changed;
}

json_t *authority_accept(authority *a, const json_t *request, dw_error *err)
{
    const char *by = authority_identify(a, request, err);
    if (!by)
        return NULL;
    if (!is_owner(a->pinned, by))
        return dw_fail(err, DW_E_REFUSED, "%s owns no domain at present; a present owner must accept the edit", by);
    json_auto_t *accepted = json_pack("{s:o, s:s}", "accepted", authority_awaiting(a), "by", by);
    return pin(a, a->wanted, "accepted", by, err) ? dw_take(accepted) : NULL;
}

void authority_cleanup(authority *a)
{
    json_decref(dw_take(a->pinned));
    json_decref(dw_take(a->wanted));
}
