/* outage.h: which failures of something that is tried again and again are worth a line in the log: each cause, once.
 * Zero it at first, and whenever the thing works again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { OUTAGE_CAUSES = 8 };

struct outage {
    uint32_t causes[OUTAGE_CAUSES]; /* hashes of the latest */
    uint32_t cause_count;
    int64_t logged_ms;
};

/* Whether to log this message. After OUTAGE_CAUSES of them, that is one in ten minutes at most. now_ms is monotonic. */
bool outage_is_news(struct outage *outage, const char *message, int64_t now_ms);
