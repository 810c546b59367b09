/* sender.h: gets samples to one remote-write address, however long that takes.
 * Threads: one at a time, but any may read the figures. */
#pragma once

#include "collector/forward/holdback.h"
#include "common/net/fetch.h"

enum {
    SENDER_REQUEST_SAMPLES = 5000,
    SENDER_REQUEST_LABEL_BYTES = 2 * 1024 * 1024,
};

/* What a sender needs of the world. */
struct sender_link {
    const char *name; /* for the log */
    enum tm_status (*post)(void *context, struct tm_slice body, struct tm_fetch_reply *reply, struct tm_error *err);
    /* Waits before another try. False to give up. */
    bool (*pause)(void *context, int64_t pause_ms);
    void *context;
    const struct tm_clock *clock;
};

/* Start with a zeroed struct and the link. */
struct sender {
    struct sender_link link;

    atomic_bool is_down; /* the last request failed, and will be tried again */
    _Atomic uint64_t sent_samples;
    _Atomic uint64_t refused_samples;
    _Atomic uint64_t failed_requests;

    struct tm_buffer plain;
    struct tm_buffer packed;
    struct sender_body *oldest_accepted;
    struct sender_body *newest_accepted;
    size_t accepted_bytes;
    bool in_doubt;        /* the target may have crashed and lost the accepted bodies */
    bool lost_connection; /* at the last request */
    int64_t next_log_ms;
};

/* Sorts the queue, and returns once each sample is accepted or refused for good. False if the link gave up. */
bool sender_send(struct sender *sender, struct holdback_queue *queue, enum holdback_kind kind);
void sender_free(struct sender *sender);
