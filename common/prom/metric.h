/* metric.h: how a module tells of its own health, without knowing where the figures go. */
#pragma once

#include "common/prom/labels.h"

enum metric_type { METRIC_GAUGE, METRIC_COUNTER };

/* In a const table: sinks keep the pointer. */
struct metric {
    const char *name;
    enum metric_type type;
    const char *help;
};

struct metric_sink {
    /* Copies the labels, which may come in any order. Takes no lock of any module. */
    void (*add)(void *context, const struct metric *metric, const struct label *labels, size_t label_count,
                double value);
    void *context;
};

static inline void metric_add(const struct metric_sink *sink, const struct metric *metric, double value)
{
    sink->add(sink->context, metric, NULL, 0, value);
}

static inline void metric_add_by(const struct metric_sink *sink, const struct metric *metric, const char *label,
                                 struct tm_slice label_value, double value)
{
    struct label pair = {tm_slice_of(label), label_value};
    sink->add(sink->context, metric, &pair, 1, value);
}
