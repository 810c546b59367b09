#include "collector/detect/leaks/leak.h"

enum { GAIN_STEPS = 8 };

double leak_largest_gain(struct pass *pass, const struct leak *leak, struct question question, struct tm_slice *labels)
{
    struct reader *reader = pass->reader;
    const struct readings *keep = reader->newest;
    question.step_ms = (pass->now_ms - leak->growth.onset_ms) / GAIN_STEPS + 1;
    question.steps = GAIN_STEPS + 1;
    question.ends_at_time = true;
    const struct readings *all = fleet_ask(pass->fleet, question);
    double largest = NAN;
    for (const struct history_series *series = all->series; series < all->series + all->count; series++) {
        double gain = points_last(series->points) - points_first(series->points);
        if (gain <= largest)
            continue;
        largest = gain;
        if (labels)
            *labels = reader_copy(reader, series->labels);
    }
    reader_release(reader, keep);
    return largest;
}

double leak_gain(const struct leak *leak)
{
    return leak->growth.value - leak->growth.onset_value;
}

struct tm_slice leak_host(struct pass *pass, const struct leak *leak)
{
    return reader_filter(pass->reader, leak->subject->labels, LABELS_ONLY, LABEL_HOST);
}
