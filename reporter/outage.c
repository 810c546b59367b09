#include "reporter/outage.h"

#include "common/base/clock.h"
#include "common/base/map.h"

/* Times, ports and line numbers differ between tries, and so may whatever a server says after its status. */
static uint32_t cause_of(struct tm_slice message)
{
    uint64_t hash = 0;
    while (message.len) {
        uint64_t number = 0;
        if (tm_slice_take_prefix(&message, "HTTP ") && tm_slice_take_u64(&message, &number))
            return (uint32_t)(hash + number);
        if (!tm_slice_take_u64(&message, &number))
            hash = tm_hash(tm_slice_take(&message, 1), hash);
    }
    return (uint32_t)hash;
}

bool outage_is_news(struct outage *outage, const char *message, int64_t now_ms)
{
    uint32_t cause = cause_of(tm_slice_of(message));
    for (size_t i = 0; i < OUTAGE_CAUSES && i < outage->cause_count; i++) {
        if (outage->causes[i] == cause)
            return false;
    }
    if (outage->cause_count >= OUTAGE_CAUSES && now_ms - outage->logged_ms < TM_MINUTES(10))
        return false;
    outage->causes[outage->cause_count++ % OUTAGE_CAUSES] = cause;
    outage->logged_ms = now_ms;
    return true;
}
