#include "reporter/delivery/skew.h"

#include <stdlib.h>
#include <sys/timex.h>
#include <time.h>

enum {
    DATE_STEP_MS = 1000,
    SLACK_MS = 1000, /* servers cache their Date */
};

#define EARLIEST_PLAUSIBLE_MS INT64_C(1577836800000) /* 2020 */
#define LONGEST_PLAUSIBLE_LEAD_MS TM_DAYS(10 * 365)
#define LARGEST_ZONE_MISTAKE_MS TM_DAYS(1)

struct instant skew_now(const struct tm_clock *clock)
{
    if (clock)
        return (struct instant){tm_wall_ms(clock), tm_monotonic_ms(clock)};
    struct timespec boot = {0};
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return (struct instant){tm_wall_ms(NULL), (int64_t)boot.tv_sec * 1000 + boot.tv_nsec / 1000000};
}

static bool kernel_is_synchronised(void)
{
    struct timex state = {0};
    return adjtimex(&state) >= 0 && !(state.status & STA_UNSYNC);
}

struct dated_reply skew_date_reply(const struct tm_clock *clock, int64_t date_ms, struct instant sent)
{
    return (struct dated_reply){date_ms, sent, skew_now(clock), !clock && kernel_is_synchronised()};
}

/* A clock that was never set shows a time before Tidemark was written. */
static bool is_plausible(int64_t time_ms)
{
    return time_ms >= EARLIEST_PLAUSIBLE_MS;
}

static bool fits(const struct dated_reply *reply, int64_t base_ms, int64_t slack_ms)
{
    return base_ms >= reply->date_ms - reply->received.boot_ms - slack_ms &&
           base_ms <= reply->date_ms + DATE_STEP_MS - reply->sent.boot_ms + slack_ms;
}

/* Whether one time must be wrong, by all that the other can tell. */
static bool is_absurd(int64_t time_ms, int64_t other_ms)
{
    return is_plausible(other_ms) && (!is_plausible(time_ms) || time_ms > other_ms + LONGEST_PLAUSIBLE_LEAD_MS);
}

static bool is_credible(const struct skew *skew, const struct dated_reply *reply, int64_t wall_base_ms)
{
    int64_t our_base_ms = skew->known ? skew->base_ms : wall_base_ms;
    int64_t ours_ms = our_base_ms + reply->received.boot_ms;
    int64_t jump_ms = llabs(reply->date_ms - ours_ms);
    bool wall_agrees = fits(reply, wall_base_ms, SKEW_TOLERATED_MS);

    if (fits(reply, our_base_ms, SKEW_TOLERATED_MS) || (wall_agrees && reply->synchronised))
        return true;
    if (is_absurd(reply->date_ms, ours_ms))
        return false;
    if (wall_agrees || (is_absurd(ours_ms, reply->date_ms) && !reply->synchronised))
        return true;
    if (!skew->known && (!reply->synchronised || jump_ms <= LARGEST_ZONE_MISTAKE_MS))
        return true;
    return skew->disputed && fits(reply, skew->claimed_base_ms, SKEW_TOLERATED_MS) &&
           reply->received.boot_ms - skew->claimed_since_ms >= jump_ms;
}

void skew_observe(struct skew *skew, const struct dated_reply *reply)
{
    int64_t wall_base_ms = reply->received.wall_ms - reply->received.boot_ms;
    int64_t their_base_ms = reply->date_ms + DATE_STEP_MS / 2 - reply->received.boot_ms;
    if (is_credible(skew, reply, wall_base_ms)) {
        /* Our own clock is the best guess, then the last one: keeping it while it fits keeps stamps evenly spaced. */
        if (fits(reply, wall_base_ms, SLACK_MS))
            their_base_ms = wall_base_ms;
        else if (skew->known && fits(reply, skew->base_ms, SLACK_MS))
            their_base_ms = skew->base_ms;
        *skew = (struct skew){.known = true, .base_ms = their_base_ms};
    } else if (!skew->disputed || !fits(reply, skew->claimed_base_ms, SKEW_TOLERATED_MS)) {
        skew->disputed = true;
        skew->claimed_base_ms = their_base_ms;
        skew->claimed_since_ms = reply->received.boot_ms;
    }
}

int64_t skew_offset_ms(const struct skew *skew, struct instant now)
{
    int64_t offset_ms = (skew->disputed ? skew->claimed_base_ms : skew->base_ms) + now.boot_ms - now.wall_ms;
    return (skew->known || skew->disputed) && llabs(offset_ms) >= SLACK_MS ? offset_ms : 0;
}

int64_t skew_stamp_ms(const struct skew *skew, struct instant now)
{
    int64_t time_ms = skew->base_ms + now.boot_ms;
    return skew->known && llabs(time_ms - now.wall_ms) > SKEW_TOLERATED_MS ? time_ms : now.wall_ms;
}
