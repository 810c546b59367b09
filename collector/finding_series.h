/* finding_series.h: stores the series of the open findings, so that PromQL can show when each was open.
 * Threads: one at a time. */
#pragma once

#include "collector/api/server/api.h"
#include "common/base/map.h"

/* Start it zeroed. */
struct finding_series {
    struct tm_map live; /* the packed labels of those that were stored last */
};

/* Adds a sample to each, and marks as stale those that have ended. Stores nothing until a finding has been open. */
enum tm_status finding_series_store(struct finding_series *series, const struct api *api, struct tm_error *err);
void finding_series_free(struct finding_series *series);
