#include "collector/store/format/hint.h"

enum { LEAST_SAMPLES_A_STEP = 12 };

/* The first of the edges at first_ms + n * step_ms that is not before time_ms; INT64_MAX without one. */
static int64_t edge_from(int64_t first_ms, int64_t step_ms, int64_t time_ms)
{
    if (first_ms >= time_ms)
        return first_ms;
    if (step_ms <= 0)
        return INT64_MAX;
    int64_t past_ms = (int64_t)(((uint64_t)time_ms - (uint64_t)first_ms) % (uint64_t)step_ms);
    int64_t edge_ms = 0;
    return __builtin_add_overflow(time_ms, past_ms ? step_ms - past_ms : 0, &edge_ms) ? INT64_MAX : edge_ms;
}

static int64_t end_from(const struct store_hint *hint, int64_t time_ms)
{
    return edge_from(hint->first_end_ms, hint->step_ms, time_ms);
}

/* The same for the starts and the ends of the windows together. An edge parts the times up to it from the later ones.
 */
static int64_t any_edge_from(const struct store_hint *hint, int64_t time_ms)
{
    int64_t first_start_ms = 0;
    if (__builtin_sub_overflow(hint->first_end_ms, hint->width_ms, &first_start_ms))
        return time_ms;
    int64_t start_ms = edge_from(first_start_ms, hint->step_ms, time_ms);
    int64_t end_ms = end_from(hint, time_ms);
    return TM_MIN(start_ms, end_ms);
}

bool hint_takes_summary(const struct store_hint *hint, struct store_range range, struct store_range span)
{
    if (hint->kind == STORE_HINT_ALL || hint->kind == STORE_HINT_ENDS || span.to_ms > range.to_ms)
        return false;
    if (hint->kind == STORE_HINT_LAST)
        return span.to_ms >= range.from_ms && end_from(hint, span.from_ms) >= span.to_ms;
    return span.from_ms >= range.from_ms && any_edge_from(hint, span.from_ms) >= span.to_ms;
}

bool hint_has_few_ends(const struct store_hint *hint, struct store_range span, size_t count)
{
    /* A single window is better served by summaries. */
    if (hint->kind == STORE_HINT_ALL || (hint->kind != STORE_HINT_ENDS && hint->step_ms == 0))
        return false;
    uint64_t steps = hint->step_ms > 0 ? ((uint64_t)span.to_ms - (uint64_t)span.from_ms) / (uint64_t)hint->step_ms : 0;
    return steps < count / LEAST_SAMPLES_A_STEP;
}

size_t hint_find_ends(const struct store_hint *hint, const int64_t *times_ms, size_t count, size_t *out)
{
    size_t found = 0;
    /* Samples come at a steady pace, so the next edge mostly lies as far on as this one did. */
    for (size_t past = 0, strides[2] = {0};;) {
        int64_t edge_ms = any_edge_from(hint, times_ms[past]);
        size_t next = TM_MIN(past + strides[0], count - 1);
        while (times_ms[next] > edge_ms)
            next--;
        while (next < count && times_ms[next] <= edge_ms)
            next++;
        if (next == count)
            break;
        if (!found || out[found - 1] != next - 1)
            out[found++] = next - 1;
        out[found++] = next;
        /* The windows' starts and ends take turns. */
        strides[0] = strides[1];
        strides[1] = next - past - 1;
        past = next;
    }
    return found;
}
