#include "collector/history/client.h"

#include <stdlib.h>

#include "common/net/fetch.h"
#include "common/text/number.h"

enum { MAX_IDLE_CONNECTIONS = 16, LARGE_REPLY_BYTES = 4 << 20, DEFAULT_TIMEOUT_MS = 5 * 60 * 1000 };

struct engine_client {
    struct tm_arena arena; /* the copies of the options */
    char *api_url;
    char *public_url;
    const char *ca_file;
    const char **headers;
    size_t header_count;

    pthread_mutex_t lock; /* guards the rest */
    char *token;
    struct tm_fetch *idle[MAX_IDLE_CONNECTIONS];
    size_t idle_count;
};

static bool copy_options(struct engine_client *client, const struct history_options *options)
{
    client->api_url = tm_fetch_join(options->engine_url, "/api/v1/");
    client->public_url = tm_fetch_public_url(options->engine_url);
    client->headers = TM_NEW(&client->arena, const char *, options->header_count);
    if (!client->api_url || !client->public_url || !client->headers)
        return false;
    for (; client->header_count < options->header_count; client->header_count++) {
        struct tm_slice header = tm_slice_of(options->headers[client->header_count]);
        if (!(client->headers[client->header_count] = tm_arena_copy(&client->arena, header).ptr))
            return false;
    }
    return !options->ca_file || (client->ca_file = tm_arena_copy(&client->arena, tm_slice_of(options->ca_file)).ptr);
}

enum tm_status engine_client_open(const struct history_options *options, struct engine_client **out,
                                  struct tm_error *err)
{
    TM_TRY(tm_fetch_check_url(options->engine_url, err));
    struct engine_client *client = calloc(1, sizeof *client);
    if (!client)
        return tm_fail_memory(err);
    pthread_mutex_init(&client->lock, NULL);
    if (!copy_options(client, options) || engine_client_set_token(client, options->token, err) != TM_OK) {
        engine_client_close(client);
        return tm_fail_memory(err);
    }
    *out = client;
    return TM_OK;
}

void engine_client_close(struct engine_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->idle_count; i++)
        tm_fetch_free(client->idle[i]);
    pthread_mutex_destroy(&client->lock);
    tm_arena_free(&client->arena);
    free(client->token);
    free(client->api_url);
    free(client->public_url);
    free(client);
}

enum tm_status engine_client_set_token(struct engine_client *client, const char *token, struct tm_error *err)
{
    char *copy = tm_slice_copy(tm_slice_of(token));
    if (!copy)
        return tm_fail_memory(err);
    pthread_mutex_lock(&client->lock);
    free(client->token);
    client->token = copy;
    pthread_mutex_unlock(&client->lock);
    return TM_OK;
}

void engine_call_add(struct engine_call *call, const char *name, struct tm_slice value)
{
    tm_buffer_printf(&call->form, "%s%s=", call->form.len ? "&" : "", name);
    tm_fetch_add_escaped(&call->form, value);
}

void engine_call_add_seconds(struct engine_call *call, const char *name, int64_t ms)
{
    char text[TM_NUMBER_SIZE];
    engine_call_add(call, name, (struct tm_slice){text, tm_format_seconds(ms, text)});
}

static struct tm_fetch *take_connection(struct engine_client *client, char **token)
{
    pthread_mutex_lock(&client->lock);
    struct tm_fetch *fetch = client->idle_count ? client->idle[--client->idle_count] : NULL;
    *token = strdup(client->token);
    pthread_mutex_unlock(&client->lock);
    return fetch ? fetch : tm_fetch_new();
}

/* A connection holds on to the memory of its last reply, so one that had a large reply is not kept. */
static void return_connection(struct engine_client *client, struct tm_fetch *fetch, bool worth_keeping)
{
    pthread_mutex_lock(&client->lock);
    bool kept = worth_keeping && client->idle_count < MAX_IDLE_CONNECTIONS;
    if (kept)
        client->idle[client->idle_count++] = fetch;
    pthread_mutex_unlock(&client->lock);
    if (!kept)
        tm_fetch_free(fetch);
}

static enum tm_status exchange(struct engine_client *client, const struct engine_call *call, const char *url,
                               struct reply_reader *reader, struct tm_error *err)
{
    char *token = NULL;
    struct tm_fetch *fetch = take_connection(client, &token);
    struct tm_fetch_request request = {
        .url = url,
        .content_type = call->by_get ? NULL : "application/x-www-form-urlencoded",
        .body = call->by_get ? TM_SLICE("") : tm_buffer_slice(&call->form),
        .token = token && *token ? token : NULL,
        .headers = client->headers,
        .header_count = client->header_count,
        .ca_file = client->ca_file,
        .timeout_ms = call->timeout_ms ? call->timeout_ms : DEFAULT_TIMEOUT_MS,
        .max_reply_bytes = (size_t)HISTORY_MAX_ANSWER_MIB << 20,
        .accept_compressed = true,
        .cancel = call->cancel,
    };
    struct tm_fetch_reply reply = {0};
    enum tm_status status = fetch && token ? tm_fetch(fetch, &request, &reply, err) : tm_fail_memory(err);
    bool worth_keeping = status == TM_OK && reply.body.len < LARGE_REPLY_BYTES;
    if (status == TM_OK)
        status = reply_read(reply.status, reply.body, reader, err);
    else if (status == TM_IO || status == TM_DENIED || status == TM_INVALID)
        status = TM_UNAVAILABLE;
    return_connection(client, fetch, worth_keeping);
    free(token);
    return status;
}

enum tm_status engine_client_ask(struct engine_client *client, struct engine_call *call, struct reply_reader *reader,
                                 struct tm_error *err)
{
    /* For VictoriaMetrics and for Thanos. Each engine ignores the parameters that it does not know. */
    engine_call_add(call, "deny_partial_response", TM_SLICE("1"));
    engine_call_add(call, "partial_response", TM_SLICE("false"));

    struct tm_buffer url = {0};
    tm_buffer_printf(&url, "%s%s", client->api_url, call->route);
    if (call->by_get)
        tm_buffer_printf(&url, "?%s", tm_buffer_text(&call->form));
    struct tm_deadline deadline = tm_deadline_in(call->timeout_ms, call->cancel);
    struct reply_reader timed = *reader;
    timed.deadline = &deadline;
    const char *address = tm_buffer_text(&url);
    enum tm_status status =
        url.failed || call->form.failed ? tm_fail_memory(err) : exchange(client, call, address, &timed, err);
    reader->type = timed.type;
    tm_buffer_free(&url);
    tm_buffer_free(&call->form);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "engine %s", client->public_url);
}
