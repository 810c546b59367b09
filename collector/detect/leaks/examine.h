/* examine.h: finds out what the verdict on a growing subject depends on: its room, its restarts and its kills. */
#pragma once

#include "collector/detect/leaks/leak.h"

/* Takes a leak whose growth is the worst that it could be, and a context with what is known already. Fills in the rest
 * of both, and judges again. */
void leak_examine(struct pass *pass, struct leak *leak, struct growth_context *context);
