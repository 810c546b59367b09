#include "collector/ingest/commit_group.h"

#include <stdlib.h>

#include "common/base/clock.h"

enum {
    GATHER_MS = 50,
    LEAST_QUIET_MS = 40 * GATHER_MS, /* so the wait takes little of the sender's time */
    PAUSE_MS = 200 * GATHER_MS,      /* after a wait that nobody joined */
    MOST_SAMPLES = 20000,            /* a larger push is worth a commit of its own */
};

struct commit_group {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct commit_member *first;
    struct commit_member **last_link;
    int64_t last_arrival_ms; /* of a push that could wait */
    int64_t paused_until_ms;
    bool closing;
};

static void submit(struct commit_member *member)
{
    store_batch_submit(member->batch, member->done, member->context);
}

static void *gather(void *context)
{
    struct commit_group *group = context;
    pthread_mutex_lock(&group->lock);
    while (group->first || !group->closing) {
        if (!group->first) {
            pthread_cond_wait(&group->changed, &group->lock);
            continue;
        }
        if (!group->closing)
            tm_cond_wait_ms(&group->changed, &group->lock, GATHER_MS);
        struct commit_member *members = group->first;
        /* One sender that speaks for many sources in turn sends nothing while it waits, and would wait each time. */
        if (!members->next)
            group->paused_until_ms = tm_monotonic_ms(NULL) + PAUSE_MS;
        group->first = NULL;
        group->last_link = &group->first;
        pthread_mutex_unlock(&group->lock);
        for (struct commit_member *next; members; members = next) {
            next = members->next;
            submit(members);
        }
        pthread_mutex_lock(&group->lock);
    }
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

static void release(struct commit_group *group)
{
    pthread_cond_destroy(&group->changed);
    pthread_mutex_destroy(&group->lock);
    free(group);
}

enum tm_status commit_group_open(struct commit_group **out, struct tm_error *err)
{
    struct commit_group *group = malloc(sizeof *group);
    if (!group)
        return tm_fail_memory(err);
    *group = (struct commit_group){.last_link = &group->first};
    pthread_mutex_init(&group->lock, NULL);
    tm_cond_init(&group->changed);
    int cause = pthread_create(&group->thread, NULL, gather, group);
    if (cause) {
        release(group);
        return tm_fail(err, TM_IO, "cannot start a thread for pushes: %s", strerror(cause));
    }
    pthread_setname_np(group->thread, "commit group");
    *out = group;
    return TM_OK;
}

void commit_group_close(struct commit_group *group)
{
    if (!group)
        return;
    pthread_mutex_lock(&group->lock);
    group->closing = true;
    pthread_cond_signal(&group->changed);
    pthread_mutex_unlock(&group->lock);
    pthread_join(group->thread, NULL);
    release(group);
}

/* False if no other push is likely to join it. */
static bool join(struct commit_group *group, struct commit_member *member)
{
    int64_t now_ms = tm_monotonic_ms(NULL);
    pthread_mutex_lock(&group->lock);
    bool has_company = now_ms - group->last_arrival_ms < GATHER_MS && now_ms >= group->paused_until_ms;
    group->last_arrival_ms = now_ms;
    if (has_company) {
        if (!group->first)
            pthread_cond_signal(&group->changed);
        member->next = NULL;
        *group->last_link = member;
        group->last_link = &member->next;
    }
    pthread_mutex_unlock(&group->lock);
    return has_company;
}

void commit_group_submit(struct commit_group *group, struct commit_member *member, uint64_t samples, int64_t quiet_ms)
{
    if (quiet_ms < LEAST_QUIET_MS || samples > MOST_SAMPLES || !join(group, member))
        submit(member);
}
