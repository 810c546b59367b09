#include "reporter/delivery/restamp.h"

#include <inttypes.h>

#include "common/base/gzip.h"
#include "reporter/delivery/skew.h"

enum { MAX_BATCH_BYTES = 1 << 30 };

/* Samples and staleness markers both end in their time. Takes what precedes it, and leaves the time in *line. */
static struct tm_slice take_untimed_part(struct tm_slice *line)
{
    const char *space = line->len ? memrchr(line->ptr, ' ', line->len) : NULL;
    bool timed = space && (line->ptr[0] != '#' || tm_slice_starts_with(*line, "# STALE "));
    return tm_slice_take(line, timed ? (size_t)(space + 1 - line->ptr) : line->len);
}

static void shift_line(struct tm_slice line, int64_t by_ms, struct tm_buffer *out)
{
    int64_t time_ms = 0;
    tm_buffer_add_slice(out, take_untimed_part(&line));
    if (tm_slice_take_i64(&line, &time_ms) && !__builtin_add_overflow(time_ms, by_ms, &time_ms))
        tm_buffer_printf(out, "%" PRId64, time_ms);
    tm_buffer_add_slice(out, line);
    tm_buffer_add_char(out, '\n');
}

enum tm_status restamp_batch(struct tm_slice batch, int64_t by_ms, struct tm_buffer *out, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_buffer shifted = {0};
    enum tm_status status = tm_gunzip(batch, MAX_BATCH_BYTES, &text, err);
    if (status == TM_OK) {
        for (struct tm_slice rest = tm_buffer_slice(&text), line; tm_slice_take_line(&rest, &line);)
            shift_line(line, by_ms, &shifted);
        status = shifted.failed ? tm_fail_memory(err) : tm_gzip(tm_buffer_slice(&shifted), out, err);
    }
    tm_buffer_free(&text);
    tm_buffer_free(&shifted);
    return status;
}

enum tm_status restamp_time_of(struct tm_slice batch, int64_t *time_ms, struct tm_error *err)
{
    struct tm_buffer text = {0};
    enum tm_status status = tm_gunzip(batch, MAX_BATCH_BYTES, &text, err);
    bool found = false;
    for (struct tm_slice rest = tm_buffer_slice(&text), line; !found && tm_slice_take_line(&rest, &line);) {
        take_untimed_part(&line);
        found = tm_slice_take_i64(&line, time_ms);
    }
    tm_buffer_free(&text);
    return status != TM_OK || found ? status : tm_fail(err, TM_NOT_FOUND, "the batch has no sample");
}

static bool may_precede(int64_t earlier_ms, int64_t later_ms)
{
    return earlier_ms <= later_ms + SKEW_TOLERATED_MS && earlier_ms > later_ms - TM_DAYS(365);
}

int64_t restamp_earlier_boot_ms(int64_t last_stamp_ms, struct run_times run)
{
    /* A hardware clock that ran on through the reboot was as wrong then as it is now. */
    if (may_precede(last_stamp_ms, run.own_start_ms))
        return run.true_start_ms - run.own_start_ms;
    /* It was right, and lost its time in the reboot. */
    if (may_precede(last_stamp_ms, run.true_start_ms))
        return 0;
    /* Its stamps tell nothing, but that boot ended before this one began. */
    return run.true_boot_ms - last_stamp_ms;
}
