/* journal.h: group commit. Whatever pushes arrive while one row is being written go into the next together.
 *
 * A commit costs an fsync, however small it is. If A arrives at an idle writer, and B and C while A's fsync runs, the
 * journal gets two rows: A, and then B with C. A push enters its head only when its row is on disk, so a reader never
 * sees a sample that a crash could take back. */
#pragma once

#include "collector/store/state/state.h"

struct journal_push {
    struct head *head;
    struct row_sample *samples;
    size_t count;
    size_t series_end; /* one past the highest series number in it */
    struct tm_buffer encoded;
    struct store_outcome outcome;
    /* Called on the writer thread, after which the journal has no more use for the push. */
    void (*end)(struct journal_push *push, enum tm_status status, const struct tm_error *err);
    struct journal_push *next;
};

struct journal *journal_new(struct store *store);
/* Waits for the pushes that were added. Accepts NULL. */
void journal_free(struct journal *journal);
/* Commits the push, adds it to its head, and ends it. */
void journal_add(struct journal *journal, struct journal_push *push);
