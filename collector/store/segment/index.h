/* index.h: for each pair in a segment, the blocks that have it.
 *
 * Pairs are in bytewise order, which keeps one name's together, and are cut into zstd pages:
 *
 *     | pair | length of the list | the highest block's number, then steps down | pair | ...
 *
 * Only each page's first pair stays in memory, beside a small cache, so the index costs next to none however much the
 * labels churn. */
#pragma once

#include "collector/store/segment/segment.h"

/* A zeroed struct is an empty one. */
struct index_builder {
    struct tm_map pairs;
    uint32_t *last_postings; /* for each pair */
    size_t pair_capacity;
    struct index_posting *postings;
    size_t posting_count, posting_capacity;
    uint32_t *order;
    size_t written;
};

/* Blocks come in order. */
bool index_add_block(struct index_builder *builder, size_t block, const struct tm_map *pairs);
/* Appends the next page, not yet compressed, and its first pair. Nothing when none is left. */
void index_next_page(struct index_builder *builder, struct tm_buffer *page, struct tm_buffer *keys);
void index_builder_free(struct index_builder *builder);

/* These return TM_CORRUPT for a damaged part, which they have noted. */

/* Clears wanted[n] for each block n in which no series can satisfy this required matcher. */
enum tm_status index_narrow(struct segment *segment, struct scan_context *reading, const struct matcher *matcher,
                            bool *wanted, struct tm_error *err);
/* Clears wanted[n] for each block n whose span fails `test` against the reading's range. One sender with a wrong
 * clock stretches the whole segment's span, but only a few blocks'. */
enum tm_status index_narrow_by_time(struct segment *segment, struct scan_context *reading,
                                    bool (*test)(struct store_range range, struct store_range span), bool *wanted,
                                    struct tm_error *err);
/* To go through all the label's values costs about as much as to read so many blocks. */
size_t index_cost_in_blocks(const struct segment *segment, struct tm_slice name);
/* Adds to `found` the label's values in the wanted blocks; with an empty name, all names. */
enum tm_status index_labels(struct segment *segment, struct scan_context *reading, struct tm_slice name,
                            const bool *wanted, struct tm_map *found, struct tm_error *err);
/* Leaves wanted only the blocks that have a value of the label that is not known; with `one_each`, one for a value. */
enum tm_status index_narrow_to_new(struct segment *segment, struct scan_context *reading, struct tm_slice name,
                                   const struct tm_map *known, bool one_each, bool *wanted, struct tm_error *err);
