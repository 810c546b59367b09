/* lifecycle.h: what one pass does to one finding. No I/O.
 *
 * A finding opens, and grows more severe, at once. It resolves, or grows milder, only when it has been absent or
 * milder in every pass for hold_ms. With a pass each minute and a hold of three:
 *
 *     seen as      warning  warning  -        warning  -        -        -        -
 *     is           warning  warning  warning  warning  warning  warning  warning  resolved
 *     sightings    1        2        0        1        0        0        0        0
 *
 * Each function returns the finding as it should be now, with `event` set if its history gains one. */
#pragma once

#include "collector/detect/finding.h"

/* People are told only of what this many passes running have seen at warning or above. */
enum { LIFECYCLE_CONFIRMED = 2 };

/* `before` is the same finding as the last pass left it, open or resolved, or NULL. */
struct finding lifecycle_seen(const struct finding *before, struct finding seen, int64_t now_ms, int64_t hold_ms);
/* These two take an open finding. */
struct finding lifecycle_absent(struct finding open, int64_t now_ms, int64_t hold_ms);
struct finding lifecycle_resolve(struct finding open, int64_t now_ms);
