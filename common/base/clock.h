/* clock.h: time as an argument. Wall time stamps samples; monotonic time measures intervals. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define TM_SECONDS(n) ((int64_t)(n)*1000)
#define TM_MINUTES(n) (TM_SECONDS(n) * 60)
#define TM_HOURS(n) (TM_MINUTES(n) * 60)
#define TM_DAYS(n) (TM_HOURS(n) * 24)

/* A clock that a test moves by hand. Wherever a clock is taken, NULL is the system's. */
struct tm_clock {
    _Atomic int64_t wall_ms;
    _Atomic int64_t monotonic_ms;
};

int64_t tm_wall_ms(const struct tm_clock *clock);
int64_t tm_monotonic_ms(const struct tm_clock *clock);
void tm_clock_advance(struct tm_clock *clock, int64_t by_ms);
/* Always the system's: for budgets and timings. */
int64_t tm_monotonic_ns(void);
/* The CPU time of the calling thread. */
int64_t tm_thread_cpu_ns(void);

/* Waits on the monotonic clock. False when the time ran out. */
bool tm_cond_wait_ns(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t timeout_ns);
bool tm_cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t timeout_ms);
/* A condition variable for those two must come from here. */
void tm_cond_init(pthread_cond_t *cond);
