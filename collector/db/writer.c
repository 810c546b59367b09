#include "collector/db/writer.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/db/pages.h"
#include "common/base/clock.h"

enum {
    /* Pushes wait for a checkpoint, so it is kept short, unless that would make for very many. */
    SHORT_CHECKPOINT_FRAMES = 300,
    SHORT_CHECKPOINTS_APART_MS = 200,
    CHECKPOINT_FRAMES = 1000,
    /* Short reads that overlap without end keep the WAL from starting over. Past this, wait a moment for them. */
    INSIST_FRAMES = 4 * CHECKPOINT_FRAMES,
    BUSY_WAIT_MS = 20,
};

struct db_writer {
    sqlite3 *sql;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t answered;
    struct db_job *first;
    struct db_job **last_link;
    bool stopping;

    int most_frames;
    int wal_frames;
    int frames_at_checkpoint;
    int frames_at_insisting;
    int64_t checkpoint_ms;
};

struct waiting_call {
    struct db_writer *writer;
    db_work *work;
    void *context;
    struct tm_error *err;
    enum tm_status status;
    bool answered;
};

static int note_wal_size(void *context, sqlite3 *sql, const char *name, int frames)
{
    (void)sql;
    (void)name;
    struct db_writer *writer = context;
    if (frames <= writer->wal_frames)
        writer->frames_at_checkpoint = writer->frames_at_insisting = 0;
    writer->wal_frames = frames;
    return SQLITE_OK;
}

/* Here and not inside the commit, so that the push that filled the WAL is answered first. A checkpoint that fails
 * loses nothing, and the next commit reports a lasting cause. */
static void checkpoint_if_due(struct db_writer *writer)
{
    int64_t now_ms = tm_monotonic_ms(NULL);
    bool is_rested = now_ms - writer->checkpoint_ms >= SHORT_CHECKPOINTS_APART_MS;
    int due_frames = is_rested ? TM_MIN(SHORT_CHECKPOINT_FRAMES, writer->most_frames) : writer->most_frames;
    if (writer->wal_frames - writer->frames_at_checkpoint < due_frames)
        return;
    writer->checkpoint_ms = now_ms;
    bool insist = writer->frames_at_checkpoint && writer->wal_frames - writer->frames_at_insisting >= INSIST_FRAMES;
    sqlite3_wal_checkpoint_v2(writer->sql, NULL, insist ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE, NULL,
                              NULL);
    writer->frames_at_checkpoint = writer->wal_frames;
    if (insist)
        writer->frames_at_insisting = writer->wal_frames;
}

static struct db_job *take_job(struct db_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    while (!writer->first && !writer->stopping)
        pthread_cond_wait(&writer->posted, &writer->lock);
    struct db_job *job = writer->first;
    if (job && !(writer->first = job->next))
        writer->last_link = &writer->first;
    pthread_mutex_unlock(&writer->lock);
    return job;
}

static void *run_jobs(void *context)
{
    struct db_writer *writer = context;
    for (struct db_job *job; (job = take_job(writer));) {
        job->run(writer->sql, job->context);
        checkpoint_if_due(writer);
    }
    return NULL;
}

static void writer_free(struct db_writer *writer)
{
    sqlite3_wal_hook(writer->sql, NULL, NULL);
    pthread_cond_destroy(&writer->answered);
    pthread_cond_destroy(&writer->posted);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

enum tm_status db_writer_start(sqlite3 *sql, int64_t wal_bytes, struct db_writer **out, struct tm_error *err)
{
    struct db_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return tm_fail_memory(err);
    *writer = (struct db_writer){.sql = sql,
                                 .last_link = &writer->first,
                                 .most_frames = (int)TM_MAX(TM_MIN(wal_bytes / DB_PAGE_BYTES, CHECKPOINT_FRAMES), 1)};
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->posted, NULL);
    pthread_cond_init(&writer->answered, NULL);
    sqlite3_wal_hook(sql, note_wal_size, writer);
    sqlite3_busy_timeout(sql, BUSY_WAIT_MS);
    int code = pthread_create(&writer->thread, NULL, run_jobs, writer);
    if (code != 0) {
        writer_free(writer);
        return tm_fail(err, TM_IO, "start the writer thread: %s", strerror(code));
    }
    *out = writer;
    return TM_OK;
}

void db_writer_stop(struct db_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->posted);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    writer_free(writer);
}

void db_writer_post(struct db_writer *writer, struct db_job *job)
{
    job->next = NULL;
    pthread_mutex_lock(&writer->lock);
    *writer->last_link = job;
    writer->last_link = &job->next;
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->posted);
}

static void answer_call(sqlite3 *sql, void *context)
{
    struct waiting_call *call = context;
    struct db_writer *writer = call->writer;
    call->status = call->work(sql, call->context, call->err);
    pthread_mutex_lock(&writer->lock);
    call->answered = true;
    pthread_cond_broadcast(&writer->answered);
    pthread_mutex_unlock(&writer->lock);
}

enum tm_status db_writer_call(struct db_writer *writer, db_work *work, void *context, struct tm_error *err)
{
    struct waiting_call call = {.writer = writer, .work = work, .context = context, .err = err};
    struct db_job job = {.run = answer_call, .context = &call};
    db_writer_post(writer, &job);
    pthread_mutex_lock(&writer->lock);
    while (!call.answered)
        pthread_cond_wait(&writer->answered, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
    return call.status;
}
