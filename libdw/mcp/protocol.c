/* The revisions of MCP, and the methods that need no conductor. */
#include "libdw/mcp/session.h"

#define META "io.modelcontextprotocol/"

/* Newest first. */
static const mcp_revision revisions[] = {
    { "2026-07-28", .stateless = true, .structured = true },
    { "2025-11-25", .structured = true },
    { "2025-06-18", .structured = true },
    { "2025-03-26", .batches = true },
    { "2024-11-05" },
};
static const mcp_revision *const newest_handshake = &revisions[1];

static const mcp_revision *find_revision(const char *name, bool stateless)
{
    for (size_t i = 0; i < DW_COUNT(revisions); i++)
        if (dw_equal(revisions[i].name, name) && revisions[i].stateless == stateless)
            return &revisions[i];
    return NULL;
}

static json_t *revision_names(void)
{
    json_t *names = json_array();
    for (size_t i = 0; i < DW_COUNT(revisions); i++)
        dw_json_add(names, revisions[i].name);
    return names;
}

static json_t *introduction(const mcp_session *session)
{
    return json_pack("{s:{s:{}}, s:s}", "capabilities", "tools", "instructions", session->agent->summary);
}

/* For answers that are compiled in, and so the same for everyone. */
static void reply_cacheable(const mcp_request *request, json_t *result)
{
    if (request->revision->stateless) {
        dw_json_set_int(result, "ttlMs", DW_HOUR);
        dw_json_set_str(result, "cacheScope", "public");
    }
    mcp_reply(request, result);
}

static void initialize(const mcp_request *request)
{
    const mcp_revision *asked = find_revision(dw_json_str(request->params, "protocolVersion"), false);
    request->session->agreed = asked ? asked : newest_handshake;
    json_t *result = introduction(request->session);
    dw_json_set_str(result, "protocolVersion", request->session->agreed->name);
    json_object_set_new(result, "serverInfo", mcp_server_info(request->session));
    mcp_reply(request, result);
}

static void discover(const mcp_request *request)
{
    json_t *result = introduction(request->session);
    json_object_set_new(result, "supportedVersions", revision_names());
    reply_cacheable(request, result);
}

static void ping(const mcp_request *request)
{
    mcp_reply(request, json_object());
}

static void list_tools(const mcp_request *request)
{
    json_t *tools = json_array();
    for (const dw_tool *tool = request->session->agent->tools; tool->name; tool++)
        if (!tool->internal)
            json_array_append_new(tools, dw_tool_describe(tool));
    reply_cacheable(request, json_pack("{s:o}", "tools", tools));
}

static const struct method {
    const char *name;
    void (*answer)(const mcp_request *request);
    bool handshake, stateless; /* the kinds of revision that have it */
} methods[] = {
    { "initialize", initialize, .handshake = true },
    { "ping", ping, .handshake = true },
    { "server/discover", discover, .stateless = true },
    { "tools/list", list_tools, .handshake = true, .stateless = true },
    { "tools/call", mcp_call_tool, .handshake = true, .stateless = true },
};

/* Sets the request's revision, or refuses it. One with neither a handshake nor `_meta` is served all the same,
 * which lets a shell pipe a single call in. */
static bool choose_revision(mcp_request *request, const struct method *method)
{
    const json_t *meta = dw_json_get(request->params, "_meta");
    const char *version = dw_json_str(meta, META "protocolVersion");
    const json_t *capabilities = dw_json_get(meta, META "clientCapabilities");
    if (!method->stateless || (method->handshake && !version && !capabilities)) {
        request->revision = request->session->agreed ? request->session->agreed : newest_handshake;
    } else if (version && !find_revision(version, true)) {
        mcp_refuse(request, RPC_UNSUPPORTED_VERSION, "unsupported protocol version",
                   json_pack("{s:o, s:s}", "supported", revision_names(), "requested", version));
    } else if (!version || !json_is_object(capabilities)) {
        mcp_refuse(request, RPC_INVALID_PARAMS, "_meta needs " META "protocolVersion and " META "clientCapabilities",
                   NULL);
    } else {
        request->revision = find_revision(version, true);
    }
    return request->revision;
}

static void dispatch(mcp_request *request, const char *name)
{
    for (const struct method *method = methods; method < methods + DW_COUNT(methods); method++) {
        if (!dw_equal(method->name, name))
            continue;
        if (choose_revision(request, method))
            method->answer(request);
        return;
    }
    dw_autofree char *message = dw_format("unknown method \"%.100s\"", name);
    mcp_refuse(request, RPC_NO_SUCH_METHOD, message, NULL);
}

static void handle_message(mcp_session *session, mcp_batch *batch, const json_t *message)
{
    json_t *id = json_object_get(message, "id");
    const char *method = dw_json_str(message, "method");
    mcp_request request = { session, batch, .params = dw_json_get(message, "params") };
    request.id = json_is_string(id) || json_is_integer(id) ? id : NULL;

    if (!method && (json_object_get(message, "result") || json_object_get(message, "error"))) {
        mcp_drop(&request); /* a response, though we ask nothing */
    } else if (!method || !dw_json_is(message, "jsonrpc", "2.0") || id != request.id) {
        mcp_refuse(&request, RPC_INVALID_REQUEST,
                   "a request is an object with \"jsonrpc\": \"2.0\", a method, and a string or an integer as its id",
                   NULL);
    } else if (id) {
        dispatch(&request, method);
    } else {
        if (dw_equal(method, "notifications/cancelled") && dw_json_get(request.params, "requestId"))
            mcp_cancel(session, dw_json_get(request.params, "requestId"));
        mcp_drop(&request);
    }
}

void mcp_handle_line(mcp_session *session, const char *line, size_t length)
{
    dw_error err;
    json_auto_t *message = dw_json_parse(line, length, &err);
    if (!message) {
        mcp_refuse(&(mcp_request){ session }, RPC_PARSE_ERROR, err.message, NULL);
    } else if (json_array_size(message) && session->agreed && session->agreed->batches) {
        mcp_batch *batch = dw_alloc(1, sizeof *batch);
        *batch = (mcp_batch){ json_array(), json_array_size(message) };
        dw_json_each(member, message)
            handle_message(session, batch, member);
    } else {
        handle_message(session, NULL, message);
    }
}
