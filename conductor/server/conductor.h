/* The conductor: one thread and one event loop. It supervises, routes, gates and keeps the ledger, and leaves all
 * slow work to the workers. */
#pragma once

#include "conductor/records/authority.h"
#include "conductor/server/passes.h"
#include "conductor/server/requests.h"
#include "conductor/server/router.h"
#include "conductor/server/supervisor.h"

typedef struct conductor {
    const dw_config *config;
    uint64_t config_stamp; /* of the file as last seen; it differs from the config's once that is out of date */
    bool on_demand;        /* it started by itself: it runs no schedule, and exits when idle */
    bool stopping;
    int ready_fd;      /* to whoever started it on demand; -1 once they were told */
    int64_t last_busy; /* monotonic */
    authority authority;
    dw_store *accounts; /* of the budgets; opened on first use */

    uv_loop_t loop;
    uv_prepare_t before_sleep;
    uv_timer_t tick;
    uv_signal_t signals[2];
    door doors[2];
    LIST_HEAD(, request) requests;

    agent agents[AGENT_COUNT];
    int64_t last_job;
    TAILQ_HEAD(, pass) passes; /* the first is under way */
    int64_t *due;              /* when each monitor is next checked */
    json_t *attempts;          /* by proposal: when its call is next made */
} conductor;

/* Serves until it is stopped. */
bool conductor_run(const dw_config *config, bool on_demand, dw_error *err);
void conductor_stop(conductor *c);
/* Lets an edit of the config file tighten authority. */
void conductor_follow_config(conductor *c);
/* Stops a conductor whose config is out of date, if the client at its door would start a fresh one. */
bool conductor_makes_way(conductor *c);

/* ops.c */
void ops_serve(conductor *c, request *r, const json_t *message);
/* budget.c. Today's {limitMs, spentMs, leftMs, queries} of a warehouse connection, and the workers' two ops. */
json_t *budget_of(conductor *c, const char *connection, dw_error *err);
void budget_ask(request *r);
void budget_charge(request *r);
/* status.c */
json_t *status_report(conductor *c, dw_error *err);
/* An asset's domain, and the recent incidents that began in it or reached it. */
json_t *asset_summary(authority *a, const json_t *args, dw_error *err);
/* dispatch.c: makes the calls of approved proposals, and follows their runs. */
void dispatch_due(conductor *c);
/* evaluation.c: builds the sample warehouse. */
bool evaluation_lay_out(const dw_config *config, dw_error *err);
