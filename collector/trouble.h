/* trouble.h: the collector's own trouble, as findings. It looks at no history and needs no pass to end, so it also
 * works when the disk is full or detection is stuck. Threads: one at a time. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/store/store.h"

/* Opens, keeps or resolves the findings of the kind collector_trouble. */
enum tm_status trouble_look(const struct api *api, const char *db_path, struct store_health store,
                            struct tm_error *err);
