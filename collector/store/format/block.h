/* block.h: up to 512 series in label order, with all that is needed to read them.
 *
 *     | directory, as a zstd frame | each column's deltas | each series' chunks |
 *
 * The series of one push have the same times. So a list of times is stored once, as a column, and a series names a
 * stretch of one. A label with its value (a pair) is also stored once, and a series lists the numbers of its pairs.
 *
 * The directory has like things side by side, which compresses best:
 *
 *     1. The counts of series, of pairs and of columns.
 *     2. The pairs, in order of first use.
 *     3. For each column: its count of times, its span, and its length in bytes.
 *     4. For each series: its count of labels.
 *     5. The first label of every series, then the second of every series that has one, and so on. Each is a code:
 *        0 for the same pair as in the series before, 1 for the first pair that is not yet used, or else its number
 * + 2.
 *     6. For each series, its stretch: 0 for the same as the series before. Otherwise 1 + 2 * b + p, where b counts
 *        back from the first column that is not yet used, and p is 1 if an offset and a count follow, 0 for all of it.
 *     7. For each series: the length of its chunks in bytes.
 *
 * Take rss{host="a"} and rss{host="b"}, both sampled at 10, 20 and 30 s. There is one column, and the pairs are
 * __name__=rss, host=a and host=b. List 5 is 1 0 (a new name, then the same) and 1 1 (two new hosts). List 6 is 1 0.
 */
#pragma once

#include "collector/store/format/hint.h"
#include "collector/store/format/sample_list.h"
#include "collector/store/format/zstd_frame.h"
#include "common/base/error.h"
#include "common/base/map.h"

enum { BLOCK_MAX_SERIES = 512 };

/* Which times a series has. */
struct block_stretch {
    size_t column;
    size_t offset;
    size_t count;
};

struct block_writer;

struct block_writer *block_writer_new(void);
void block_writer_free(struct block_writer *writer); /* Accepts NULL. */
/* Series come in order, each with at least one sample. TM_LIMIT, with nothing added, when the block is full. */
enum tm_status block_writer_add(struct block_writer *writer, struct tm_slice labels, struct tm_points points);
/* The distinct pairs of the series added so far. */
const struct tm_map *block_writer_pairs(const struct block_writer *writer);
/* Appends the block, and starts the next. Returns its span of time. */
struct store_range block_writer_finish(struct block_writer *writer, ZSTD_CCtx *zstd, struct tm_buffer *out);

struct block_column {
    size_t count;
    struct store_range span;
    struct tm_slice deltas;
    size_t decoded_at; /* its place in the block's times; SIZE_MAX until it is needed */
};

struct block_series {
    size_t first_label; /* its place in the block's pair_numbers */
    size_t label_count;
    struct block_stretch stretch;
    struct tm_slice chunks;
};

/* A zeroed struct is ready for block_parse, and can be used for one block after another. */
struct block {
    struct tm_slice *pairs;
    size_t pair_count;
    struct block_series *series;
    size_t series_count;
    uint32_t *pair_numbers;
    struct label_place *places; /* scratch */

    struct block_column *columns;
    size_t column_count;
    int64_t *times_ms;
    size_t time_count;
    /* What hint_find_ends gave for the stretch that was read last, which the next series mostly shares. */
    struct block_stretch ends_of;
    size_t *ends;
    size_t end_count;
    struct tm_buffer directory;
    size_t pair_capacity, series_capacity, number_capacity, place_capacity, column_capacity, time_capacity,
        end_capacity;
};

/* These four return TM_CORRUPT or TM_NO_MEMORY, with no message. The block borrows `bytes`. If it has no sample in
 * the range, it is left without series. */
enum tm_status block_parse(struct block *block, struct tm_slice bytes, struct store_range range);
enum tm_status block_times(struct block *block, const struct block_series *series, const int64_t **times_ms);
enum tm_status block_span(struct block *block, const struct block_series *series, struct store_range *span);
/* Appends the series' samples in the range. `hint` may be NULL, and is otherwise the same for all of a block. */
enum tm_status block_read(struct block *block, const struct block_series *series, struct store_range range,
                          const struct store_hint *hint, struct sample_list *out);

void block_labels(const struct block *block, const struct block_series *series, struct tm_buffer *out);
void block_free(struct block *block);
