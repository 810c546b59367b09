/* target.h: the thread that follows the journal for one address, and its cursor. */
#pragma once

#include "collector/forward/health.h"
#include "collector/forward/remote_writer.h"

struct forward_target;

/* Everything in it must outlive the target. */
struct target_options {
    const char *name;                /* of its feed, and in logs and labels */
    struct tm_fetch_request request; /* all but the body, the token and the way to cancel */
    int64_t min_interval_ms;
    const struct tm_clock *clock;
};

/* NULL without memory. */
struct forward_target *target_new(const struct target_options *options);
enum tm_status target_set_token(struct forward_target *target, const char *token, struct tm_error *err);
enum tm_status target_start(struct forward_target *target, struct store *store, struct metadata *metadata,
                            struct tm_error *err);
/* Asks it to send what is left, without retrying, and to end. */
void target_stop(struct forward_target *target);
/* Lets it go on until the deadline, by tm_monotonic_ns(), and then cuts it short. Accepts NULL. */
void target_free(struct forward_target *target, int64_t deadline_ns);

struct forward_health target_health(struct forward_target *target);
void target_report(struct forward_target *target, const struct metric_sink *sink);
