/* index_cache.h: the parts of segments' indexes that were unpacked lately, in at most 2 MiB. A part never changes, and
 * its id is not used again, so none goes stale.
 * Threads: any. */
#pragma once

#include "common/base/buffer.h"

struct index_cache;

struct index_cache *index_cache_new(void);
void index_cache_free(struct index_cache *cache); /* Accepts NULL. */
/* Replaces the content of `out`, if the part is there. */
bool index_cache_get(struct index_cache *cache, int64_t part_id, struct tm_buffer *out);
/* Displaces the part that was used least lately. A very large part is not kept. */
void index_cache_put(struct index_cache *cache, int64_t part_id, struct tm_slice content);
