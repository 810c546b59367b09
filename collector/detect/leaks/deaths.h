/* deaths.h: which of the OOM kills on its host were a leak's own.
 *
 * A service's own counter often goes before the kill is reported. So a kill that only the host or a cgroup further out
 * has counted may be the leak's, unless some other service's counter accounts for it. */
#pragma once

#include "collector/detect/leaks/leak.h"

/* Sets `kills` and `run_was_killed`, for a leak in every run. */
void leak_find_kills(struct pass *pass, struct leak *leak);
bool leak_may_have_been_killed(struct pass *pass, const struct leak *leak, int64_t span_ms);
