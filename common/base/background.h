/* background.h: threads whose long work must not delay the others.
 *
 * Niceness alone lowers a thread's share of the CPU, but once it has a core it keeps that until the next tick, up to
 * 4 ms later. So such a thread works in short turns, and offers its core after each. While such threads have every
 * core, they also rest now and then: a container or virtual machine that uses up its CPU quota is stopped as a whole.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/base/slice.h"

/* Whether such threads have every core. One job that has taken idle cores gives them back soon, and so rests later. */
enum tm_crowding { TM_UNCROWDED, TM_CROWDED_BY_HELPERS, TM_CROWDED };

/* Makes the calling thread one of them for good. It borrows `crowding`. */
void tm_background_thread(const _Atomic enum tm_crowding *crowding);
/* Begins a full turn, so that short work is never interrupted. */
void tm_background_job(void);
/* Long work calls this often, and not under a lock. It does nothing on other threads. */
void tm_give_way(void);

/* How many of the machine's cores have nothing to run just now, by /proc/loadavg; all of them if it cannot tell. */
size_t tm_idle_cores(void);
size_t tm_idle_cores_in(struct tm_slice loadavg, size_t cores);
