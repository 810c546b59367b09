#include "collector/promql/sliding.h"

static struct summary fold(const struct summarizer *summarizer, struct tm_points points, struct window part)
{
    struct summary summary = {.count = part.to - part.from, .moments = {0}};
    if (summary.count)
        summarizer->fold(points, part, &summary);
    return summary;
}

static struct summary join(const struct summarizer *summarizer, struct summary earlier, const struct summary *later)
{
    if (!earlier.count)
        return *later;
    if (later->count)
        summarizer->merge(&earlier, later);
    earlier.count += later->count;
    return earlier;
}

/* Makes the end of window `first` the pivot, and summarises up to there each window that starts before it. */
static void build_left_parts(const struct windows *windows, const struct summarizer *summarizer, size_t first,
                             struct summary *left)
{
    size_t pivot = windows->each[first].to;
    size_t end = first + 1;
    while (end < windows->count && windows->each[end].from + summarizer->of_steps < pivot)
        end++;
    struct summary rest = {0};
    for (size_t i = end, to = pivot; i-- > first;) {
        size_t from = windows->each[i].from + summarizer->of_steps;
        left[i] = rest = join(summarizer, fold(summarizer, windows->points, (struct window){from, to}), &rest);
        to = from;
    }
}

enum tm_status summarize_windows(const struct windows *windows, const struct summarizer *summarizer, double *out)
{
    struct summary *left = scratch_reserve(windows->stage, windows->scratch, windows->count, sizeof *left);
    if (!left)
        return windows->stage->query->failure;
    size_t pivot = 0;
    struct summary right = {0};
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->each[i];
        if (window.from == window.to) {
            out[i] = no_value();
            continue;
        }
        if (window.from + summarizer->of_steps >= pivot) {
            build_left_parts(windows, summarizer, i, left);
            pivot = window.to;
            right.count = 0;
        } else {
            struct summary gained = fold(summarizer, windows->points, (struct window){pivot + right.count, window.to});
            right = join(summarizer, right, &gained);
        }
        struct summary whole = left[i];
        if (right.count)
            whole = join(summarizer, whole, &right);
        out[i] = summarizer->finish(&whole, windows, i);
    }
    return TM_OK;
}

void merge_totals(struct summary *summary, const struct summary *later)
{
    total_merge(&summary->total, later->total);
}

double finish_total(const struct summary *summary, const struct windows *windows, size_t window)
{
    (void)windows;
    (void)window;
    return summary->count ? total_value(summary->total) : 0;
}
