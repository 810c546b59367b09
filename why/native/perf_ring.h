/* perf_ring.h: one thread's events of perf_event_open(2), and the ring into which the kernel writes their samples.
 *
 * An event is a hardware breakpoint or the thread's page faults. Neither changes the process's memory, the kernel
 * switches an event off after a set number of samples, and all of it ends with our descriptors, however we end. */
#pragma once

#include "why/process/modules.h"

enum { PERF_RING_MAX_ARGUMENTS = 3 };

struct perf_ring {
    int32_t thread; /* 0: our own */
    int fd;
    char *memory; /* NULL when closed */
    size_t bytes; /* for samples */
};

struct perf_event_request {
    uint64_t breakpoint;  /* an instruction's address, or 0 for page faults */
    uint32_t stack_bytes; /* copied with each sample; a multiple of 8 */
    uint32_t period;      /* one of so many hits is a sample */
};

struct perf_sample {
    uint64_t event_id;
    int64_t time_ns; /* monotonic */
    uint64_t fault_address;
    uint64_t arguments[PERF_RING_MAX_ARGUMENTS]; /* at a function's entry */
    uint64_t result;                             /* after its return */
    struct thread_snapshot snapshot;             /* its stack is borrowed for the visit */
};

/* Takes less than wanted_bytes, a power of two, if no more memory may be locked. False with errno set. */
bool perf_ring_open(int32_t thread, size_t wanted_bytes, struct perf_ring *ring);
void perf_ring_close(struct perf_ring *ring);

/* The room that one sample takes. */
size_t perf_ring_sample_bytes(uint32_t stack_bytes);
/* Returns a descriptor, or -1 with errno set. The event is off until it is started, and can be started only once. */
int perf_ring_add_event(const struct perf_ring *ring, struct perf_event_request request, uint64_t *event_id);
bool perf_ring_start_event(int event, uint32_t max_samples);

/* Passes the waiting samples, oldest first. */
void perf_ring_drain(struct perf_ring *ring, void (*visit)(void *context, const struct perf_sample *sample),
                     void *context);

/* What a breakpoint costs a thread each time it is hit, as measured on ourselves. 0 where breakpoints do not work. */
double perf_ring_hit_seconds(uint32_t stack_bytes);
