#include "reporter/naming/errand.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* Few pages of it are touched. ThreadSanitizer needs the rest. */
enum { MAPPING_BYTES = 1536 << 10, PATIENCE_SECONDS = 1 };

/* It lies at the bottom of its thread's stack. That is our own mapping, since glibc would keep the pages of its. */
struct errand {
    pthread_t thread;
    sem_t done;
    uint64_t place;
    errand_work *work;
    max_align_t job[];
};

static void *run(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->job);
    sem_post(&errand->done);
    return NULL;
}

/* NULL if there is no thread to be had. */
static struct errand *start(uint64_t place, errand_work *work, const void *job, size_t job_bytes)
{
    struct errand *errand =
        mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (errand == MAP_FAILED)
        return NULL;
    errand->place = place;
    errand->work = work;
    memcpy(errand->job, job, job_bytes);
    sem_init(&errand->done, 0, 0);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, (char *)errand + MAPPING_BYTES / 16, MAPPING_BYTES - MAPPING_BYTES / 16);
    int failure = pthread_create(&errand->thread, &attributes, run, errand);
    pthread_attr_destroy(&attributes);
    if (failure)
        munmap(errand, MAPPING_BYTES);
    return failure ? NULL : errand;
}

static bool await(struct errand *errand)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    while (sem_clockwait(&errand->done, CLOCK_MONOTONIC, &deadline) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

static void finish(struct errand *errand, void *job, size_t job_bytes)
{
    pthread_join(errand->thread, NULL);
    if (job)
        memcpy(job, errand->job, job_bytes);
    sem_destroy(&errand->done);
    munmap(errand, MAPPING_BYTES);
}

static void finish_latecomers(struct errands *errands)
{
    for (size_t i = errands->overdue_count; i-- > 0;) {
        if (sem_trywait(&errands->overdue[i]->done) == 0) {
            finish(errands->overdue[i], NULL, 0);
            errands->overdue[i] = errands->overdue[--errands->overdue_count];
        }
    }
}

enum errand_outcome errand_run(struct errands *errands, uint64_t place, errand_work *work, void *job, size_t job_bytes)
{
    finish_latecomers(errands);
    for (size_t i = 0; i < errands->overdue_count; i++) {
        if (errands->overdue[i]->place == place || errands->overdue_count == ERRANDS_MAX_OVERDUE)
            return ERRAND_NOT_SENT;
    }
    struct errand *errand = start(place, work, job, job_bytes);
    if (errand && !await(errand)) {
        errands->overdue[errands->overdue_count++] = errand;
        return ERRAND_OVERDUE;
    }
    /* A host that has run out of threads still needs its programs named. */
    if (errand)
        finish(errand, job, job_bytes);
    else
        work(job);
    return ERRAND_DONE;
}

void errands_close(struct errands *errands)
{
    finish_latecomers(errands);
    while (errands->overdue_count)
        pthread_detach(errands->overdue[--errands->overdue_count]->thread);
}
