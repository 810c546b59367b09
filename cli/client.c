#include "cli/client.h"

#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "common/base/gzip.h"
#include "common/net/fetch.h"
#include "common/text/number.h"
#include "common/text/secret.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum { MAX_REPLY_BYTES = 1 << 30, RETRY_MS = 1000, MAX_RETRY_MS = 60000 };

struct client {
    const struct client_config *config;
    struct tm_fetch *fetch;
    char *token, *base, *public_url;
    struct tm_buffer parameters, url;
    json_t *replies;
    bool found;
};

static enum tm_status open_client(struct client *client, struct tm_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    if (client->config->token_file)
        TM_TRY(secret_read(client->config->token_file, &client->token, err));
    client->fetch = tm_fetch_new();
    client->base = tm_fetch_join(client->config->collector, "/api/v1/");
    client->public_url = tm_fetch_public_url(client->config->collector);
    client->replies = json_array();
    return client->fetch && client->base && client->public_url && client->replies ? TM_OK : tm_fail_memory(err);
}

int client_run(const struct client_config *config, const struct flags *flags,
               enum tm_status (*work)(struct client *client, const struct flags *flags, struct tm_error *err))
{
    struct tm_error err;
    struct client client = {.config = config};
    enum tm_status status = open_client(&client, &err);
    if (status == TM_OK)
        status = work(&client, flags, &err);
    tm_fetch_free(client.fetch);
    free(client.token);
    free(client.base);
    free(client.public_url);
    tm_buffer_free(&client.parameters);
    tm_buffer_free(&client.url);
    json_decref(client.replies);
    return status == TM_OK && client.found ? CLI_FOUND : cli_finish(status, &err);
}

void client_note_found(struct client *client)
{
    client->found = true;
}

const char *client_header(struct client *client, const char *name)
{
    return tm_fetch_header(client->fetch, name);
}

void client_forget(struct client *client)
{
    json_array_clear(client->replies);
}

void client_parameter(struct client *client, const char *name, const char *value)
{
    if (!value)
        return;
    tm_buffer_add_text(&client->parameters, client->parameters.len ? "&" : "");
    tm_fetch_add_escaped(&client->parameters, tm_slice_of(name));
    tm_buffer_add_char(&client->parameters, '=');
    tm_fetch_add_escaped(&client->parameters, tm_slice_of(value));
}

void client_time_parameter(struct client *client, const char *name, int64_t time_ms)
{
    char seconds[TM_NUMBER_SIZE];
    tm_format_seconds(time_ms, seconds);
    client_parameter(client, name, seconds);
}

static enum tm_status exchange(struct client *client, const char *route, struct tm_fetch_request request,
                               struct tm_fetch_reply *reply, struct tm_error *err)
{
    tm_buffer_clear(&client->url);
    tm_buffer_printf(&client->url, "%s%s", client->base, route);
    if (client->parameters.len && !request.content_type)
        tm_buffer_printf(&client->url, "?%.*s", TM_SLICE_ARG(tm_buffer_slice(&client->parameters)));
    request.url = tm_buffer_text(&client->url);
    request.token = client->token;
    request.ca_file = client->config->ca_file;
    request.timeout_ms = client->config->timeout_ms;
    request.max_reply_bytes = MAX_REPLY_BYTES;
    request.accept_compressed = true;
    if (client->url.failed || client->parameters.failed)
        return tm_fail_memory(err);
    enum tm_status status = tm_fetch(client->fetch, &request, reply, err);
    tm_buffer_clear(&client->parameters);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "no answer from the collector at %s", client->public_url);
}

static enum tm_status open_envelope(struct client *client, struct tm_fetch_reply reply, json_t **data,
                                    struct tm_error *err)
{
    json_t *envelope = json_loadb(reply.body.ptr, reply.body.len, JSON_ALLOW_NUL, NULL);
    if (envelope && json_array_append_new(client->replies, envelope) != 0)
        return tm_fail_memory(err);
    const char *cause = answer_text(envelope, "error");
    if (reply.status == 401 || reply.status == 403)
        return tm_fail(err, TM_DENIED, "%s (see --token-file)", cause ? cause : "access is denied");
    if (cause)
        return tm_fail(err, TM_INVALID, "%s", cause);
    *data = json_object_get(envelope, "data");
    if (reply.status / 100 != 2 || !*data)
        return tm_fail(err, TM_IO, "%s answered HTTP %d, and not as a collector does; check --collector",
                       client->public_url, reply.status);

    json_t *warnings = json_object_get(envelope, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        terminal_line(stderr, "warning: %.*s", TM_SLICE_ARG(answer_slice(json_array_get(warnings, i))));
    return TM_OK;
}

static enum tm_status ask(struct client *client, const char *route, struct tm_fetch_request request, json_t **data,
                          struct tm_error *err)
{
    struct tm_fetch_reply reply;
    TM_TRY(exchange(client, route, request, &reply, err));
    return open_envelope(client, reply, data, err);
}

enum tm_status client_get(struct client *client, const char *route, json_t **data, struct tm_error *err)
{
    return ask(client, route, (struct tm_fetch_request){0}, data, err);
}

enum tm_status client_query(struct client *client, const char *route, json_t **data, struct tm_error *err)
{
    struct tm_fetch_request request = {.content_type = "application/x-www-form-urlencoded",
                                       .body = tm_buffer_slice(&client->parameters)};
    return ask(client, route, request, data, err);
}

enum tm_status client_post(struct client *client, const char *route, const struct tm_buffer *json, json_t **data,
                           struct tm_error *err)
{
    struct tm_fetch_request request = {.content_type = "application/json", .body = tm_buffer_slice(json)};
    return json->failed ? tm_fail_memory(err) : ask(client, route, request, data, err);
}

static enum tm_status ask_about_item(struct client *client, const char *method, const char *route, const char *id,
                                     json_t **data, struct tm_error *err)
{
    struct tm_buffer path = {0};
    tm_buffer_printf(&path, "%s/", route);
    tm_fetch_add_escaped(&path, tm_slice_of(id));
    const char *text = tm_buffer_text(&path);
    enum tm_status status =
        path.failed ? tm_fail_memory(err) : ask(client, text, (struct tm_fetch_request){.method = method}, data, err);
    tm_buffer_free(&path);
    return status;
}

enum tm_status client_get_item(struct client *client, const char *route, const char *id, json_t **data,
                               struct tm_error *err)
{
    return ask_about_item(client, "GET", route, id, data, err);
}

enum tm_status client_delete(struct client *client, const char *route, const char *id, json_t **data,
                             struct tm_error *err)
{
    return ask_about_item(client, "DELETE", route, id, data, err);
}

static enum tm_status push_packed(struct client *client, const char *source, struct tm_slice body, struct tm_error *err)
{
    char source_header[128];
    (void)snprintf(source_header, sizeof source_header, "X-Tidemark-Source: %s", source);
    const char *const headers[] = {source_header, "Content-Encoding: gzip"};
    struct tm_fetch_request request = {.content_type = "text/plain; version=0.0.4",
                                       .body = body,
                                       .headers = headers,
                                       .header_count = TM_COUNT(headers)};
    struct tm_fetch_reply reply;
    for (int64_t waited_ms = 0;;) {
        TM_TRY(exchange(client, "import/prometheus?exact=true", request, &reply, err));
        if ((reply.status != 429 && reply.status != 503) || waited_ms >= client->config->timeout_ms)
            break;
        int pause_ms = (int)TM_MIN(TM_MAX(reply.retry_after_ms, RETRY_MS), MAX_RETRY_MS);
        poll(NULL, 0, pause_ms);
        waited_ms += pause_ms;
    }
    json_t *data;
    return reply.status == 204 ? TM_OK : open_envelope(client, reply, &data, err);
}

enum tm_status client_push(struct client *client, const char *source, struct tm_slice text, struct tm_error *err)
{
    struct tm_buffer packed = {0};
    enum tm_status status = tm_gzip(text, &packed, err);
    if (status == TM_OK)
        status = push_packed(client, source, tm_buffer_slice(&packed), err);
    tm_buffer_free(&packed);
    return status;
}
