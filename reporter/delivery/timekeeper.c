#include "reporter/delivery/timekeeper.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/text/units.h"
#include "reporter/delivery/restamp.h"

struct timekeeper timekeeper_of(const struct tm_clock *clock, struct spool *spool)
{
    struct timekeeper keeper = {
        .clock = clock, .spool = spool, .started = skew_now(clock), .boots = boot_times_load(spool_folder(spool))};
    keeper.skew.known = boot_times_find(&keeper.boots, spool_boot(spool), &keeper.skew.base_ms);
    return keeper;
}

void timekeeper_observe(struct timekeeper *keeper, const struct dated_reply *reply)
{
    bool was_disputed = keeper->skew.disputed;
    skew_observe(&keeper->skew, reply);
    keeper->agreed = !keeper->skew.disputed;
    if (keeper->agreed)
        boot_times_note(&keeper->boots, (struct boot_time){spool_boot(keeper->spool), keeper->skew.base_ms},
                        spool_folder(keeper->spool));

    int64_t lead_ms = reply->date_ms - skew_stamp_ms(&keeper->skew, reply->received);
    if (keeper->skew.disputed && !was_disputed)
        tm_log("the collector's clock seems wrong: it is %s %s. Samples wait in the spool",
               tm_human_duration(llabs(lead_ms)).text, lead_ms > 0 ? "ahead" : "behind");
    if (was_disputed && keeper->agreed)
        tm_log("the collector's clock is trusted again");
}

struct stamp timekeeper_stamp(const struct timekeeper *keeper)
{
    struct instant now = skew_now(keeper->clock);
    int64_t time_ms = skew_stamp_ms(&keeper->skew, now);
    return (struct stamp){time_ms, keeper->agreed ? 0 : time_ms - now.boot_ms};
}

/* When the boot of the spool's oldest batch began, going by the stamps of its last. */
static int64_t estimate_base_ms(const struct timekeeper *keeper, const struct batch *oldest)
{
    const struct run_times run = {keeper->started.wall_ms, keeper->skew.base_ms + keeper->started.boot_ms,
                                  keeper->skew.base_ms};
    struct batch last = {0};
    struct tm_error err;
    bool has_last = spool_peek_last_of_boot(keeper->spool, oldest->earlier_boot, &last, &err) == TM_OK;
    const struct batch *witness = has_last ? &last : oldest;
    int64_t base_ms = witness->unchecked_base_ms;
    int64_t stamp_ms = 0;
    if (restamp_time_of(tm_buffer_slice(&witness->body), &stamp_ms, &err) == TM_OK)
        base_ms += restamp_earlier_boot_ms(stamp_ms, run);
    tm_buffer_free(&last.body);
    return base_ms;
}

static int64_t true_base_ms(struct timekeeper *keeper, const struct batch *batch)
{
    int64_t base_ms = keeper->skew.base_ms;
    if (!batch->earlier_boot || boot_times_find(&keeper->boots, batch->earlier_boot, &base_ms))
        return base_ms;
    if (keeper->estimated.boot != batch->earlier_boot)
        keeper->estimated = (struct boot_time){batch->earlier_boot, estimate_base_ms(keeper, batch)};
    return keeper->estimated.base_ms;
}

int64_t timekeeper_correction_ms(struct timekeeper *keeper, const struct batch *batch)
{
    if (!batch->unchecked_base_ms || !keeper->agreed)
        return 0;
    int64_t shift_ms = true_base_ms(keeper, batch) - batch->unchecked_base_ms;
    return llabs(shift_ms) > SKEW_TOLERATED_MS ? shift_ms : 0;
}
