/* batch.h: one push on its way into the store. It is kept whole or not at all.
 * Threads: one at a time for a batch; any number of batches at once. */
#pragma once

#include "collector/store/head/outcome.h"
#include "collector/store/store.h"
#include "common/prom/sample.h"

struct store_batch;

/* Valid while the batch that gave it lives. */
struct store_series;

/* NULL without memory. Submit or free it soon: the head that it writes to cannot be sealed meanwhile. */
struct store_batch *store_batch_new(struct store *store);
/* Drops a batch that was not submitted. Accepts NULL. */
void store_batch_free(struct store_batch *batch);

/* The series whose labels a sender spelled with exactly these bytes before, or NULL. `format` is any small number
 * that tells apart the ways of spelling: text from protobuf. It is fastest when series come in their usual order. */
struct store_series *store_batch_find(struct store_batch *batch, unsigned format, struct tm_slice spelling);
/* The series with these packed labels, new or not. Unless `spelling` is empty, store_batch_find knows it afterwards.
 * `value` is its next one, or any that is likely. NULL without memory, which also fails the batch. */
struct store_series *store_batch_intern(struct store_batch *batch, unsigned format, struct tm_slice spelling,
                                        struct tm_slice labels, double value);
/* tm_hash(packed labels, 0), without the work. */
uint64_t store_series_hash(const struct store_series *series);

/* Makes room for about this many samples at once. */
void store_batch_expect(struct store_batch *batch, size_t samples);
/* In any order. Running out of memory fails the batch when it is submitted. */
void store_batch_add(struct store_batch *batch, struct store_series *series, int64_t time_ms, double value);
/* Interns and adds, for the collector's own samples, which have no spelling. */
void store_batch_add_labelled(struct store_batch *batch, struct tm_slice labels, int64_t time_ms, double value);

/* A sample that repeats a sealed one is counted as a duplicate. Looking each up is slow, so that is done only if the
 * batch starts or ends with one, or after this call. */
void store_batch_count_exactly(struct store_batch *batch);

/* Called once: on the writer thread when the batch is on disk and visible, or has failed and left no trace; or
 * before store_batch_submit returns, when there is nothing to write. It must not block or wait for the store. */
typedef void store_done(void *context, enum tm_status status, const struct store_outcome *outcome,
                        const struct tm_error *err);

/* Both consume the batch. The second waits for the outcome, which may be NULL. */
void store_batch_submit(struct store_batch *batch, store_done *done, void *context);
enum tm_status store_batch_commit(struct store_batch *batch, struct store_outcome *outcome, struct tm_error *err);
