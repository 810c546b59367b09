/* identity.h: reads who runs a process, where, and what program and version it is. */
#pragma once

#include "common/proc/root.h"
#include "common/proc/runtime.h"
#include "reporter/naming/rules.h"

/* All but the first two may be empty. */
enum identity_part {
    IDENTITY_USER,
    IDENTITY_PROGRAM,
    IDENTITY_UNIT,
    IDENTITY_CONTAINER,
    IDENTITY_NAMESPACE,
    IDENTITY_WORKLOAD,
    IDENTITY_VERSION,
    IDENTITY_PART_COUNT
};

struct identity {
    struct name parts[IDENTITY_PART_COUNT];
    struct name origin; /* see origin.h; empty where it is not known, or a rule gave the name */
    enum runtime runtime;
    bool is_32_bit;
    bool is_provisional; /* one of its files lies on a file system that does not answer */
};

/* What is known of a process before its identity is read. */
struct identity_clues {
    int32_t pid;
    uint64_t uid;
    struct tm_slice comm;
    const char *cgroup;
    const char *image_tag;
    const char *known_name; /* these two are NULL unless it has run the same program for a while */
    const char *known_origin;
};

struct identifier;

/* Borrows both. NULL without memory. */
struct identifier *identifier_new(struct proc_root *root, const struct program_rules *rules);
void identifier_free(struct identifier *identifier); /* Accepts NULL. */

/* Whether a rule looks at cgroups, which can change while a process sleeps. */
bool identifier_reads_cgroups(const struct identifier *identifier);

/* Fills all but the names of its unit and container. False when the process has ended or memory ran out: a name made
 * from part of the facts would be a wrong one. */
bool identifier_read(struct identifier *identifier, const struct identity_clues *clues, struct identity *out);
