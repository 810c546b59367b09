/* thread_roster.h: the busiest threads of a process, each with a ring for its samples. A zeroed struct is empty. */
#pragma once

#include "why/native/perf_ring.h"

enum { ROSTER_MAX_WATCHED = 32 };

struct roster_thread {
    int32_t id;
    struct perf_ring ring;
    double cores; /* how much it has run lately */
    double switches_per_second;
    uint64_t run_ns, switches; /* since it began */
    bool listed;
};

struct thread_roster {
    struct roster_thread *threads; /* the first watched_count have an open ring */
    size_t count, capacity, watched_count;
    double watched_cores, all_cores;
    double switches_per_second; /* of them all */
    bool switches_known;
    int64_t updated_ns;
    int refusal; /* the errno of the last ring that could not be opened */
};

/* Takes in new threads, and measures all. With hundreds of threads, it skips turns. */
void thread_roster_update(struct thread_roster *roster, struct live_process *process);
/* Gives rings to the busiest. */
void thread_roster_open_rings(struct thread_roster *roster);
/* A thread with a ring is slower to switch, even with nothing armed. */
void thread_roster_close_rings(struct thread_roster *roster);
void thread_roster_free(struct thread_roster *roster);
