/* expire.h: removes samples that are too old, were purged, or do not fit. Reads skip the first two kinds at once. */
#pragma once

#include "collector/store/upkeep/worker.h"

enum tm_status expire_old(struct upkeep *upkeep, struct tm_error *err);
enum tm_status expire_purged(struct upkeep *upkeep, struct tm_error *err);
enum tm_status expire_excess(struct upkeep *upkeep, struct tm_error *err);
