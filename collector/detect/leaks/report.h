/* report.h: what is said of a leak. */
#pragma once

#include "collector/detect/leaks/leak.h"

/* Makes one finding of leaks that have the same key. The first speaks for it. */
void leak_report(struct pass *pass, const struct leak *leaks, size_t count);
