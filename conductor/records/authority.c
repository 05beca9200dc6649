#include "conductor/records/authority.h"

#include <fnmatch.h>

#include "libdw/base/digest.h"

const json_t *authority_domain(const authority *a, const char *domain)
{
    return json_object_get(dw_json_get(a->pinned, "domains"), domain);
}

level authority_level(const authority *a, const char *domain)
{
    return (level)(dw_json_str_or(authority_domain(a, domain), "level", "L1")[1] - '0');
}

const char *authority_strictest_domain(const authority *a)
{
    const char *strictest = dw_json_str(a->pinned, "default_domain"), *name = NULL;
    json_t *domain = NULL;
    json_object_foreach(dw_json_get(a->pinned, "domains"), name, domain)
        if (!strictest || authority_level(a, name) < authority_level(a, strictest))
            strictest = name;
    return strictest;
}

level authority_highest_level(const authority *a)
{
    level highest = authority_level(a, authority_strictest_domain(a));
    const char *name = NULL;
    json_t *domain = NULL;
    json_object_foreach(dw_json_get(a->pinned, "domains"), name, domain)
        highest = DW_MAX(highest, authority_level(a, name));
    return highest;
}

/* A pattern is a glob for an asset's id, or for any dotted tail of it, such as its name. */
static bool matches(const char *pattern, const char *asset)
{
    for (const char *tail = asset; tail; tail = strchr(tail, '.') ? strchr(tail, '.') + 1 : NULL)
        if (fnmatch(pattern, tail, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* The longest pattern wins, so that "*" can stand beside narrower ones; of equals, the stricter domain's. */
const char *authority_domain_matching(const authority *a, const char *asset)
{
    const char *best = NULL, *name = NULL;
    size_t best_length = 0;
    json_t *domain = NULL;
    json_object_foreach(dw_json_get(a->pinned, "domains"), name, domain) {
        dw_json_each(pattern, dw_json_get(domain, "assets")) {
            size_t length = json_string_length(pattern);
            bool stricter = authority_level(a, name) < authority_level(a, best);
            if ((length > best_length || (length == best_length && stricter)) &&
                matches(json_string_value(pattern), asset)) {
                best = name;
                best_length = length;
            }
        }
    }
    return best;
}

const char *authority_domain_of_asset(const authority *a, const char *asset)
{
    const char *domain = authority_domain_matching(a, asset);
    return domain ? domain : dw_json_str_or(a->pinned, "default_domain", authority_strictest_domain(a));
}

const char *authority_domain_of_job(const authority *a, const json_t *job, const char *otherwise)
{
    const json_t *jobs = json_object_get(dw_json_get(a->pinned, "job_domains"), dw_json_str(job, "connection"));
    return dw_json_str_or(jobs, dw_json_str(job, "id"), otherwise);
}

const char *authority_identify(const authority *a, const json_t *request, dw_error *err)
{
    const char *name = dw_json_str_or(request, "as", ""), *token = dw_json_str_or(request, "token", "");
    const json_t *person = json_object_get(dw_json_get(a->pinned, "people"), name);
    if (!person && json_object_get(dw_json_get(a->wanted, "people"), name))
        return dw_fail(err, DW_E_REFUSED, "%s is new in the config; an owner must run `conductor config accept`", name);
    if (!person)
        return dw_fail(err, DW_E_REFUSED, "\"%.100s\" is not among the config's `people`; check --as", name);
    if (!*token)
        return dw_fail(err, DW_E_REFUSED, "%s's token is needed; type it at the prompt, or set DW_TOKEN", name);
    if (!dw_secrets_equal(dw_sha256(token).text, dw_json_str(person, "token_sha256")))
        return dw_fail(err, DW_E_REFUSED, "that is not %s's token; check --as and DW_TOKEN", name);
    return name;
}

const char *authority_identify_decider(const authority *a, const json_t *request, const char *domain, dw_error *err)
{
    const char *name = authority_identify(a, request, err);
    const json_t *rules = authority_domain(a, domain);
    if (!name || dw_json_is(rules, "owner", name) || dw_json_has(dw_json_get(rules, "approvers"), name))
        return name;
    if (!dw_json_str(rules, "owner"))
        return dw_fail(err, DW_E_REFUSED, "nobody owns this; give its domain an `owner` in the config");
    return dw_fail(err, DW_E_REFUSED, "%s neither owns the domain %s nor is one of its approvers; ask %s", name, domain,
                   dw_json_str(rules, "owner"));
}

static json_t *set_stop(authority *a, bool halted, const char *by, dw_error *err)
{
    json_auto_t *stop = json_pack("{s:s, s:b}", "id", "stop", "halted", halted);
    if (!ledger_put(a->ledger, "setting", stop, halted ? "halted" : "resumed", by, err))
        return NULL;
    return json_pack("{s:b}", "halted", halted);
}

json_t *authority_halt(authority *a, DW_UNUSED const json_t *request, dw_error *err)
{
    return set_stop(a, true, NULL, err);
}

json_t *authority_resume(authority *a, const json_t *request, dw_error *err)
{
    const char *by = authority_identify(a, request, err);
    return by ? set_stop(a, false, by, err) : NULL;
}

bool authority_is_halted(const authority *a)
{
    json_auto_t *stop = ledger_get_or_blank(a->ledger, "setting", "stop", &(dw_error){ 0 });
    return !stop || dw_json_bool(stop, "halted");
}

bool authority_may_dispatch(const authority *a, const char *domain, dw_error *err)
{
    if (authority_is_halted(a))
        return dw_fail(err, DW_E_UNAVAILABLE, "dispatch is halted");
    return authority_level(a, domain) >= LEVEL_PROPOSE || dw_fail(err, DW_E_UNAVAILABLE, "its domain is now below L2");
}
