/* causes.h: growth that is no leak, or is another subject's. This is what makes one cause one finding. */
#pragma once

#include "collector/detect/leaks/leak.h"
#include "collector/detect/leaks/neighbours.h"

/* Whether what is inside a cgroup, a mount or a host accounts for its growth. It needs no examining. */
bool leak_lies_deeper(struct pass *pass, const struct leak *leak, struct neighbours *neighbours);
/* Of a leak that has been examined. */
bool leak_has_other_cause(struct pass *pass, const struct leak *leak);
