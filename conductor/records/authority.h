/* Who may decide what. People, owners and levels are pinned in the ledger, since a coding agent can edit a file:
 * an edit that tightens them takes effect, and any other waits for an owner to accept it. */
#pragma once

#include "conductor/records/ledger.h"
#include "libdw/config/config.h"

typedef enum { LEVEL_MANUAL, LEVEL_OBSERVE, LEVEL_PROPOSE } level;

typedef struct authority {
    dw_store *ledger;
    json_t *pinned; /* in force: {people, domains, default_domain, job_domains} */
    json_t *wanted; /* the same, as the config has it */
} authority;

/* Takes in a config, at start and whenever its file has changed. */
bool authority_reconcile(authority *a, const dw_config *config, dw_error *err);
/* The sections in which the config asks for more than is in force. */
json_t *authority_awaiting(const authority *a);
void authority_cleanup(authority *a);

/* Domains go by name, and the names are borrowed. NULL is the domain of a config that has none: L1, with no owner. */
const char *authority_domain_matching(const authority *a, const char *asset); /* NULL if no pattern does */
const char *authority_domain_of_asset(const authority *a, const char *asset);
const char *authority_domain_of_job(const authority *a, const json_t *job, const char *otherwise);
const char *authority_strictest_domain(const authority *a);
const json_t *authority_domain(const authority *a, const char *domain);
level authority_level(const authority *a, const char *domain);
level authority_highest_level(const authority *a);

/* A person's request carries `as` and `token`. These return the person's name, once the token proves it. */
const char *authority_identify(const authority *a, const json_t *request, dw_error *err);
const char *authority_identify_decider(const authority *a, const json_t *request, const char *domain, dw_error *err);

json_t *authority_accept(authority *a, const json_t *request, dw_error *err);

/* The stop. It holds all dispatch, and outlasts a restart. */
json_t *authority_halt(authority *a, const json_t *request, dw_error *err);
json_t *authority_resume(authority *a, const json_t *request, dw_error *err);
bool authority_is_halted(const authority *a); /* also when the ledger cannot say */
/* Whether an approved act of that domain may start now. If not, it is DW_E_UNAVAILABLE: it may be free later. */
bool authority_may_dispatch(const authority *a, const char *domain, dw_error *err);
