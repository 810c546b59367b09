/* remote_writer.h: gets samples to one remote-write address, however long that takes.
 *
 * Prometheus drops a whole request for one sample that it will not have. So a refused request is sent again in halves,
 * until only the samples at fault are left. With c at fault:
 *
 *     abcd refused;  ab accepted;  cd refused;  c refused, skipped and counted;  d accepted
 *
 * Before any sample is blamed, the address must have shown that it works. receiver_reply.h has the kinds of reply.
 * Threads: one at a time, but any may read the atomic figures. */
#pragma once

#include "collector/forward/holdback.h"
#include "collector/ingest/metadata.h"
#include "common/net/fetch.h"

enum {
    REMOTE_WRITER_REQUEST_SAMPLES = 5000,
    REMOTE_WRITER_REQUEST_LABEL_BYTES = 2 * 1024 * 1024,
};

/* What a writer needs of the world. */
struct remote_link {
    const char *name; /* for the log */
    enum tm_status (*post)(void *context, struct tm_slice body, struct tm_fetch_reply *reply, struct tm_error *err);
    /* Waits before another try. False to give up. */
    bool (*pause)(void *context, int64_t pause_ms);
    /* Hears why samples did not arrive, or NULL when some did. */
    void (*note_trouble)(void *context, const struct tm_error *cause);
    void *context;
    const struct tm_clock *clock;
};

/* Start with a zeroed struct and the link. */
struct remote_writer {
    struct remote_link link;

    atomic_bool is_down; /* the last request failed, and will be tried again */
    _Atomic uint64_t sent_samples;
    _Atomic uint64_t refused_samples;
    _Atomic uint64_t partial_samples; /* in requests of which the target kept an unknown part */
    _Atomic uint64_t failed_requests;

    struct tm_buffer plain;
    struct tm_buffer packed;
    struct accepted_body *oldest_accepted;
    struct accepted_body *newest_accepted;
    size_t accepted_bytes;
    bool address_works;   /* it has accepted a request since it was last out of reach */
    bool in_doubt;        /* the target may have crashed and lost the accepted bodies */
    bool lost_connection; /* at the last request */
    int64_t next_log_ms;
};

/* Sorts the queue, and returns once each sample is accepted or refused for good. False if the link gave up. */
bool remote_writer_send(struct remote_writer *writer, struct holdback_queue *queue, enum holdback_kind kind);
/* Tries once. False if it is worth another try later. */
bool remote_writer_send_metadata(struct remote_writer *writer, const struct metadata_entry *entries, size_t count);
void remote_writer_free(struct remote_writer *writer);
