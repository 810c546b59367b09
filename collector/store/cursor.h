/* cursor.h: walks the matching series of one head or one segment, in label order. A scan merges several. */
#pragma once

#include <stdatomic.h>

#include "collector/store/filter.h"
#include "collector/store/index_cache.h"
#include "collector/store/range.h"
#include "collector/store/run.h"
#include "collector/store/squeeze.h"

/* What the cursors of one scan share. */
struct reading {
    struct db *db;
    struct index_cache *index_cache;
    struct filter filter;
    struct store_range range;
    ZSTD_DCtx *zstd;
    struct tm_buffer scratch;
    struct tm_buffer index_part;
    size_t damaged;
};

struct cursor {
    /* Sets labels and span to those of the next series that overlaps the range. TM_NOT_FOUND after the last. */
    enum tm_status (*next)(struct cursor *cursor, struct tm_error *err);
    /* Appends that series' samples in the range. `need` may be NULL. */
    enum tm_status (*read)(struct cursor *cursor, const struct store_need *need, struct run *out, struct tm_error *err);
    void (*close)(struct cursor *cursor);

    struct tm_buffer labels;
    struct store_range span;
};
