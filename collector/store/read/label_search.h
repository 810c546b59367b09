/* label_search.h: lists a label's values while reading few series.
 *
 * A value needs only one series to vouch for it. So the heads go first, and then of each segment one block for each
 * value that is still missing. Only what is missing after that is sought in all of its blocks. */
#pragma once

#include "collector/store/cursor/label_harvest.h"
#include "collector/store/read/series_merge.h"

/* As store_labels, with a merge that has only begun. */
enum tm_status label_search(struct series_merge *merge, struct label_harvest harvest, struct tm_error *err);
