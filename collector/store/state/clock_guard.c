#include "collector/store/state/clock_guard.h"

#include "collector/store/state/settings.h"
#include "common/base/log.h"
#include "common/text/units.h"

#define SETTING_EXPIRY "trusted_now_ms"
#define SETTING_BELIEVED "believed_now_ms"
#define SETTING_CONFIRMED "clock_confirmed_ms"

/* The start of 2026. A machine that boots in 1970 must not be held to that once its clock is set. */
#define FIRST_CREDIBLE_MS INT64_C(1767225600000)
#define LONGEST_STEP_MS TM_HOURS(1)
#define LONGEST_ABSENCE_MS TM_DAYS(30)
#define PROOF_MS TM_DAYS(1)

/* A step back expires nothing, so it is believed unless it leads to before Tidemark. */
static bool is_believable(int64_t wall_ms, int64_t expected_ms, int64_t longest_step_ms)
{
    return expected_ms < FIRST_CREDIBLE_MS ||
           (wall_ms >= FIRST_CREDIBLE_MS && wall_ms - expected_ms <= longest_step_ms);
}

enum tm_status clock_guard_load(struct clock_guard *guard, const struct tm_clock *clock, sqlite3 *sql,
                                struct tm_error *err)
{
    int64_t wall_ms = tm_wall_ms(clock);
    int64_t expiry_ms = wall_ms;
    TM_TRY(setting_get(sql, SETTING_EXPIRY, &expiry_ms, err));
    int64_t believed_ms = expiry_ms;
    TM_TRY(setting_get(sql, SETTING_BELIEVED, &believed_ms, err));
    if (is_believable(wall_ms, believed_ms, LONGEST_ABSENCE_MS))
        believed_ms = wall_ms;
    *guard = (struct clock_guard){.clock = clock,
                                  .expiry_ms = expiry_ms,
                                  .believed_offset_ms = believed_ms - tm_monotonic_ms(clock),
                                  .ticked_ms = tm_monotonic_ms(clock)};
    return setting_get(sql, SETTING_CONFIRMED, &guard->confirmed_for_ms, err);
}

enum tm_status clock_guard_save(const struct clock_guard *guard, sqlite3 *sql, struct tm_error *err)
{
    TM_TRY(setting_put(sql, SETTING_EXPIRY, guard->expiry_ms, err));
    TM_TRY(setting_put(sql, SETTING_BELIEVED, clock_guard_believed_ms(guard), err));
    return setting_put(sql, SETTING_CONFIRMED, guard->confirmed_for_ms, err);
}

static void move_expiry(struct clock_guard *guard, int64_t wall_ms, int64_t elapsed_ms)
{
    int64_t lead_ms = wall_ms - guard->expiry_ms;
    bool is_behind = lead_ms < -LONGEST_STEP_MS;
    if (wall_ms >= FIRST_CREDIBLE_MS)
        guard->confirmed_for_ms =
            TM_MIN(guard->confirmed_for_ms + (is_behind ? -elapsed_ms : elapsed_ms), 2 * PROOF_MS);
    if (guard->expiry_ms < FIRST_CREDIBLE_MS ||
        (is_behind && wall_ms >= FIRST_CREDIBLE_MS && guard->confirmed_for_ms < PROOF_MS)) {
        guard->expiry_ms = wall_ms;
        guard->confirmed_for_ms = 0;
    } else {
        guard->expiry_ms += TM_MAX(0, TM_MIN(lead_ms, 2 * elapsed_ms));
    }
}

static void move_belief(struct clock_guard *guard, int64_t wall_ms, int64_t monotonic_ms, int64_t elapsed_ms)
{
    int64_t expected_ms = monotonic_ms + guard->believed_offset_ms;
    if (is_believable(wall_ms, expected_ms, LONGEST_STEP_MS) ||
        (guard->doubted_for_ms >= PROOF_MS && wall_ms >= FIRST_CREDIBLE_MS)) {
        guard->believed_offset_ms = wall_ms - monotonic_ms;
        guard->doubted_for_ms = 0;
        return;
    }
    if (!guard->doubted_for_ms)
        tm_log("the clock has jumped from %s to %s, which makes nothing expire", tm_format_time(expected_ms).text,
               tm_format_time(wall_ms).text);
    guard->doubted_for_ms += TM_MAX(elapsed_ms, 1);
}

int64_t clock_guard_tick(struct clock_guard *guard)
{
    int64_t monotonic_ms = tm_monotonic_ms(guard->clock);
    int64_t wall_ms = tm_wall_ms(guard->clock);
    int64_t elapsed_ms = monotonic_ms - guard->ticked_ms;
    guard->ticked_ms = monotonic_ms;
    move_expiry(guard, wall_ms, elapsed_ms);
    move_belief(guard, wall_ms, monotonic_ms, elapsed_ms);
    return elapsed_ms;
}

int64_t clock_guard_believed_ms(const struct clock_guard *guard)
{
    int64_t wall_ms = tm_wall_ms(guard->clock);
    int64_t expected_ms = tm_monotonic_ms(guard->clock) + guard->believed_offset_ms;
    return is_believable(wall_ms, expected_ms, LONGEST_STEP_MS) ? wall_ms : expected_ms;
}
