/* uplink.h: the connection to the collector, and what its answers mean. Threads: one at a time. */
#pragma once

#include "common/net/fetch.h"
#include "reporter/why/examiner.h"

struct uplink_options {
    const char *collector; /* the base address */
    const char *source;
    const char *token_file; /* may be NULL */
    const char *ca_file;    /* may be NULL */
    const atomic_bool *cancel;
    struct examiner *examiner; /* may be NULL. Its requests and answers travel with the pushes */
};

enum push_result {
    PUSH_DELIVERED,
    PUSH_REFUSED, /* this batch, for good, by a receiver that takes others */
    PUSH_CHOKED,  /* a server error, for which the batch may or may not be to blame */
    PUSH_FAILED,  /* any batch would have failed */
};

struct push_reply {
    enum push_result result;
    int status;    /* 0 without an answer */
    bool is_vague; /* a 2xx that no collector gives */
    int64_t retry_after_ms;
    int64_t date_ms;       /* 0 without one */
    struct tm_error cause; /* unless delivered */
};

struct uplink;

/* Borrows the options' texts. Reads the token, and checks that the CA file can be read. */
enum tm_status uplink_open(const struct uplink_options *options, struct uplink **out, struct tm_error *err);
void uplink_close(struct uplink *uplink); /* Accepts NULL. */

/* On failure the old token stays. */
enum tm_status uplink_reread_token(struct uplink *uplink, struct tm_error *err);
/* Rereads the token after it was refused, as it may have been replaced. */
struct push_reply uplink_push(struct uplink *uplink, struct tm_slice gzipped);
/* A push without samples: whether this address takes any. */
struct push_reply uplink_push_nothing(struct uplink *uplink);
/* A request that stores nothing, for its reply's date. Any status will do. */
struct push_reply uplink_ask_time(struct uplink *uplink);
