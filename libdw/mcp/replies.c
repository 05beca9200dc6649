#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "libdw/mcp/session.h"

/* The caller holds the session's lock. */
static void write_line(json_t *message)
{
    dw_autofree char *text = dw_json_dump(message, 0);
    dw_autofree char *line = dw_format("%s\n", text);
    json_decref(message);
    /* Not through stdio, which drops the rest of a line when a client's non-blocking pipe is full. */
    for (size_t sent = 0, length = strlen(line); sent < length;) {
        ssize_t count = write(STDOUT_FILENO, line + sent, length - sent);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN || errno == EINTR)
            poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1);
        else
            return;
    }
}

static void finish(const mcp_request *request, json_t *reply)
{
    mcp_batch *batch = request->batch;
    pthread_mutex_lock(&request->session->lock);
    if (reply && batch)
        json_array_append_new(batch->replies, reply);
    else if (reply)
        write_line(reply);
    if (batch && --batch->awaited == 0) {
        if (json_array_size(batch->replies))
            write_line(json_incref(batch->replies));
        json_decref(batch->replies);
        free(batch);
    }
    pthread_mutex_unlock(&request->session->lock);
}

json_t *mcp_server_info(const mcp_session *session)
{
    return json_pack("{s:s, s:s}", "name", session->agent->name, "version", DW_VERSION);
}

void mcp_reply(const mcp_request *request, json_t *result)
{
    if (request->revision->stateless) {
        dw_json_set_str(result, "resultType", "complete");
        json_object_set_new(
            result, "_meta",
            json_pack("{s:o}", "io.modelcontextprotocol/serverInfo", mcp_server_info(request->session)));
    }
    finish(request, json_pack("{s:s, s:O, s:o}", "jsonrpc", "2.0", "id", request->id, "result", result));
}

void mcp_refuse(const mcp_request *request, int code, const char *message, json_t *data)
{
    json_t *error = json_pack("{s:i, s:o, s:o*}", "code", code, "message", dw_json_text(message), "data", data);
    finish(request, json_pack("{s:s, s:O?, s:o}", "jsonrpc", "2.0", "id", request->id, "error", error));
}

void mcp_drop(const mcp_request *request)
{
    finish(request, NULL);
}

void mcp_notify(mcp_session *session, const char *method, json_t *params)
{
    pthread_mutex_lock(&session->lock);
    write_line(json_pack("{s:s, s:s, s:o}", "jsonrpc", "2.0", "method", method, "params", params));
    pthread_mutex_unlock(&session->lock);
}
