#include "common/base/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/background.h"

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
    size_t queue_limit;
    size_t background_cores;
    atomic_bool is_crowded;
    bool closing;
    struct worker workers[];
};

static void *work(void *context)
{
    struct worker *worker = context;
    struct pool *pool = worker->pool;
    if (pool->background_cores)
        tm_background_thread(&pool->is_crowded);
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
        pool->load.waiting--;
        pool->is_crowded = ++pool->load.running >= pool->background_cores;
        pthread_mutex_unlock(&pool->lock);
        tm_background_job();
        job->run(job->context, (size_t)(worker - pool->workers));
        pthread_mutex_lock(&pool->lock);
        pool->is_crowded = --pool->load.running >= pool->background_cores;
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

static bool enqueue(struct pool *pool, struct pool_job *job, bool is_bounded)
{
    pthread_mutex_lock(&pool->lock);
    bool fits = !is_bounded || pool->load.waiting + pool->load.running < pool->load.workers + pool->queue_limit;
    struct worker *woken = fits ? pool->idle : NULL;
    if (fits) {
        job->next = NULL;
        *(pool->first ? &pool->last->next : &pool->first) = job;
        pool->last = job;
        pool->load.waiting++;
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
    return enqueue(pool, job, true);
}

void pool_continue(struct pool *pool, struct pool_job *job)
{
    enqueue(pool, job, false);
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
