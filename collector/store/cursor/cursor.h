/* cursor.h: walks the matching series of one head or one segment, in label order. A scan merges several. */
#pragma once

#include <stdatomic.h>

#include "collector/db/db.h"
#include "collector/store/cursor/filter.h"
#include "collector/store/cursor/index_cache.h"
#include "collector/store/format/hint.h"
#include "collector/store/format/sample_list.h"
#include "common/base/map.h"

/* What the cursors of one scan share. */
struct scan_context {
    struct db *db;
    struct index_cache *index_cache;
    struct filter filter;
    struct store_range range;
    struct tm_buffer scratch;
    struct tm_buffer index_part;
    size_t damaged;
};

struct cursor {
    /* Sets labels and span to those of the next series that overlaps the range. TM_NOT_FOUND after the last. */
    enum tm_status (*next)(struct cursor *cursor, struct tm_error *err);
    /* Appends that series' samples in the range. `hint` may be NULL. */
    enum tm_status (*read)(struct cursor *cursor, const struct store_hint *hint, struct sample_list *out,
                           struct tm_error *err);
    /* Opens a cursor at the same series as this one, which has moved. The caller sets its labels and span, and closes
     * *out also after a failure, unless that is NULL. TM_NO_MEMORY has no message. */
    enum tm_status (*fork)(const struct cursor *cursor, struct scan_context *reading, struct cursor **out);
    void (*close)(struct cursor *cursor);

    struct tm_buffer labels;
    struct store_range span;
};
