#include "common/base/clock.h"

#include <time.h>

#include "common/base/slice.h"

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static int64_t read_ns(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t tm_wall_ms(const struct tm_clock *clock)
{
    return clock ? clock->wall_ms : read_ns(CLOCK_REALTIME) / NS_PER_MS;
}

int64_t tm_monotonic_ms(const struct tm_clock *clock)
{
    return clock ? clock->monotonic_ms : tm_monotonic_ns() / NS_PER_MS;
}

int64_t tm_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t tm_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void tm_clock_advance(struct tm_clock *clock, int64_t by_ms)
{
    clock->monotonic_ms += by_ms;
    clock->wall_ms += by_ms;
}

void tm_cond_init(pthread_cond_t *cond)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool tm_cond_wait_ns(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t timeout_ns)
{
    int64_t until_ns = tm_monotonic_ns() + TM_MAX(timeout_ns, 0);
    struct timespec until = {.tv_sec = until_ns / NS_PER_SECOND, .tv_nsec = until_ns % NS_PER_SECOND};
    return pthread_cond_timedwait(cond, mutex, &until) == 0;
}

bool tm_cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t timeout_ms)
{
    return tm_cond_wait_ns(cond, mutex, TM_MIN(TM_MAX(timeout_ms, 0), TM_DAYS(36500)) * NS_PER_MS);
}
