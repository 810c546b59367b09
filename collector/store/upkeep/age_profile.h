/* age_profile.h: how the stored bytes are spread over time, for the size limit.
 *
 * A segment's span says little about that. After a backfill of last week it reaches from then until now, with nearly
 * all of its bytes at the start. So a few blocks of each segment are read, and some of their samples stand for the
 * rest.
 */
#pragma once

#include "collector/store/state/view.h"

/* The time before which the view's segments have about that many bytes, and not over the most. Something lies before
 * it. TM_NOT_FOUND if the samples of the earliest time alone are more. */
enum tm_status age_profile_find_floor(struct db *db, const struct view *view, int64_t bytes, int64_t most_bytes,
                                      int64_t *floor_ms, struct tm_error *err);
