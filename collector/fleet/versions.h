/* versions.h: a program's versions, and when each ran. All of it lives in the reader's arena. */
#pragma once

#include "collector/fleet/fleet.h"

struct version {
    struct tm_slice name;
    struct tm_slice labels; /* the program's, and this version's */
    int64_t first_seen_ms;
    int64_t last_seen_ms;
    double hosts, processes; /* running now */
};

struct versions {
    struct version *items; /* in order of first sighting */
    size_t count;
};

/* `labels` has the program's name, and whatever else narrows it down. */
struct versions versions_read(struct fleet *fleet, struct tm_slice labels, int64_t start_ms);
const struct version *versions_find(struct versions versions, struct tm_slice name);
