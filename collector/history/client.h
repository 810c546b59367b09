/* client.h: the connections to an engine, with its credentials.
 * Threads: any. Each request has a connection to itself, and idle ones are used again. */
#pragma once

#include "collector/history/reply.h"

struct engine_client;

enum tm_status engine_client_open(const struct history_options *options, struct engine_client **out,
                                  struct tm_error *err);
void engine_client_close(struct engine_client *client); /* Accepts NULL. */
enum tm_status engine_client_set_token(struct engine_client *client, const char *token, struct tm_error *err);

struct engine_call {
    const char *route; /* after /api/v1/ */
    bool by_get;
    struct tm_buffer form;
    int64_t timeout_ms;
    const atomic_bool *cancel;
};

/* Adds a parameter to the form. */
void engine_call_add(struct engine_call *call, const char *name, struct tm_slice value);
void engine_call_add_seconds(struct engine_call *call, const char *name, int64_t ms);

/* Frees the form. An engine that cannot be reached gives TM_UNAVAILABLE. Messages name the engine. */
enum tm_status engine_client_ask(struct engine_client *client, struct engine_call *call, struct reply_reader *reader,
                                 struct tm_error *err);
