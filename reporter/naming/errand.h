/* errand.h: work on a file that may lie on a server that does not answer.
 *
 * No timeout ends such a call, so it is made in a thread that lives only as long as the work. One that takes over a
 * second is left behind, and no further errand goes to the same place until it is back.
 * Threads: one at a time calls these functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ERRANDS_MAX_OVERDUE = 8 }; /* then none goes anywhere */

/* Zeroed at first. */
struct errands {
    struct errand *overdue[ERRANDS_MAX_OVERDUE];
    size_t overdue_count;
};

/* It may outlive its caller, so `job` must hold all that it uses. */
typedef void errand_work(void *job);

enum errand_outcome { ERRAND_DONE, ERRAND_OVERDUE, ERRAND_NOT_SENT };

/* Works on a copy of the job, which is copied back when it is done. `place` stands for the file system. */
enum errand_outcome errand_run(struct errands *errands, uint64_t place, errand_work *work, void *job, size_t job_bytes);
/* A thread that is still stuck is left behind. */
void errands_close(struct errands *errands);
