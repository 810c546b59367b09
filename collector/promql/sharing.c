#include "collector/promql/sharing.h"

#include <stdlib.h>

#include "collector/store/scan.h"
#include "common/base/pool.h"

enum {
    SAMPLES_PER_BATCH = 64 * 1024, /* about half a millisecond */
    VALUES_PER_BATCH = 16 * 1024,
    /* With fewer, the work is mostly that on labels, which each thread repeats. */
    LEAST_SAMPLES_PER_SERIES = 32,
    MAX_HELPERS = 15,
    BATCHES_PER_THREAD = 4, /* that may wait to be pushed up */
    HELPER_PATIENCE_MS = 2,
};

/* In a batch's bytes, it is followed by its values, and by its labels padded to the size of a value. */
struct result_header {
    size_t first;
    size_t count;
    size_t label_bytes;
};

struct series_batch {
    struct tm_buffer results;
    bool is_done;
    enum tm_status status; /* of what followed the results; TM_NOT_FOUND for the end of the scan */
    struct tm_error error;
};

struct scan_helper {
    struct pool_job job;
    struct query query;
    struct stage stage;
    struct tm_error error;
};

struct scan_sharing {
    struct pool *pool;
    struct stage_replica replica;
    size_t batch_size;
    size_t slot_count;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t claimed;
    size_t pushed;
    bool has_ended; /* no further batch is wanted */
    size_t helpers_at_work;
    struct series_batch slots[]; /* batch n is in slot n % slot_count, and is its claimer's until it is done */
};

static size_t padded(size_t bytes)
{
    return (bytes + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

static enum tm_status keep_result(void *context, const struct series *series)
{
    struct series_batch *batch = context;
    struct result_header header = {series->first, series->count, series->labels.len};
    tm_buffer_add(&batch->results, &header, sizeof header);
    tm_buffer_add(&batch->results, series->values, series->count * sizeof(double));
    tm_buffer_add_slice(&batch->results, series->labels);
    tm_buffer_add(&batch->results, &(double){0}, padded(header.label_bytes) - header.label_bytes);
    return TM_OK;
}

static enum tm_status push_results(struct query *query, const struct series_batch *batch, struct sink out)
{
    if (batch->results.failed)
        return tm_fail_memory(query->err);
    for (struct tm_slice rest = tm_buffer_slice(&batch->results); rest.len;) {
        const struct result_header *header = (const void *)tm_slice_take(&rest, sizeof *header).ptr;
        const double *values = (const void *)tm_slice_take(&rest, header->count * sizeof(double)).ptr;
        struct tm_slice labels = {tm_slice_take(&rest, padded(header->label_bytes)).ptr, header->label_bytes};
        TM_TRY(query_work(query, header->count));
        TM_TRY(out.take(out.context, &(struct series){labels, values, header->first, header->count}));
    }
    if (batch->status != TM_OK && batch->status != TM_NOT_FOUND)
        *query->err = batch->error;
    return batch->status;
}

/* *position counts the series that this thread's scan has passed. */
static enum tm_status read_until(struct stage *stage, struct scan_task task, size_t *position, size_t from, size_t to)
{
    for (struct tm_slice labels; *position < to; ++*position) {
        TM_TRY(store_scan_next(task.scan, &labels, stage->query->err));
        if (*position < from)
            continue;
        size_t damaged = store_scan_damaged(task.scan);
        TM_TRY(task.take(task.context, labels));
        /* This scan now skips series that the others count. Damage that a checksum finds is met by all alike. */
        if (store_scan_damaged(task.scan) != damaged)
            return tm_fail(stage->query->err, TM_CORRUPT, "a block cannot be decoded: run tidemark check");
    }
    return TM_OK;
}

static bool can_claim(const struct scan_sharing *sharing)
{
    return !sharing->has_ended && sharing->claimed < sharing->pushed + sharing->slot_count;
}

/* With the lock, which it lets go meanwhile. */
static void do_next_batch(struct scan_sharing *sharing, struct stage *stage, struct scan_task task, size_t *position)
{
    size_t number = sharing->claimed++;
    struct series_batch *batch = &sharing->slots[number % sharing->slot_count];
    pthread_mutex_unlock(&sharing->lock);

    tm_buffer_clear(&batch->results);
    stage->out = (struct sink){keep_result, batch, false};
    batch->status = read_until(stage, task, position, number * sharing->batch_size, (number + 1) * sharing->batch_size);
    if (batch->status != TM_OK && batch->status != TM_NOT_FOUND)
        batch->error = *stage->query->err;

    pthread_mutex_lock(&sharing->lock);
    batch->is_done = true;
    sharing->has_ended |= batch->status != TM_OK;
    pthread_cond_broadcast(&sharing->changed);
}

enum tm_status sharing_help(struct stage *stage, struct scan_task task)
{
    struct scan_sharing *sharing = stage->query->sharing;
    size_t position = 0;
    pthread_mutex_lock(&sharing->lock);
    while (!sharing->has_ended && !pool_load(sharing->pool).waiting) {
        if (can_claim(sharing))
            do_next_batch(sharing, stage, task, &position);
        else
            tm_cond_wait_ms(&sharing->changed, &sharing->lock, HELPER_PATIENCE_MS);
    }
    pthread_mutex_unlock(&sharing->lock);
    return TM_OK;
}

/* A helper that fails before it claims a batch is not missed. */
static void run_helper(void *context, size_t worker)
{
    (void)worker;
    struct scan_helper *helper = context;
    struct scan_sharing *sharing = helper->query.sharing;
    if (stage_open(&helper->stage) == TM_OK)
        sharing->replica.run(&helper->stage, sharing->replica.context);
    stage_close(&helper->stage);

    pthread_mutex_lock(&sharing->lock);
    sharing->helpers_at_work--;
    pthread_cond_broadcast(&sharing->changed);
    pthread_mutex_unlock(&sharing->lock);
}

static void start_helper(struct scan_sharing *sharing, const struct stage *stage, const struct node *selector,
                         const struct store_scan *scan, struct scan_helper *helper)
{
    helper->job = (struct pool_job){.run = run_helper, .context = helper};
    helper->query = (struct query){.request = stage->query->request,
                                   .err = &helper->error,
                                   .sharing = sharing,
                                   .scan_nodes = {selector},
                                   .scan_count = 1};
    helper->stage = (struct stage){.query = &helper->query, .node = stage->node, .grid = stage->grid};
    if (store_scan_fork(scan, &helper->query.scans[0], &helper->error) != TM_OK)
        return;
    pthread_mutex_lock(&sharing->lock);
    sharing->helpers_at_work += pool_borrow(sharing->pool, &helper->job);
    pthread_mutex_unlock(&sharing->lock);
}

/* Pushes up what is ready, else does a batch itself, else waits. Returns when every helper has left. */
static enum tm_status lead(struct scan_sharing *sharing, struct stage *stage, struct scan_task task)
{
    const struct sink out = stage->out;
    size_t position = 0;
    enum tm_status status = TM_OK;
    pthread_mutex_lock(&sharing->lock);
    while (status == TM_OK) {
        struct series_batch *next = &sharing->slots[sharing->pushed % sharing->slot_count];
        if (next->is_done) {
            pthread_mutex_unlock(&sharing->lock);
            status = push_results(stage->query, next, out);
            pthread_mutex_lock(&sharing->lock);
            next->is_done = false;
            sharing->pushed++;
            sharing->has_ended |= status != TM_OK;
            pthread_cond_broadcast(&sharing->changed);
        } else if (can_claim(sharing)) {
            do_next_batch(sharing, stage, task, &position);
        } else {
            pthread_cond_wait(&sharing->changed, &sharing->lock);
        }
    }
    while (sharing->helpers_at_work)
        pthread_cond_wait(&sharing->changed, &sharing->lock);
    pthread_mutex_unlock(&sharing->lock);
    stage->out = out;
    return status == TM_NOT_FOUND ? TM_OK : status;
}

bool sharing_is_due(const struct stage *stage, struct scan_progress *progress)
{
    /* A look costs as much as thousands of samples, so a machine that stays busy is asked ever less often. */
    size_t pause = TM_MAX(progress->samples_at_last_look / 2, (size_t)SAMPLES_PER_BATCH / 2);
    if (progress->samples < progress->samples_at_last_look + pause)
        return false;
    progress->samples_at_last_look = progress->samples;
    struct pool *pool = stage->query->request->helpers;
    bool is_worthwhile =
        stage->grid.count <= VALUES_PER_BATCH && progress->samples >= progress->series * LEAST_SAMPLES_PER_SERIES;
    progress->spare_workers = pool && is_worthwhile ? pool_spare_workers(pool) : 0;
    return progress->spare_workers > 0;
}

enum tm_status sharing_lead(struct stage *stage, const struct node *selector, struct scan_task task,
                            struct stage_replica replica, struct scan_progress progress)
{
    struct query *query = stage->query;
    size_t helper_count = TM_MIN(progress.spare_workers, MAX_HELPERS);
    size_t slot_count = (helper_count + 1) * BATCHES_PER_THREAD;
    struct scan_sharing *sharing = calloc(1, sizeof *sharing + slot_count * sizeof(struct series_batch));
    struct scan_helper *helpers = calloc(helper_count + 1, sizeof *helpers);
    if (!sharing || !helpers) {
        free(sharing);
        free(helpers);
        return tm_fail_memory(query->err);
    }
    sharing->pool = query->request->helpers;
    sharing->replica = replica;
    sharing->slot_count = slot_count;
    sharing->batch_size =
        TM_MIN(VALUES_PER_BATCH / stage->grid.count, SAMPLES_PER_BATCH * progress.series / progress.samples + 1);
    pthread_mutex_init(&sharing->lock, NULL);
    tm_cond_init(&sharing->changed);

    for (size_t i = 0; i < helper_count; i++)
        start_helper(sharing, stage, selector, task.scan, &helpers[i]);
    enum tm_status status = lead(sharing, stage, task);

    for (size_t i = 0; i < helper_count; i++) {
        query->damaged_blocks += helpers[i].query.damaged_blocks;
        store_scan_close(helpers[i].query.scans[0]);
    }
    for (size_t i = 0; i < slot_count; i++)
        tm_buffer_free(&sharing->slots[i].results);
    pthread_cond_destroy(&sharing->changed);
    pthread_mutex_destroy(&sharing->lock);
    free(helpers);
    free(sharing);
    return status;
}
