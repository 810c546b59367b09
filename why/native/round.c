#include "why/native/round.h"

#include <errno.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"

/* Whenever a thread is switched, the kernel switches its events and debug registers too. */
static const double HITS_PER_SWITCH = 0.3;
/* Opening, starting and closing an event each interrupt a thread that is running. */
static const double HITS_PER_EVENT = 3;

enum { LEAST_THREAD_HITS = 8 };

/* One event in one thread. */
struct armed_event {
    int fd;
    uint64_t id;
    uint32_t period, max_samples, samples;
    int64_t from_ns, until_ns;
};

struct thread_drain {
    struct armed_event *events;
    size_t event_count;
    int32_t thread;
    void (*visit)(void *context, const struct round_hit *hit);
    void *context;
};

double round_affordable_seconds(const struct thread_roster *roster, double overhead_hits)
{
    return overhead_hits / fmax(roster->switches_per_second * HITS_PER_SWITCH, 1);
}

/* Most of the bound goes by how much each thread runs. */
static double share_of_thread(const struct thread_roster *roster, const struct roster_thread *thread)
{
    double even = 1 / (double)roster->watched_count;
    return roster->watched_cores > 0 ? 0.3 * even + 0.7 * thread->cores / roster->watched_cores : even;
}

/* The ring is divided by need, where the events together need more than it holds. */
static void open_events(const struct round *round, const struct roster_thread *thread, double share,
                        struct armed_event *armed)
{
    double hits[ROUND_MAX_EVENTS], samples[ROUND_MAX_EVENTS], stack_room = 0, room = (double)thread->ring.bytes * 0.95;
    for (size_t i = 0; i < round->event_count; i++) {
        const struct round_event *event = &round->events[i];
        double sample_bytes = (double)perf_ring_sample_bytes(event->stack_bytes);
        hits[i] = fmax(event->max_hits * share, LEAST_THREAD_HITS);
        samples[i] = event->max_samples ? fmin(hits[i], ceil(event->max_samples * share) + 1) : hits[i];
        if (event->stack_bytes) {
            stack_room += samples[i] * sample_bytes;
        } else {
            hits[i] = samples[i] = fmin(samples[i], (double)thread->ring.bytes / 6 / sample_bytes);
            room -= samples[i] * sample_bytes;
        }
    }
    for (size_t i = 0; i < round->event_count; i++) {
        const struct round_event *event = &round->events[i];
        double fitting = event->stack_bytes && stack_room > room ? samples[i] * room / stack_room : samples[i];
        fitting = fmax(fitting, 1);
        hits[i] = event->frequent ? hits[i] : fitting;
        uint32_t period = (uint32_t)ceil(hits[i] / fitting);
        armed[i] = (struct armed_event){.period = period, .max_samples = (uint32_t)(hits[i] / period)};
        struct perf_event_request request = {event->breakpoint, event->stack_bytes, period};
        armed[i].fd = perf_ring_add_event(&thread->ring, request, &armed[i].id);
        /* A thread that has ended misses nothing. Any other failure, as under a debugger, leaves a blind spot. */
        if (armed[i].fd < 0 && errno != ESRCH)
            armed[i].from_ns = INT64_MAX;
    }
}

static void take_sample(void *context, const struct perf_sample *sample)
{
    const struct thread_drain *drain = context;
    for (size_t i = 0; i < drain->event_count; i++) {
        struct armed_event *armed = &drain->events[i];
        if (armed->fd < 0 || armed->id != sample->event_id)
            continue;
        bool last = ++armed->samples >= armed->max_samples;
        if (last)
            armed->until_ns = sample->time_ns;
        drain->visit(drain->context, &(struct round_hit){i, drain->thread, armed->period, last, sample});
    }
}

static double hits_of(const struct armed_event *armed)
{
    return (double)armed->samples * armed->period;
}

/* How long the event was armed in a thread, without the time that the thread lost to breakpoints meanwhile. */
static double undisturbed_seconds(const struct round *round, const struct armed_event *thread_events, size_t event)
{
    double seconds = fmax((double)(thread_events[event].until_ns - thread_events[event].from_ns) / 1e9, 1e-6), lost = 0;
    for (size_t i = 0; i < round->event_count; i++) {
        const struct armed_event *other = &thread_events[i];
        double overlap = fmin(seconds / fmax((double)(other->until_ns - other->from_ns) / 1e9, 1e-6), 1);
        if (round->events[i].breakpoint)
            lost += hits_of(other) * overlap * round->hit_seconds;
    }
    /* The cost of a hit is known only roughly, so a small remainder is mostly error. */
    return seconds > 2 * lost ? seconds - lost : seconds / 50;
}

static void sum_up(struct round *round, size_t index, struct armed_event armed[][ROUND_MAX_EVENTS], size_t thread_count)
{
    struct round_event *event = &round->events[index];
    double hits_per_second = 0;
    event->whole_until_ns = INT64_MAX;
    event->pace = 1;
    for (size_t thread = 0; thread < thread_count; thread++) {
        const struct armed_event *one = &armed[thread][index];
        event->whole_from_ns = TM_MAX(event->whole_from_ns, one->from_ns);
        event->whole_until_ns = TM_MIN(event->whole_until_ns, one->until_ns);
        if (!one->samples)
            continue;
        double seconds = undisturbed_seconds(round, armed[thread], index);
        event->spent |= one->samples >= one->max_samples;
        event->pace = fmin(event->pace, seconds * 1e9 / fmax((double)(one->until_ns - one->from_ns), 1e3));
        event->hits += hits_of(one);
        hits_per_second += hits_of(one) / seconds;
    }
    if (!thread_count || event->whole_until_ns < event->whole_from_ns)
        event->whole_until_ns = event->whole_from_ns;
    event->seconds =
        event->hits ? event->hits / hits_per_second : (double)(event->whole_until_ns - event->whole_from_ns) / 1e9;
}

void round_run(struct round *round, struct thread_roster *roster,
               void (*visit)(void *context, const struct round_hit *hit), void *context)
{
    struct armed_event armed[ROSTER_MAX_WATCHED][ROUND_MAX_EVENTS];
    size_t thread_count = roster->watched_count;
    for (size_t thread = 0; thread < thread_count; thread++)
        open_events(round, &roster->threads[thread], share_of_thread(roster, &roster->threads[thread]), armed[thread]);
    /* The busiest thread is the first to reach its bound, so it is started last. */
    for (size_t thread = thread_count; thread--;) {
        for (struct armed_event *one = armed[thread]; one < armed[thread] + round->event_count; one++) {
            int64_t now_ns = tm_monotonic_ns();
            if (one->fd >= 0)
                one->from_ns = perf_ring_start_event(one->fd, one->max_samples) ? now_ns : INT64_MAX;
        }
    }

    nanosleep(&(struct timespec){round->duration_ns / 1000000000, round->duration_ns % 1000000000}, NULL);

    for (size_t i = round->event_count; i--;) {
        for (size_t thread = 0; thread < thread_count; thread++) {
            armed[thread][i].until_ns = tm_monotonic_ns();
            if (armed[thread][i].fd >= 0)
                close(armed[thread][i].fd);
        }
    }
    for (size_t thread = 0; thread < thread_count; thread++) {
        struct thread_drain drain = {armed[thread], round->event_count, roster->threads[thread].id, visit, context};
        perf_ring_drain(&roster->threads[thread].ring, take_sample, &drain);
    }
    for (size_t i = 0; i < round->event_count; i++)
        sum_up(round, i, armed, thread_count);
    round->overhead_hits = (double)round->duration_ns / 1e9 * roster->switches_per_second * HITS_PER_SWITCH +
                           (double)round->event_count * roster->watched_cores * HITS_PER_EVENT;
}
