/* spool_home.h: where the spool is without --spool. Each pair of a collector and a host name has its own folder:
 *
 *     $XDG_STATE_HOME/tidemark/spool/HOST-HASH
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Appends the path, and makes nothing. TM_NOT_FOUND for a user who has no home. */
enum tm_status spool_home_find(const char *collector, const char *host, struct tm_buffer *path, struct tm_error *err);
/* Makes the folders above it, for this user alone. If that fails, so does spool_open(), which says why. */
void spool_home_make_parents(struct tm_buffer *path);
