#include "collector/store/journal/journal.h"

#include <stdlib.h>

#include "collector/store/format/checksum.h"
#include "collector/store/journal/label_copy.h"

enum {
    GROUP_BYTES = 1 << 20, /* a larger push gets a row to itself */
    MOST_SERIES_RETRIED = 10000,
    LINGER_NS_A_PUSH = 300000,
    MAX_LINGER_NS = 2000000,
    KEPT_BUFFER_BYTES = 256 * 1024,
};

struct journal {
    struct store *store;
    struct db_job job;

    pthread_mutex_t lock;
    pthread_cond_t idle;
    pthread_cond_t gathered;
    struct journal_push *first;
    struct journal_push **last_link;
    bool posted;
    size_t waiting;
    size_t expected; /* how many pushes were under way during the last commit */

    /* The writer thread's. */
    sqlite3_stmt *insert;
    sqlite3_stmt *insert_copy;
    ZSTD_CCtx *zstd;
    struct tm_buffer labels;
    struct tm_buffer row;
    int64_t answered_ns; /* the last group */
    size_t header_bytes; /* of the row, if it introduces series; else 0 */
};

/* The waiting pushes of one head, from the front. A commit costs far more than a small push, so where several
 * senders were busy just now, it waits a moment for as many again. A lone sender never waits. NULL if none came. */
static struct journal_push *take_group(struct journal *journal, size_t *count)
{
    pthread_mutex_lock(&journal->lock);
    if (journal->waiting < journal->expected)
        tm_cond_wait_ns(&journal->gathered, &journal->lock,
                        (int64_t)TM_MIN((journal->expected - journal->waiting) * LINGER_NS_A_PUSH, MAX_LINGER_NS));
    journal->expected = 0;
    struct journal_push *first = journal->first;
    if (!first) {
        pthread_mutex_unlock(&journal->lock);
        return NULL;
    }
    struct journal_push *last = first;
    size_t bytes = first->encoded.len;
    for (*count = 1; last->next && last->next->head == first->head && (bytes += last->next->encoded.len) <= GROUP_BYTES;
         ++*count)
        last = last->next;
    journal->waiting -= *count;
    if (!(journal->first = last->next))
        journal->last_link = &journal->first;
    last->next = NULL;
    pthread_mutex_unlock(&journal->lock);
    return first;
}

static bool build_row(struct journal *journal, const struct journal_push *group, size_t series, int64_t number)
{
    struct head *head = group->head;
    struct row_header header = {journal->store->options.min_interval_ms, head->journalled_series,
                                series - head->journalled_series};
    tm_buffer_clear(&journal->labels);
    tm_buffer_clear(&journal->row);
    if (header.new_series)
        catalog_describe(head->catalog, head->journalled_series, series, &journal->labels);
    row_put_header(header, &journal->labels, catalog_bases(head->catalog), journal->zstd, &journal->row);
    journal->header_bytes = header.new_series ? journal->row.len : 0;
    size_t samples = 0;
    for (const struct journal_push *push = group; push; push = push->next) {
        tm_buffer_add_slice(&journal->row, tm_buffer_slice(&push->encoded));
        samples += push->count;
    }
    checksum_add(&journal->row, number);
    return !journal->labels.failed && !journal->row.failed && head_reserve(head, series, samples);
}

static enum tm_status insert_row(struct journal *journal, sqlite3 *sql, const int64_t columns[4], struct tm_error *err)
{
    if (!journal->insert)
        TM_TRY(db_prepare(sql, &journal->insert, err, "INSERT INTO journal VALUES (?, ?, ?, ?, ?)", ""));
    for (int i = 0; i < 4; i++)
        sqlite3_bind_int64(journal->insert, i + 1, columns[i]);
    sqlite3_bind_blob64(journal->insert, 5, journal->row.data, journal->row.len, SQLITE_STATIC);
    enum tm_status status = db_step(journal->insert, err);
    sqlite3_reset(journal->insert);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status insert_with_copy(struct journal *journal, sqlite3 *sql, const int64_t columns[4],
                                       struct tm_error *err)
{
    struct tm_slice header = {journal->row.data, journal->header_bytes};
    TM_TRY(db_exec(sql, "BEGIN IMMEDIATE", err));
    enum tm_status status = label_copy_insert(&journal->insert_copy, sql, columns[0], columns[1], header, err);
    if (status == TM_OK)
        status = insert_row(journal, sql, columns, err);
    return db_end_transaction(sql, status, err);
}

static enum tm_status write_row(struct journal *journal, sqlite3 *sql, const int64_t columns[4], struct tm_error *err)
{
    TM_TRY(
        disk_reserve_admit(db_reserve(journal->store->db), (int64_t)(journal->row.len + journal->header_bytes), err));
    if (!journal->header_bytes)
        return insert_row(journal, sql, columns, err);
    enum tm_status status = insert_with_copy(journal, sql, columns, err);
    /* Damage among the copies is no reason to refuse samples. */
    return status == TM_CORRUPT ? insert_row(journal, sql, columns, err) : status;
}

static enum tm_status commit_group(struct journal *journal, sqlite3 *sql, const struct journal_push *group,
                                   int64_t now_ms, struct tm_error *err)
{
    struct store *store = journal->store;
    struct head *head = group->head;
    size_t series = head->journalled_series;
    for (const struct journal_push *push = group; push; push = push->next)
        series = TM_MAX(series, push->series_end);
    /* On a full disk each try would describe all those series again. The upkeep notices when there is room. */
    if (series - head->journalled_series > MOST_SERIES_RETRIED && state_check_writing(store, NULL) != TM_OK)
        return tm_fail(err, TM_IO, "the disk has been full or failing since the last write");
    pthread_mutex_lock(&store->lock);
    bool reserved = state_reserve_span(store);
    int64_t number = store->last_row + 1;
    int64_t total_bytes = store->journal_bytes;
    pthread_mutex_unlock(&store->lock);
    if (!reserved || !build_row(journal, group, series, number))
        return tm_fail_memory(err);

    int64_t bytes = (int64_t)journal->row.len;
    int64_t began_ns = tm_monotonic_ns();
    TM_TRY(write_row(journal, sql, (int64_t[]){number, head->number, now_ms, total_bytes + bytes}, err));
    store->counters.commit_ns += tm_monotonic_ns() - began_ns;
    head->journalled_series = series;
    pthread_mutex_lock(&store->lock);
    state_note_row(store, head->number, number, bytes);
    pthread_mutex_unlock(&store->lock);
    return TM_OK;
}

static void shed_large_buffers(struct journal *journal)
{
    if (journal->row.capacity > KEPT_BUFFER_BYTES)
        tm_buffer_free(&journal->row);
    if (journal->labels.capacity > KEPT_BUFFER_BYTES)
        tm_buffer_free(&journal->labels);
}

static void wake_upkeep_if_due(struct store *store, struct head *head)
{
    if (!state_head_is_full(store, head))
        return;
    pthread_mutex_lock(&store->lock);
    if (!store->upkeep_is_woken)
        pthread_cond_broadcast(&store->changed);
    store->upkeep_is_woken = true;
    pthread_mutex_unlock(&store->lock);
}

static void store_group(struct journal *journal, sqlite3 *sql, struct journal_push *group, size_t count)
{
    struct store *store = journal->store;
    struct tm_error err = {0};
    int64_t now_ms = tm_wall_ms(store->options.clock);
    enum tm_status status = commit_group(journal, sql, group, now_ms, &err);
    *(status == TM_OK ? &store->counters.commits : &store->counters.commit_failures) += 1;
    state_note_write(store, status, &err);
    if (status != TM_OK)
        tm_error_prepend(&err, "cannot store samples");
    for (struct journal_push *push = group; status == TM_OK && push; push = push->next)
        head_add(push->head, push->samples, push->count, store->options.min_interval_ms, now_ms, &push->outcome);
    wake_upkeep_if_due(store, group->head);
    pthread_mutex_lock(&journal->lock);
    journal->expected = count + journal->waiting;
    pthread_mutex_unlock(&journal->lock);
    for (struct journal_push *push = group, *next; push; push = next) {
        next = push->next;
        push->end(push, status, &err);
    }
    shed_large_buffers(journal);
}

static void flush(sqlite3 *sql, void *context)
{
    struct journal *journal = context;
    size_t count = 0;
    struct journal_push *group = take_group(journal, &count);
    /* Senders that came straight back will again. To wait for all of them at once saves being woken by the first. */
    bool will_return = count > 1 && tm_monotonic_ns() - journal->answered_ns < MAX_LINGER_NS;
    if (group)
        store_group(journal, sql, group, count);
    journal->answered_ns = tm_monotonic_ns();

    /* Going to the back of the writer's queue gives seals and other writers their turn. */
    pthread_mutex_lock(&journal->lock);
    if ((journal->posted = journal->first || will_return))
        db_post(journal->store->db, &journal->job);
    else
        pthread_cond_signal(&journal->idle);
    pthread_mutex_unlock(&journal->lock);
}

void journal_add(struct journal *journal, struct journal_push *push)
{
    pthread_mutex_lock(&journal->lock);
    *journal->last_link = push;
    journal->last_link = &push->next;
    bool was_posted = journal->posted;
    journal->posted = true;
    if (++journal->waiting == journal->expected)
        pthread_cond_signal(&journal->gathered);
    pthread_mutex_unlock(&journal->lock);
    if (!was_posted)
        db_post(journal->store->db, &journal->job);
}

struct journal *journal_new(struct store *store)
{
    struct journal *journal = malloc(sizeof *journal);
    if (!journal)
        return NULL;
    *journal = (struct journal){.store = store,
                                .job = {.run = flush, .context = journal},
                                .last_link = &journal->first,
                                .zstd = ZSTD_createCCtx()};
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->idle, NULL);
    tm_cond_init(&journal->gathered);
    if (journal->zstd)
        return journal;
    journal_free(journal);
    return NULL;
}

static enum tm_status finalize_insert(sqlite3 *sql, void *context, struct tm_error *err)
{
    (void)sql;
    (void)err;
    struct journal *journal = context;
    sqlite3_finalize(journal->insert_copy);
    return db_finish(journal->insert, TM_OK);
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    pthread_mutex_lock(&journal->lock);
    while (journal->posted)
        pthread_cond_wait(&journal->idle, &journal->lock);
    pthread_mutex_unlock(&journal->lock);
    db_on_writer(journal->store->db, finalize_insert, journal, NULL);
    ZSTD_freeCCtx(journal->zstd);
    tm_buffer_free(&journal->labels);
    tm_buffer_free(&journal->row);
    pthread_cond_destroy(&journal->idle);
    pthread_cond_destroy(&journal->gathered);
    pthread_mutex_destroy(&journal->lock);
    free(journal);
}
