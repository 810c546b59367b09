/* range.h: spans of time, with both ends included. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/varint.h"

/* INT64_MIN and INT64_MAX are allowed. */
struct store_range {
    int64_t from_ms;
    int64_t to_ms;
};

#define RANGE_EMPTY ((struct store_range){INT64_MAX, INT64_MIN})
#define RANGE_ALL ((struct store_range){INT64_MIN, INT64_MAX})

static inline bool range_overlaps(struct store_range a, struct store_range b)
{
    return TM_MAX(a.from_ms, b.from_ms) <= TM_MIN(a.to_ms, b.to_ms);
}

static inline bool range_covers(struct store_range outer, struct store_range inner)
{
    return outer.from_ms <= inner.from_ms && inner.to_ms <= outer.to_ms;
}

static inline struct store_range range_join(struct store_range a, struct store_range b)
{
    return (struct store_range){TM_MIN(a.from_ms, b.from_ms), TM_MAX(a.to_ms, b.to_ms)};
}

static inline void range_put(struct tm_buffer *out, struct store_range range)
{
    tm_buffer_add_varint(out, tm_zigzag(range.from_ms));
    tm_buffer_add_varint(out, (uint64_t)range.to_ms - (uint64_t)range.from_ms);
}

static inline bool range_take(struct tm_slice *rest, struct store_range *out)
{
    uint64_t from = 0;
    uint64_t length = 0;
    if (!tm_slice_take_varint(rest, &from) || !tm_slice_take_varint(rest, &length))
        return false;
    *out = (struct store_range){tm_unzigzag(from), (int64_t)((uint64_t)tm_unzigzag(from) + length)};
    return true;
}
