/* clock_guard.h: keeps a wrong wall clock from expiring anything. It follows two times, and both are stored.
 *
 * The expiry time decides what is old. It moves at most twice as fast as real time, so a jump to 2099 costs nothing but
 * that samples age twice as fast while it lasts. It follows a step back at once while the file is young, as the file
 * may have been made under the wrong clock. An older file waits to see the step last.
 *
 * The believed time is the wall clock, but goes on steadily through a large jump, until that has lasted for a day.
 * Threads: one loads, ticks and saves; any may ask. */
#pragma once

#include "collector/db/statement.h"
#include "common/base/clock.h"

struct clock_guard {
    const struct tm_clock *clock;
    _Atomic int64_t expiry_ms;
    _Atomic int64_t believed_offset_ms; /* from the monotonic clock */
    int64_t confirmed_for_ms;           /* running time in which the wall clock was not behind expiry_ms */
    int64_t doubted_for_ms;             /* running time in which it has not been believed */
    int64_t ticked_ms;                  /* monotonic */
};

enum tm_status clock_guard_load(struct clock_guard *guard, const struct tm_clock *clock, sqlite3 *sql,
                                struct tm_error *err);
enum tm_status clock_guard_save(const struct clock_guard *guard, sqlite3 *sql, struct tm_error *err);
/* Returns the running time since the last tick. */
int64_t clock_guard_tick(struct clock_guard *guard);
int64_t clock_guard_believed_ms(const struct clock_guard *guard);
