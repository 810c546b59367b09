#include "reporter/delivery/skew.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/gzip.h"

enum {
    DATE_STEP_MS = 1000,
    SLACK_MS = 1000, /* servers cache their Date */
    MAX_BATCH_BYTES = 1 << 30,
};

struct instant skew_now(void)
{
    struct timespec boot = {0};
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return (struct instant){tm_wall_ms(NULL), (int64_t)boot.tv_sec * 1000 + boot.tv_nsec / 1000000};
}

void skew_observe(struct skew *skew, int64_t date_ms, struct instant sent, struct instant received)
{
    int64_t lowest_ms = date_ms - received.boot_ms;
    int64_t highest_ms = date_ms + DATE_STEP_MS - sent.boot_ms;
    /* Our own clock is the best guess, then the last one: keeping it while it fits keeps the stamps evenly spaced. */
    const int64_t guesses_ms[] = {received.wall_ms - received.boot_ms, skew->base_ms};
    for (size_t i = 0; i < (skew->known ? 2 : 1); i++) {
        if (guesses_ms[i] >= lowest_ms - SLACK_MS && guesses_ms[i] <= highest_ms + SLACK_MS) {
            *skew = (struct skew){true, guesses_ms[i]};
            return;
        }
    }
    *skew = (struct skew){true, lowest_ms + DATE_STEP_MS / 2};
}

int64_t skew_offset_ms(const struct skew *skew, struct instant now)
{
    int64_t offset_ms = skew->base_ms + now.boot_ms - now.wall_ms;
    return skew->known && llabs(offset_ms) >= SLACK_MS ? offset_ms : 0;
}

int64_t skew_stamp_ms(const struct skew *skew, struct instant now)
{
    int64_t offset_ms = skew_offset_ms(skew, now);
    return now.wall_ms + (llabs(offset_ms) > SKEW_TOLERATED_MS ? offset_ms : 0);
}

/* Samples and staleness markers both end in their time. */
static void shift_line(struct tm_slice line, int64_t by_ms, struct tm_buffer *out)
{
    const char *space = line.len ? memrchr(line.ptr, ' ', line.len) : NULL;
    bool timed = space && (line.ptr[0] != '#' || tm_slice_starts_with(line, "# STALE "));
    int64_t time_ms = 0;
    if (timed) {
        tm_buffer_add_slice(out, tm_slice_take(&line, (size_t)(space + 1 - line.ptr)));
        if (tm_slice_take_i64(&line, &time_ms) && !__builtin_add_overflow(time_ms, by_ms, &time_ms))
            tm_buffer_printf(out, "%" PRId64, time_ms);
    }
    tm_buffer_add_slice(out, line);
    tm_buffer_add_char(out, '\n');
}

enum tm_status skew_restamp(struct tm_buffer *batch, int64_t by_ms, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_buffer shifted = {0};
    struct tm_buffer packed = {0};
    enum tm_status status = tm_gunzip(tm_buffer_slice(batch), MAX_BATCH_BYTES, &text, err);
    if (status == TM_OK) {
        for (struct tm_slice rest = tm_buffer_slice(&text), line; tm_slice_take_line(&rest, &line);)
            shift_line(line, by_ms, &shifted);
        status = shifted.failed ? tm_fail_memory(err) : tm_gzip(tm_buffer_slice(&shifted), &packed, err);
    }
    if (status == TM_OK) {
        tm_buffer_free(batch);
        *batch = packed;
    }
    tm_buffer_free(&text);
    tm_buffer_free(&shifted);
    return status;
}
