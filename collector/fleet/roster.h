/* roster.h: which hosts there are, and when each last reported. */
#pragma once

#include "collector/fleet/fleet.h"

enum { ROSTER_MOST_GONE = 1000 }; /* that are listed, where they may be left out */

struct roster_host {
    struct tm_slice name;
    int64_t last_seen_ms;
    int64_t interval_ms; /* its reporter's, or else the spacing of its samples; 0: unknown */
    bool has_heartbeat;  /* something describes the host itself, so its silence means something */
    unsigned dialects;   /* a bit for each of dialects[] that describes it */
};

struct roster {
    struct roster_host *hosts; /* by name, in the reader's arena */
    size_t count;
    bool leaves_out_gone;
};

struct roster_request {
    int64_t start_ms;        /* those seen since then */
    struct tm_slice only;    /* if not empty, just that one */
    struct tm_slice after;   /* only those whose names come later */
    size_t limit;            /* 0: none */
    bool may_leave_out_gone; /* all that no longer report, if they would crowd out those that do */
    bool needs_heartbeat;
};

/* Retired hosts are in it too. */
struct roster roster_read(struct fleet *fleet, struct roster_request request);
struct roster_host *roster_find(struct roster roster, struct tm_slice name);

/* How long it may say nothing and still count as up: three reports. */
int64_t roster_patience_ms(const struct roster_host *host);
