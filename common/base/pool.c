#include "common/base/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/background.h"
#include "common/base/slice.h"

/* An idle worker has a wake-up of its own, so that the one that worked last works next: its caches and its part of
 * the heap are warm, and a light load touches the memory of one thread alone. */
struct worker {
    struct pool *pool;
    pthread_t thread;
    pthread_cond_t wake;
    bool is_idle;
    struct worker *next_idle;
};

struct pool {
    pthread_mutex_t lock;
    struct pool_job *first;
    struct pool_job *last;
    struct worker *idle;
    struct pool_load load;
    size_t borrowed; /* workers */
    size_t queue_limit;
    size_t background_cores;
    size_t (*idle_cores)(void);
    _Atomic enum tm_crowding crowding;
    bool closing;
    struct worker workers[];
};

static void note_crowding(struct pool *pool)
{
    pool->crowding = pool->load.running >= pool->background_cores                    ? TM_CROWDED
                     : pool->load.running + pool->borrowed >= pool->background_cores ? TM_CROWDED_BY_HELPERS
                                                                                     : TM_UNCROWDED;
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct pool *pool = worker->pool;
    if (pool->background_cores)
        tm_background_thread(&pool->crowding);
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->closing) {
        struct pool_job *job = pool->first;
        if (!job) {
            worker->is_idle = true;
            worker->next_idle = pool->idle;
            pool->idle = worker;
            while (worker->is_idle && !pool->closing)
                pthread_cond_wait(&worker->wake, &pool->lock);
            continue;
        }
        pool->first = job->next;
        bool is_borrowed = job->is_borrowing;
        pool->load.waiting -= !is_borrowed;
        pool->load.running += !is_borrowed;
        note_crowding(pool);
        pthread_mutex_unlock(&pool->lock);
        tm_background_job();
        job->run(job->context, (size_t)(worker - pool->workers));
        pthread_mutex_lock(&pool->lock);
        *(is_borrowed ? &pool->borrowed : &pool->load.running) -= 1;
        note_crowding(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

enum tm_status pool_open(const struct pool_options *options, struct pool **out, struct tm_error *err)
{
    struct pool *pool = calloc(1, sizeof *pool + (options->workers * sizeof(struct worker)));
    if (!pool)
        return tm_fail_memory(err);
    pthread_mutex_init(&pool->lock, NULL);
    pool->queue_limit = options->queue_limit;
    pool->background_cores = options->background_cores;
    pool->idle_cores = options->idle_cores;
    for (; pool->load.workers < options->workers; pool->load.workers++) {
        struct worker *worker = &pool->workers[pool->load.workers];
        worker->pool = pool;
        pthread_cond_init(&worker->wake, NULL);
        int cause = pthread_create(&worker->thread, NULL, work, worker);
        if (cause) {
            pool_close(pool);
            return tm_fail(err, TM_IO, "cannot start %zu %s threads: %s", options->workers, options->name,
                           strerror(cause));
        }
        pthread_setname_np(worker->thread, options->name);
    }
    *out = pool;
    return TM_OK;
}

enum admission { IF_QUEUE_HAS_ROOM, IF_WORKER_IS_SPARE, ALWAYS };

static size_t count_spare(const struct pool *pool)
{
    size_t most = TM_MIN(pool->load.workers, pool->background_cores);
    return most - TM_MIN(most, pool->load.running + pool->load.waiting + pool->borrowed);
}

static bool is_admitted(const struct pool *pool, enum admission admission)
{
    if (admission == IF_WORKER_IS_SPARE)
        return count_spare(pool) > 0;
    return admission == ALWAYS || pool->load.waiting + pool->load.running < pool->load.workers + pool->queue_limit;
}

static bool enqueue(struct pool *pool, struct pool_job *job, enum admission admission)
{
    pthread_mutex_lock(&pool->lock);
    bool fits = is_admitted(pool, admission);
    struct worker *woken = fits ? pool->idle : NULL;
    if (fits) {
        job->next = NULL;
        job->is_borrowing = admission == IF_WORKER_IS_SPARE;
        *(pool->first ? &pool->last->next : &pool->first) = job;
        pool->last = job;
        *(job->is_borrowing ? &pool->borrowed : &pool->load.waiting) += 1;
        pool->load.borrowings += job->is_borrowing;
    }
    if (woken) {
        pool->idle = woken->next_idle;
        woken->is_idle = false;
    }
    pthread_mutex_unlock(&pool->lock);
    if (woken)
        pthread_cond_signal(&woken->wake);
    return fits;
}

bool pool_submit(struct pool *pool, struct pool_job *job)
{
    return enqueue(pool, job, IF_QUEUE_HAS_ROOM);
}

void pool_continue(struct pool *pool, struct pool_job *job)
{
    enqueue(pool, job, ALWAYS);
}

size_t pool_spare_workers(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t spare = count_spare(pool);
    pthread_mutex_unlock(&pool->lock);
    size_t idle = spare && pool->idle_cores ? pool->idle_cores() : spare;
    return TM_MIN(spare, idle);
}

bool pool_borrow(struct pool *pool, struct pool_job *job)
{
    return enqueue(pool, job, IF_WORKER_IS_SPARE);
}

struct pool_load pool_load(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct pool_load load = pool->load;
    pthread_mutex_unlock(&pool->lock);
    return load;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->load.workers; i++) {
        pthread_cond_signal(&pool->workers[i].wake);
        pthread_join(pool->workers[i].thread, NULL);
    }
    for (size_t i = 0; i < pool->load.workers; i++)
        pthread_cond_destroy(&pool->workers[i].wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
