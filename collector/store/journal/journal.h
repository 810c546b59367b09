/* journal.h: group commit. Whatever batches arrive while one row is being written go into the next together. */
#pragma once

#include "collector/store/state/state.h"

struct store_batch {
    struct store *store;
    struct head *head; /* which counts it among its open batches */
    struct store_range accepted;
    struct store_series *previous;
    struct row_sample *samples;
    size_t count, capacity;
    size_t series_end; /* one past the highest series number in it */
    struct tm_buffer encoded;
    bool failed;

    struct store_outcome outcome;
    store_done *done;
    void *context;
    struct store_batch *next;
};

struct journal *journal_new(struct store *store);
/* Waits for the batches that were added. Accepts NULL. */
void journal_free(struct journal *journal);
/* Commits the batch, adds it to its head, and ends it. */
void journal_add(struct journal *journal, struct store_batch *batch);

/* batch.c: tells the owner, and frees it. */
void batch_end(struct store_batch *batch, enum tm_status status, const struct tm_error *err);

/* Under the store's lock. The first makes room for what the second records. */
bool journal_reserve_span(struct store *store);
void journal_note_row(struct store *store, int64_t head, int64_t row, int64_t bytes);
