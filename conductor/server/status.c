#include <unistd.h>

#include "conductor/records/silences.h"
#include "conductor/server/conductor.h"

static json_t *agents_of(const conductor *c)
{
    json_t *agents = json_array();
    for (const agent *a = c->agents; a < c->agents + AGENT_COUNT; a++) {
        json_t *pid = a->process ? json_integer(a->process->pid) : json_incref(dw_json_get(a->hello, "pid"));
        json_array_append_new(agents, json_pack("{s:s, s:s, s:o?, s:i}", "name", a->name, "state", agent_state_name(a),
                                                "pid", pid, "restarts", a->restarts));
    }
    return agents;
}

static json_t *brief(const json_t *record, const char *const *keys)
{
    json_t *entry = json_object();
    dw_json_copy_keys(entry, record, keys);
    return entry;
}

/* A map of the config as a list, with only those keys: a connection's others may be secrets. */
static json_t *named_briefs(json_t *map, const char *const *keys)
{
    json_t *list = json_array(), *value = NULL;
    const char *name = NULL;
    json_object_foreach(map, name, value) {
        json_t *entry = brief(value, keys);
        dw_json_set_str(entry, "name", name);
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *connections_of(conductor *c, dw_error *err)
{
    json_auto_t *connections = named_briefs(dw_config_get(c->config, "connections"), DW_LIST("type", "daily_budget"));
    dw_json_each(connection, connections)
        if (json_object_del(connection, "daily_budget") == 0 &&
            json_object_set_new(connection, "budget", budget_of(c, dw_json_str(connection, "name"), err)) != 0)
            return NULL;
    return dw_take(connections);
}

static json_t *briefs(const json_t *records, const char *const *keys)
{
    json_t *list = json_array();
    dw_json_each(record, records)
        json_array_append_new(list, brief(record, keys));
    return list;
}

static json_t *warnings_of(const conductor *c)
{
    json_t *warnings = json_copy(c->config->warnings);
    json_auto_t *awaiting = authority_awaiting(&c->authority);
    dw_autofree char *sections = dw_json_join(awaiting, ", ");
    if (*sections)
        json_array_append_new(warnings, dw_json_format("the edit of %s is not in force; an owner must run "
                                                       "`conductor config accept --as NAME`",
                                                       sections));
    if (c->config_stamp != c->config->stamp)
        dw_json_add(warnings, "the config has changed since the start; restart the conductor to use it");
    if (authority_highest_level(&c->authority) > LEVEL_PROPOSE)
        dw_json_add(warnings, "L3 and L4 act as L2 in this version: every change waits for an approval");
    return warnings;
}

json_t *status_report(conductor *c, dw_error *err)
{
    dw_store *ledger = c->authority.ledger;
    json_auto_t *incidents = ledger_in_states(ledger, "incident", "open", "escalated", err);
    json_auto_t *waiting = incidents ? ledger_in_states(ledger, "proposal", "pending", "unconfirmed", err) : NULL;
    json_auto_t *mutes = waiting ? mutes_in_force(&c->authority, err) : NULL;
    json_t *connections = mutes ? connections_of(c, err) : NULL;
    if (!connections)
        return NULL;
    return DW_JSON({ "pid", json_integer(getpid()) }, { "version", dw_json_text(DW_VERSION) },
                   { "config", dw_json_text(c->config->path) },
                   { "halted", json_boolean(authority_is_halted(&c->authority)) },
                   { "schedule", json_boolean(!c->on_demand) },
                   { "monitors", json_integer((json_int_t)json_array_size(dw_config_get(c->config, "monitors"))) },
                   { "agents", agents_of(c) }, { "connections", connections },
                   { "domains", named_briefs(dw_json_get(c->authority.pinned, "domains"), DW_LIST("level", "owner")) },
                   { "incidents", briefs(incidents, DW_LIST("id", "state", "severity", "title", "openedAt")) },
                   { "waiting", briefs(waiting, DW_LIST("id", "kind", "state", "title", "domain", "expiresAt")) },
                   { "mutes", briefs(mutes, DW_LIST("selector", "state", "by", "until", "reason")) },
                   { "warnings", warnings_of(c) });
}

json_t *asset_summary(authority *a, const json_t *args, dw_error *err)
{
    const char *asset = dw_json_str_or(args, "asset", ""), *name = authority_domain_of_asset(a, asset);
    json_auto_t *recent = ledger_recent(a->ledger, "incident", err);
    if (!recent)
        return NULL;
    json_t *incidents = json_array(), *domain = brief(authority_domain(a, name), DW_LIST("level", "owner"));
    dw_json_set_str(domain, "name", name);
    dw_json_each(incident, recent)
        if (dw_json_is(dw_json_get(incident, "cause"), "asset", asset) ||
            dw_json_find(dw_json_get(incident, "blastRadius"), "asset", asset))
            json_array_insert_new(incidents, 0,
                                  brief(incident, DW_LIST("id", "state", "severity", "title", "openedAt")));
    return DW_JSON({ "domain", domain }, { "incidents", incidents });
}
