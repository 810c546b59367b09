/* round.h: a fraction of a second in which a few events are armed on all watched threads, each for a bounded number
 * of hits. The bound also keeps the samples within the rings, so none is lost while we sleep. */
#pragma once

#include "why/native/thread_roster.h"

/* The processor has four debug registers. Page faults need none. */
enum { ROUND_MAX_BREAKPOINTS = 4, ROUND_MAX_EVENTS = ROUND_MAX_BREAKPOINTS + 1 };

struct round_event {
    uint64_t breakpoint; /* 0: page faults */
    uint32_t stack_bytes;
    double max_hits;    /* in all threads together, roughly */
    double max_samples; /* 0: as many as fit */
    bool frequent;      /* if not all hits can be samples, take every so many, rather than only the first */

    /* Filled in by the round. */
    double hits;
    double seconds; /* the time that the process, undisturbed, takes for those hits */
    bool spent;     /* a thread reached its bound */
    /* In between these, every hit in a watched thread was seen. */
    int64_t whole_from_ns, whole_until_ns;
    double pace; /* what the process did in that time, as a share of what it does undisturbed */
};

struct round_hit {
    size_t event;
    int32_t thread;
    double weight; /* the hits that it stands for */
    bool last;     /* of this event in this thread: later hits went unseen */
    const struct perf_sample *sample;
};

struct round {
    struct round_event events[ROUND_MAX_EVENTS]; /* started in this order */
    size_t event_count;
    int64_t duration_ns;
    double hit_seconds;

    /* Filled in by the round: what the events cost beside their hits, counted in hits. */
    double overhead_hits;
};

/* How long events may stay armed before their overhead reaches so many hits. */
double round_affordable_seconds(const struct thread_roster *roster, double overhead_hits);

/* Sleeps through the round, then passes the hits: thread by thread, and each thread's in order of time. */
void round_run(struct round *round, struct thread_roster *roster,
               void (*visit)(void *context, const struct round_hit *hit), void *context);
