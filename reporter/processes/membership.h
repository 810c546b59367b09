/* membership.h: the cgroup that a process is in, and the program that it belongs to. */
#pragma once

#include "reporter/processes/process_table.h"

struct whereabouts {
    struct cgroup_path memory;
    struct cgroup_path pids; /* empty unless v1 gives it another path */
    struct placement placement;
};

/* All is empty for a process with no cgroup. False without memory. */
bool membership_locate(struct process_table *table, const struct process *process, struct whereabouts *out);

/* Names a process, and moves it to that program. `settled` says that it has run the same one for a while.
 * False when that has to be tried again. */
bool membership_renew(struct process_table *table, struct process *process, const struct proc_stat *stat, uint64_t uid,
                      bool settled);
