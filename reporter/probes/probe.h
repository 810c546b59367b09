/* probe.h: a source that waits on something else: a file, a command, a server. Each runs in a thread of its own, so
 * that one that hangs delays no other sample. A pass takes whatever each has finished by then.
 * Threads: one thread calls these functions. */
#pragma once

#include <stdatomic.h>

#include "reporter/samples.h"

struct probe_limits {
    int64_t timeout_ms;
    size_t max_bytes;
    size_t max_series;
};

/* What one run is given. */
struct probe_run {
    const char *target;
    struct probe_limits limits;
    bool has_siblings;       /* there are other targets of its kind */
    const char *cookie_file; /* may be NULL */
    const atomic_bool *cancel;
    void *state; /* the kind's own, zeroed at first and kept between runs */
};

/* To add a source of this sort, define one of these in sources/, and give it a flag and a row in sampler.c. */
struct probe_kind {
    const char *name;
    const char *advice; /* for --check, when it fails */
    /* On failure, the samples that it added are still sent. */
    enum tm_status (*run)(const struct probe_run *run, struct samples *samples, struct tm_error *err);

    /* All optional. */
    char *(*public_target)(const char *target); /* without secrets; malloc'd */
    size_t state_size;
    void (*release_state)(void *state);
    bool burdens_target; /* so rest nine times as long as a run took */
};

struct probe;

/* Borrows the texts of `run`, and common_labels; fills in its cancel and state. `earlier` are the probes made so far:
 * where two would have the same target label, the later gets a number. NULL on failure. */
struct probe *probe_new(const struct probe_kind *kind, const struct probe_run *run, struct tm_slice common_labels,
                        struct probe *const *earlier, size_t earlier_count);
/* Cancels a run. A thread that is stuck in the kernel is left behind. Accepts NULL. */
void probe_free(struct probe *probe);

/* Starts a run, unless one is under way. */
void probe_kick(struct probe *probe);

struct probe_outcome {
    const struct probe_kind *kind;
    const char *target;
    size_t series;
    bool up;
    struct tm_error error;
};

/* Waits for the run that was kicked, up to its time limit. */
struct probe_outcome probe_await(struct probe *probe);

/* Adds its health, and its newest samples at the time of their reading. time_ms is the stamp for now_ms, which is
 * monotonic. They are written once, and stay live until the next run ends. */
void probe_report_health(struct probe *probe, struct samples *samples);
void probe_report_samples(struct probe *probe, int64_t time_ms, int64_t now_ms, struct samples *samples);
