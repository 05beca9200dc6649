#include <unistd.h>

#include "conductor/cli/cli.h"
#include "conductor/cli/show.h"
#include "conductor/server/conductor.h"
#include "libdw/bus/state.h"

enum { MOST_REPLAYED_DAYS = 366 };

/* Never an argument, which others could see in the process list. */
static const char *read_token(const char *person)
{
    const char *token = getenv("DW_TOKEN");
    if ((token && *token) || !isatty(STDIN_FILENO))
        return token;
    dw_autofree char *prompt = dw_format("Token of %s: ", person);
    return getpass(prompt);
}

static json_t *run_plainly(const invocation *in, dw_error *err)
{
    json_auto_t *args = json_object();
    if (in->operand_count)
        dw_json_set_str(args, "id", in->operands[0]);
    if (in->options[OPTION_REASON])
        dw_json_set_str(args, "reason", in->options[OPTION_REASON]);
    json_object_set_new(args, "for", dw_json_optional(in->options[OPTION_FOR]));
    json_object_set_new(args, "expected", in->options[OPTION_EXPECTED] ? json_true() : NULL);
    if (in->options[OPTION_AS]) {
        dw_json_set_str(args, "as", in->options[OPTION_AS]);
        dw_json_set_str(args, "token", read_token(in->options[OPTION_AS]));
    }
    return ask(in, args, err);
}

/* An option that was not given leaves 0. */
static bool read_time(const char *text, const char *option, int64_t *time, dw_error *err)
{
    if (text && !dw_time_parse(text, time, err))
        return dw_fail(err, DW_E_USAGE, "%s: %s", option, err->message);
    return !text || *time > 0 || dw_fail(err, DW_E_USAGE, "%s must be after 1970", option);
}

static json_t *run_check(const invocation *in, dw_error *err)
{
    int64_t at = 0, since = 0;
    if (!read_time(in->options[OPTION_AT], "--at", &at, err) ||
        !read_time(in->options[OPTION_SINCE], "--since", &since, err))
        return NULL;
    int64_t span = (at ? at : dw_now()) - since;
    if (since && (span <= 0 || span > MOST_REPLAYED_DAYS * DW_DAY))
        return dw_fail(err, DW_E_USAGE, "--since must be before %s, by at most %d days", at ? "--at" : "now",
                       MOST_REPLAYED_DAYS);
    json_auto_t *args = DW_JSON({ "at", json_integer(at) }, { "since", json_integer(since) });
    return ask(in, args, err);
}

static json_t *read_tool_arguments(const char *operand, dw_error *err)
{
    if (!dw_equal(operand, "-"))
        return dw_json_parse(operand, strlen(operand), err);
    dw_auto(dw_buf) text = { 0 };
    if (!read_stream(stdin, DW_BUS_MAX_BYTES, &text, err))
        return NULL;
    size_t bom = dw_bom_length(text.data);
    return dw_json_parse(dw_buf_str(&text) + bom, text.length - bom, err);
}

static json_t *run_call(const invocation *in, dw_error *err)
{
    json_t *arguments = read_tool_arguments(in->operand_count > 2 ? in->operands[2] : "{}", err);
    if (!arguments)
        return dw_fail(err, DW_E_USAGE, "the tool's arguments are %s; pass one JSON object, in single quotes",
                       err->message);
    return ask_tool(in, in->operands[0], in->operands[1], arguments, err);
}

static json_t *run_conductor(const invocation *in, dw_error *err)
{
    return conductor_run(in->config, in->options[OPTION_ON_DEMAND], err) ? json_pack("{s:b}", "stopped", true) : NULL;
}

static json_t *run_shutdown(const invocation *in, dw_error *err)
{
    const char *state_dir = in->config->state_dir;
    bool running = dw_state_is_locked(state_dir);
    return ask_shutdown(state_dir, err) ? json_pack("{s:b}", "stopped", running) : NULL;
}

static json_t *run_audit(const invocation *in, dw_error *err)
{
    json_t *verdict = ledger_verify(in->config->state_dir, err);
    if (in->config->evaluation)
        dw_json_set_str(verdict, "mode", "evaluation");
    return verdict;
}

static json_t *run_token(DW_UNUSED const invocation *in, DW_UNUSED dw_error *err)
{
    dw_autofree char *token = dw_format("dw_%s", dw_random_hex(24).text);
    return json_pack("{s:s, s:s}", "token", token, "token_sha256", dw_sha256(token).text);
}

static dw_exit judge_check(const json_t *result)
{
    if (json_array_size(dw_json_get(result, "unchecked")))
        return DW_EXIT_UNCHECKED;
    return json_array_size(dw_json_get(result, "incidents")) ? DW_EXIT_FAILED : DW_EXIT_OK;
}

static dw_exit judge_audit(const json_t *result)
{
    return dw_json_bool(result, "ok") ? DW_EXIT_OK : DW_EXIT_FAILED;
}

#define DECISION (TAKES(OPTION_AS) | TAKES(OPTION_REASON))

const command commands[] = {
    { "run", "", TAKES(OPTION_ON_DEMAND), "Run in the foreground, and check monitors on schedule", run_conductor,
      show_stopped },
    { "shutdown", "", 0, "Stop the conductor and its workers", run_shutdown, show_stopped },
    { "status", "", 0, "Show agents, connections, incidents and waiting approvals", run_plainly, show_status },
    { "check", "", TAKES(OPTION_AT) | TAKES(OPTION_SINCE), "Check every monitor now, diagnose, and verify fixes",
      run_check, show_check, judge_check },
    { "incidents", "[ID]", 0, "List incidents, or show one", run_plainly, show_incidents },
    { "proposals", "[ID]", 0, "List proposals, or show one", run_plainly, show_proposals },
    { "approve", "ID", DECISION, "Approve a proposal", run_plainly, show_decision },
    { "reject", "ID", DECISION, "Reject a proposal", run_plainly, show_decision },
    { "done", "ID", DECISION, "Report an approved step of yours as applied", run_plainly, show_decision },
    { "dismiss", "ID", DECISION | TAKES(OPTION_EXPECTED), "Close an incident that needs no fix", run_plainly,
      show_decision },
    { "mute", "SELECTOR", DECISION | TAKES(OPTION_FOR), "Open no incident on those assets for a while", run_plainly,
      show_mute },
    { "unmute", "SELECTOR", TAKES(OPTION_AS), "End a mute early", run_plainly, show_mute },
    { "receipt", "INCIDENT", 0, "Show the receipt of a resolved incident", run_plainly, show_receipt },
    { "lineage", "ASSET[.COLUMN]", TAKES(OPTION_DEPTH), "Draw what feeds it, and what it feeds", run_lineage,
      show_lineage },
    { "review", "[DIFF]", TAKES(OPTION_MANIFEST) | TAKES(OPTION_TABLE) | TAKES(OPTION_BASE) | TAKES(OPTION_HEAD),
      "Tell what a diff of dbt models or Avro schemas would break", run_review, show_review, judge_review },
    { "halt", "", 0, "Stop all dispatch; checks and approvals go on", run_plainly, show_stop },
    { "resume", "", TAKES(OPTION_AS), "Lift the stop", run_plainly, show_stop },
    { "config accept", "", TAKES(OPTION_AS), "Let an edit of people, owners or levels take effect", run_plainly,
      show_accepted },
    { "audit verify", "", 0, "Check the ledger's hash chain", run_audit, show_audit, judge_audit },
    { "call", "AGENT TOOL [JSON]", 0, "Call any tool; with - the JSON is read from standard input", run_call,
      show_json },
    { "token", "", 0, "Make a person's token, and its hash for the config", run_token, show_token,
      .needs_no_config = true },
    { 0 },
};
