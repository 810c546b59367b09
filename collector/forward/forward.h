/* forward.h: sends what the store keeps to other receivers, by remote write. docs/forwarding.md has the guarantees.
 *
 * Each target has a thread and a cursor of its own. The store must know the cursors when it opens, hence two steps:
 *
 *     forward_new(&options, &forward, err);
 *     store_options.feeds = forward_feeds(forward);   and feed_count = url_count
 *     store_open(...);
 *     forward_start(forward, store, metadata, err);
 *
 * Threads: any, apart from forward_start and forward_free. */
#pragma once

#include "collector/forward/health.h"
#include "collector/ingest/metadata.h"
#include "collector/store/store.h"

struct forward;

/* The texts must outlive the forwarder. */
struct forward_options {
    const char *const *urls;
    size_t url_count;
    const char *const *headers; /* each "Name: value" */
    size_t header_count;
    const char *ca_file;     /* NULL: the system's certificates */
    const char *source;      /* sent as X-Tidemark-Source, unless NULL or among the headers */
    int64_t min_interval_ms; /* the store's */
    const struct tm_clock *clock;
};

/* TM_INVALID for a bad or repeated address. */
enum tm_status forward_new(const struct forward_options *options, struct forward **out, struct tm_error *err);
/* One name for each address. */
const char *const *forward_feeds(const struct forward *forward);
/* Copies the bearer token for the requests to come; NULL for none. */
enum tm_status forward_set_token(struct forward *forward, const char *token, struct tm_error *err);
enum tm_status forward_start(struct forward *forward, struct store *store, struct metadata *metadata,
                             struct tm_error *err);
/* Gives targets that are up a second to take what is left. Call it after ingest_stop and before ingest_close.
 * Accepts NULL. */
void forward_free(struct forward *forward);

/* How many targets there are. Accepts NULL. */
size_t forward_count(const struct forward *forward);
struct forward_health forward_health(struct forward *forward, size_t target);
void forward_report(struct forward *forward, const struct metric_sink *sink);
