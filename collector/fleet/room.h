/* room.h: how much a subject can still grow, and which limit says so. */
#pragma once

#include "collector/fleet/fleet.h"

enum limit_id {
    LIMIT_ADDRESS_SPACE,
    LIMIT_HEAP,
    LIMIT_DESCRIPTORS,
    LIMIT_USER_THREADS,
    LIMIT_CGROUP,
    LIMIT_CGROUP_INHERITED,
    LIMIT_CGROUP_HIGH,
    LIMIT_CGROUP_THREADS,
    LIMIT_TMPFS,
    LIMIT_HOST,
    LIMIT_HOST_THREADS,
    LIMITS,
};

struct limit {
    const char *name;  /* in evidence */
    const char *title; /* "of its ... of 2 GiB" */
    const char *what;  /* "... runs out" */
    enum resource resource;
    enum subject subject;
    enum quantity size;
    enum quantity used; /* of the same subject; none for LIMIT_HOST */
};

extern const struct limit limits[LIMITS];

struct room {
    const struct limit *limit; /* NULL when none is known; `left` is then infinite */
    struct tm_slice labels;    /* of the subject that sets it */
    double size, used, left;   /* a host may give only the last, and then the others are NaN */
};

/* What one limit leaves now, to each subject that sets it and has these labels. Valid while the readings are. */
struct room *rooms_under(struct fleet *fleet, const struct limit *limit, struct tm_slice labels, size_t *count);

/* The least that any limit leaves for the growth of a quantity: the subject's own limits, those of each cgroup above
 * it, which it shares with its siblings, and its host's. */
struct room room_for(struct fleet *fleet, enum subject subject, struct tm_slice labels, enum quantity growing);

/* How much of it was in use at each sample of the last span_ms. */
struct tm_points room_samples(struct fleet *fleet, const struct room *room, int64_t span_ms);
/* PromQL for a chart of that, for every subject with these labels. */
const char *room_expression(struct fleet *fleet, const struct room *room, struct tm_slice labels);
