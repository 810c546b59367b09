/* rewrite.h: makes one segment from a head, or from neighbouring segments. Seals, merges and expiry all come to this.
 *
 * The sources are read as a query would read them, so what was purged or has expired is left behind. Merging segments
 * 4 and 5, of heads 1 to 8 and 9, into segment 6:
 *
 *     1. The parts of 6 are written, in slices. After a crash they are garbage, as no row names them.
 *     2. One small transaction deletes the rows of 4 and 5, and inserts that of 6. This is the commit.
 *     3. A new view is published. Queries that hold the old one go on reading 4 and 5.
 *     4. When the last of those ends, reclaim.h deletes the parts of 4 and 5. */
#pragma once

#include "collector/store/upkeep/worker.h"

struct rewrite {
    const struct view *sources; /* a head or some segments, with the purges */
    size_t place;               /* among the store's segments: of the first source, or for a head past the last */
    int64_t floor_ms;           /* earlier samples go, as do those that have expired */
    upkeep_step *meanwhile;     /* called now and then, if the rewrite may be paused and given up; else NULL */
};

enum tm_status rewrite_run(struct upkeep *upkeep, struct rewrite rewrite, struct tm_error *err);
/* Whether enough of this span has expired to be worth a rewrite. */
bool rewrite_is_due(const struct upkeep *upkeep, struct store_range span);
