/* ranking.h: programs, processes or cgroups, summed into rows: how large each is, how it changed, and its peak.
 * Every list of the API, the pages and `tidemark top` takes these figures from here. */
#pragma once

#include "collector/fleet/range_ends.h"

struct ranking_row {
    struct tm_slice labels;
    bool is_running;
    /* Now, in the best measure that adds up: pages that processes share count once. NaN if unknown. */
    double size_bytes;
    double processes; /* NaN if unknown */
    size_t hosts;     /* that have it at the end; counted by ranking_read_changes() */
    /* Anonymous memory. What started within the range begins at 0, and what ended ends at 0; but where a host's own
     * history starts or ends, that is no change. */
    double start_bytes, end_bytes;
    double peak_bytes;    /* of the sum; NaN until ranking_find_peaks() */
    double fullest_share; /* the most that one copy uses of its limit; NaN until the caller sets it */
};

/* Set the first four, and zero the rest. The range ends at the reader's time. */
struct ranking {
    struct fleet *fleet;
    struct question scope; /* its subject, labels and match */
    const char *by;        /* the names of a row's labels */
    int64_t start_ms;

    bool follows_proportional; /* for ranking_discount_forks() */

    struct range_ends ends; /* after ranking_read_changes() */
    struct ranking_row *rows;
    size_t count;
    struct tm_map keys;
    size_t capacity;
};

enum ranking_order { RANK_BY_SIZE, RANK_BY_GROWTH, RANK_BY_PEAK, RANK_BY_FULLNESS, RANK_BY_SWING };

/* Each adds its figures, and rows for whatever has them. A cgroup's size is where its change ends, and comes with that.
 */
void ranking_read_sizes(struct ranking *ranking);
void ranking_read_changes(struct ranking *ranking);
/* Unless `wanted` is 0, only the peaks of that many rows at the top are sure to be whole. */
void ranking_find_peaks(struct ranking *ranking, size_t wanted);
/* Anonymous memory counts a page again in each fork that shares it. This mends the changes and peaks that have been
 * read, for programs that had forks and whose proportional memory is known. */
void ranking_discount_forks(struct ranking *ranking, bool with_peaks);

/* The row that a series with these labels counts in, or NULL. */
struct ranking_row *ranking_find(struct ranking *ranking, struct tm_slice labels);
/* What a row is ranked by; minus infinity if that is unknown. */
double ranking_figure(const struct ranking_row *row, enum ranking_order order);
/* The rows' positions, the first in rank first, in the reader's arena. */
size_t *ranking_sort(struct ranking *ranking, enum ranking_order order);
void ranking_free(struct ranking *ranking);

/* Asks about the ranking's scope, combined into its rows. */
struct question ranking_question(const struct ranking *ranking, enum quantity quantity, enum combine combine);
/* The quantity whose growth is followed. */
struct question ranking_growth_question(const struct ranking *ranking);
