#include "common/base/background.h"

#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"

enum { NICENESS = 10, TURN_NS = 250000, TURNS_BETWEEN_RESTS = 24, REST_US = 1000, HELPED_TURNS_UNRESTED = 80 };

/* The first version of the kernel's struct sched_attr, which glibc 2.36 does not declare. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

static _Thread_local struct {
    const _Atomic enum tm_crowding *crowding; /* NULL on other threads */
    int64_t end_ns;
    unsigned count;
} turn; /* NOLINT(cppcoreguidelines-avoid-non-const-global-variables): it describes the thread itself. */

void tm_background_thread(const _Atomic enum tm_crowding *crowding)
{
    /* A yield gives up the rest of the thread's slice, so a longer one would starve it on a busy machine. */
    struct scheduling scheduling = {.size = sizeof scheduling,
                                    .policy = SCHED_OTHER,
                                    .nice = getpriority(PRIO_PROCESS, 0) + NICENESS,
                                    .slice_ns = TURN_NS};
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
    turn.crowding = crowding;
}

void tm_background_job(void)
{
    turn.end_ns = tm_monotonic_ns() + TURN_NS;
    turn.count = 0;
}

void tm_give_way(void)
{
    if (!turn.crowding || tm_monotonic_ns() < turn.end_ns)
        return;
    enum tm_crowding crowding = *turn.crowding;
    bool must_rest =
        crowding == TM_CROWDED || (crowding == TM_CROWDED_BY_HELPERS && turn.count >= HELPED_TURNS_UNRESTED);
    if (++turn.count % TURNS_BETWEEN_RESTS == 0 && must_rest)
        usleep(REST_US);
    else
        sched_yield();
    turn.end_ns = tm_monotonic_ns() + TURN_NS;
}

/* "0.31 0.20 0.18 2/415 7720": three averages, and then the threads that can run, of all. */
size_t tm_idle_cores_in(struct tm_slice loadavg, size_t cores)
{
    for (int i = 0; i < 3; i++)
        tm_slice_take_word(&loadavg);
    struct tm_slice threads = tm_slice_take_word(&loadavg);
    uint64_t runnable = 0;
    return tm_slice_take_u64(&threads, &runnable) ? cores - TM_MIN(cores, runnable) : cores;
}

size_t tm_idle_cores(void)
{
    struct tm_buffer text = {0};
    file_read_small(AT_FDCWD, "/proc/loadavg", &text);
    size_t idle = tm_idle_cores_in(tm_buffer_slice(&text), (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    tm_buffer_free(&text);
    return idle;
}
