/* view.h: the sources that a reader sees, by copy on write. */
#pragma once

#include "collector/store/head/head.h"
#include "collector/store/segment/segment.h"
#include "common/base/arena.h"

/* Heads, segments and purges at one moment, oldest first. It never changes: a change publishes a new view. */
struct view {
    atomic_int references;
    struct segment **segments;
    size_t segment_count;
    struct head **heads; /* the last takes the pushes, unless the store is read-only */
    size_t head_count;
    struct purge *purges;
    size_t purge_count;
    struct tm_arena arena;
};

/* One edit of the view. Zeroed members change nothing. */
struct view_change {
    size_t first_segment; /* `old_segments` from here on give way to `new_segment`, if there is one */
    size_t old_segments;
    struct segment *new_segment;
    bool drop_oldest_head;
    struct head *new_head;
    const struct purge *new_purge;
    int64_t drop_purge; /* by its last_head */
};

/* These two take references to what they name, and copy its arrays. NULL without memory. */
struct view *view_new(const struct view *content);
struct view *view_derive(const struct view *old, const struct view_change *change);
void view_release(struct view *view); /* Accepts NULL. */
/* How many bytes of its segments are from before this time, as if each one's were spread evenly over its span. */
double view_bytes_before(const struct view *view, int64_t time_ms);
/* Of its segments and heads. */
struct store_range view_span(const struct view *view);
