/* salvage.h: makes a sound database from what a damaged one still has.
 *
 * db/salvage.h copies the rows. This tells it which are sound, rebuilds the segments that have lost a part or their
 * row, and records what is gone. */
#pragma once

#include "common/base/error.h"

/* Called with a sentence for each loss. */
typedef void salvage_report(void *context, const char *loss);

/* As db_make_copy. The losses that were on record count as accepted in the copy. */
enum tm_status store_salvage(const char *path, const char *copy_path, salvage_report *report, void *context,
                             struct tm_error *err);
