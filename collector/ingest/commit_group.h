/* commit_group.h: lets the pushes of a large fleet share their commits.
 *
 * A commit costs more than all else that a reporter's push needs, and 5,000 hosts send one every 2 ms: too far apart to
 * meet at the disk by chance. But a sender that pushes seldom is in no hurry for its answer. So while such pushes keep
 * coming, they wait here for up to 50 ms, and go to the store together. One that comes alone does not wait,
 * and after a wait that no other push joined, none does for ten seconds.
 * Threads: any. */
#pragma once

#include "collector/store/batch.h"

struct commit_group;

/* The submitter's memory, until done() is called. */
struct commit_member {
    struct store_batch *batch;
    store_done *done;
    void *context;
    struct commit_member *next;
};

enum tm_status commit_group_open(struct commit_group **out, struct tm_error *err);
/* Submits what waits. Accepts NULL. */
void commit_group_close(struct commit_group *group);

/* As store_batch_submit(), for a push of so many samples whose sender had been quiet for quiet_ms. */
void commit_group_submit(struct commit_group *group, struct commit_member *member, uint64_t samples, int64_t quiet_ms);
