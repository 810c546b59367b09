/* advice.h: what to do about a leak, in the terms of its runtime. */
#pragma once

#include "collector/detect/leaks/leak.h"

/* In the reader's arena. */
struct leak_advice {
    const char *text;
    const char *command; /* "" without one */
};

/* `pid` may be empty. */
struct leak_advice leak_advise(struct pass *pass, const struct leak *leak, const char *pid);
