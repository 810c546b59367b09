/* roster.h: which hosts there are, and when each last reported. */
#pragma once

#include "collector/history/reader.h"

struct roster_host {
    struct tm_slice name;
    int64_t last_seen_ms;
    int64_t interval_ms; /* its reporter's, or else the spacing of its samples; 0: unknown */
    bool has_heartbeat;  /* it sends a reporter's own series, so its silence means something */
};

struct roster {
    struct roster_host *hosts; /* by name, in the reader's arena */
    size_t count;
};

/* The hosts seen since start_ms, retired ones too; just one of them if `only` is not empty. */
struct roster roster_read(struct reader *reader, struct tm_slice only, int64_t start_ms);
struct roster_host *roster_find(struct roster roster, struct tm_slice name);

/* How long it may say nothing and still count as up: three reports. */
int64_t roster_patience_ms(const struct roster_host *host);
