#include "why/native/thread_roster.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/files.h"

enum {
    FIRST_INTERVAL_NS = 500 * 1000 * 1000,
    NS_PER_THREAD = 2 * 1000 * 1000,
    LARGE_RINGS = 2,
    LARGE_RING_BYTES = 2 << 20,
    SMALL_RING_BYTES = 512 << 10
};

static int order_by_id(const void *a, const void *b)
{
    return ((const struct roster_thread *)a)->id - ((const struct roster_thread *)b)->id;
}

static int order_busiest_first(const void *a, const void *b)
{
    const struct roster_thread *first = a, *second = b;
    int order = (first->cores < second->cores) - (first->cores > second->cores);
    return order ? order : order_by_id(a, b);
}

/* A thread that is new to us is judged by its whole life, as if that had been in the last interval. */
static void measure(struct roster_thread *thread, struct live_process *process, double seconds)
{
    char file[48];
    snprintf(file, sizeof file, "task/%" PRId32 "/schedstat", thread->id);
    struct tm_slice rest = live_read_file(process, file);
    struct tm_slice ran = tm_slice_take_word(&rest);
    tm_slice_take_word(&rest);
    struct tm_slice switched = tm_slice_take_word(&rest);
    uint64_t run_ns = 0, switches = 0;
    if (!tm_slice_take_u64(&ran, &run_ns) || !tm_slice_take_u64(&switched, &switches) || run_ns < thread->run_ns)
        return;

    thread->cores = (thread->cores + TM_MIN((double)(run_ns - thread->run_ns) / 1e9 / seconds, 1)) / 2;
    thread->switches_per_second = thread->switches ? (double)(switches - thread->switches) / seconds : 0;
    thread->run_ns = run_ns;
    thread->switches = switches;
}

static void list_threads(struct thread_roster *roster, const struct live_process *process)
{
    DIR *folder = folder_open(process->directory, "task");
    if (!folder)
        return;
    size_t known = roster->count;
    if (known)
        qsort(roster->threads, known, sizeof *roster->threads, order_by_id);
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct tm_slice name = tm_slice_of(entry->d_name);
        uint64_t id = 0;
        if (!tm_slice_take_u64(&name, &id))
            continue;
        struct roster_thread new = {.id = (int32_t)id, .listed = true};
        struct roster_thread *old = known ? bsearch(&new, roster->threads, known, sizeof new, order_by_id) : NULL;
        if (old)
            old->listed = true;
        else if (TM_RESERVE(roster->threads, roster->capacity, roster->count + 1))
            roster->threads[roster->count++] = new;
    }
    closedir(folder);
}

void thread_roster_open_rings(struct thread_roster *roster)
{
    roster->watched_count = 0;
    roster->watched_cores = roster->all_cores = 0;
    if (!roster->count)
        return;
    qsort(roster->threads, roster->count, sizeof *roster->threads, order_busiest_first);
    for (size_t i = ROSTER_MAX_WATCHED; i < roster->count; i++)
        perf_ring_close(&roster->threads[i].ring);

    for (size_t i = 0; i < roster->count; i++) {
        struct roster_thread thread = roster->threads[i];
        size_t ring_bytes = i < LARGE_RINGS ? LARGE_RING_BYTES : SMALL_RING_BYTES;
        roster->all_cores += thread.cores;
        if (i >= ROSTER_MAX_WATCHED)
            continue;
        if (!thread.ring.memory && !perf_ring_open(thread.id, ring_bytes, &thread.ring)) {
            roster->refusal = errno;
            continue;
        }
        roster->watched_cores += thread.cores;
        roster->threads[i] = roster->threads[roster->watched_count];
        roster->threads[roster->watched_count++] = thread;
    }
}

void thread_roster_update(struct thread_roster *roster, struct live_process *process)
{
    int64_t now_ns = tm_monotonic_ns(),
            elapsed_ns = roster->updated_ns ? now_ns - roster->updated_ns : FIRST_INTERVAL_NS;
    if (roster->switches_known && elapsed_ns < (int64_t)roster->count * NS_PER_THREAD)
        return;
    roster->switches_known = roster->updated_ns != 0;
    roster->updated_ns = now_ns;
    list_threads(roster, process);

    size_t kept = 0;
    roster->switches_per_second = 0;
    for (size_t i = 0; i < roster->count; i++) {
        struct roster_thread thread = roster->threads[i];
        if (!thread.listed) {
            perf_ring_close(&thread.ring);
            continue;
        }
        thread.listed = false;
        measure(&thread, process, (double)elapsed_ns / 1e9);
        roster->switches_per_second += thread.switches_per_second;
        roster->threads[kept++] = thread;
    }
    roster->count = kept;
    roster->watched_count = 0;
}

void thread_roster_close_rings(struct thread_roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        perf_ring_close(&roster->threads[i].ring);
    roster->watched_count = 0;
}

void thread_roster_free(struct thread_roster *roster)
{
    thread_roster_close_rings(roster);
    free(roster->threads);
}
