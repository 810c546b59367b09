/* purge.h: which series a purge of a host takes. */
#pragma once

#include "common/prom/matchers.h"
#include "model/dialect.h"

/* A host's series are gone from the heads up to last_head, and from the segments made of those. */
struct purge {
    int64_t last_head;
    struct tm_slice hosts; /* packed labels, whose values are that host and then each that it relays for */
};

enum { PURGE_SELECTORS = 3 };

void purge_write_hosts(struct tm_slice host, const struct tm_slice *relayed, size_t relayed_count,
                       struct tm_buffer *out);
bool purge_takes(const struct purge *purge, struct host_names names);
/* Selectors that an index can answer. Whatever the purge takes, one of them matches. They live in the arena. */
enum tm_status purge_selectors(const struct purge *purge, struct tm_arena *arena, struct selector out[PURGE_SELECTORS],
                               struct tm_error *err);
