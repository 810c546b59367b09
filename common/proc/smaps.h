/* smaps.h: /proc/PID/smaps and smaps_rollup. No I/O; slices point into the text. */
#pragma once

#include "common/proc/fields.h"
#include "common/text/proc_names.h"

struct proc_rollup {
    uint64_t proportional_bytes;           /* Pss */
    uint64_t proportional_anonymous_bytes; /* Pss_Anon, from Linux 5.3 */
    uint64_t private_bytes;                /* Private_Dirty */
};

/* False unless Pss and Private_Dirty are there. */
bool proc_parse_rollup(struct tm_slice text, struct proc_rollup *out);
