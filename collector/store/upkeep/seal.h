/* seal.h: turns heads into segments.
 *
 * Pushes never wait for a seal. With head 7 due:
 *
 *     1. Head 8 starts, empty, and takes every batch that opens from now on. Readers see both.
 *     2. The batches that were open on head 7 end, and it stops changing.
 *     3. rewrite.h makes a segment of it, and its commit also stores that head 7 is sealed.
 *     4. reclaim.h deletes the journal rows of head 7, once every feed has read them.
 *
 * After a crash before that commit, the journal gives head 7 back. After it, the replay passes over those rows. */
#pragma once

#include "collector/store/upkeep/worker.h"

/* A head with open batches is left for the next round. */
enum tm_status seal_if_due(struct upkeep *upkeep, struct tm_error *err);
/* Whatever the head's size, and waits for its batches. */
enum tm_status seal_now(struct upkeep *upkeep, struct tm_error *err);
