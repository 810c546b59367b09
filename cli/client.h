/* client.h: requests to a collector's API. */
#pragma once

#include "common/base/buffer.h"
#include "common/flags/flags.h"

#include <jansson.h>

struct client_config {
    const char *collector, *token_file, *ca_file;
    int64_t timeout_ms;
    bool json;
};

/* The rows for a config struct with a member `struct client_config client`. */
/* clang-format off */
#define CLIENT_FLAGS(config) CLIENT_FLAGS_WAITING(config, "1m")
#define CLIENT_FLAGS_WAITING(config, timeout)                                                   \
    {.name = "collector", .type = FLAG_URL, .offset = offsetof(config, client.collector),       \
     .fallback = "http://127.0.0.1:8433", .help = "The collector's base address."},             \
    {.name = "token-file", .type = FLAG_PATH, .offset = offsetof(config, client.token_file),    \
     .help = "File with the bearer token to send."},                                            \
    {.name = "ca-file", .type = FLAG_PATH, .offset = offsetof(config, client.ca_file),          \
     .help = "Certificates to trust instead of the system's."},                                 \
    {.name = "timeout", .type = FLAG_DURATION, .offset = offsetof(config, client.timeout_ms),   \
     .fallback = (timeout), .minimum = "1ms", .help = "How long to wait for each answer."},     \
    {.name = "json", .type = FLAG_SWITCH, .offset = offsetof(config, client.json),              \
     .help = "Print JSON for programs instead of text for people."}
/* clang-format on */

struct client;

/* Opens a client, passes it to work(), closes it, and returns the exit status. */
int client_run(const struct client_config *config, const struct flags *flags,
               enum tm_status (*work)(struct client *client, const struct flags *flags, struct tm_error *err));

/* Makes the exit status CLI_FOUND, unless the work then fails. */
void client_note_found(struct client *client);
/* A header of the latest reply, or NULL. */
const char *client_header(struct client *client, const char *name);
/* Frees the replies so far. */
void client_forget(struct client *client);

/* Adds a parameter to the next request. A NULL value adds none. */
void client_parameter(struct client *client, const char *name, const char *value);
void client_time_parameter(struct client *client, const char *name, int64_t time_ms);

/* These take a route below /api/v1/, and give the envelope's `data`, which lasts until client_forget(). Warnings go to
 * standard error. */
enum tm_status client_get(struct client *client, const char *route, json_t **data, struct tm_error *err);
/* The same for ROUTE/ID. */
enum tm_status client_get_item(struct client *client, const char *route, const char *id, json_t **data,
                               struct tm_error *err);
/* Sends the parameters as a form, which has more room than an address. */
enum tm_status client_query(struct client *client, const char *route, json_t **data, struct tm_error *err);
enum tm_status client_post(struct client *client, const char *route, const struct tm_buffer *json, json_t **data,
                           struct tm_error *err);
enum tm_status client_delete(struct client *client, const char *route, const char *id, json_t **data,
                             struct tm_error *err);
/* Pushes Prometheus text. Waits and tries again while the collector asks for that, for up to the timeout. The reply's
 * headers then say exactly what was stored. */
enum tm_status client_push(struct client *client, const char *source, struct tm_slice text, struct tm_error *err);
