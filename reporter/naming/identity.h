/* identity.h: reads who runs a process, and what program and version it is. */
#pragma once

#include "common/proc/root.h"
#include "reporter/naming/rules.h"

struct identity {
    struct name user;
    struct name program;
    struct name version; /* may be empty */
};

struct identifier;

/* Borrows both. NULL without memory. */
struct identifier *identifier_new(struct proc_root *root, const struct program_rules *rules);
void identifier_free(struct identifier *identifier); /* Accepts NULL. */

/* Whether a rule looks at cgroups, which can change while a process sleeps. */
bool identifier_reads_cgroups(const struct identifier *identifier);

/* False when the process has ended or memory ran out: a name made from part of the facts would be a wrong one. */
bool identifier_read(struct identifier *identifier, int32_t pid, uint64_t uid, struct tm_slice comm,
                     struct identity *out);
