/* samples.h: one set of samples, gathered in any order and written as Prometheus text, metric by metric.
 *
 *     SAMPLES_LABEL(samples, label_of(LABEL_CGROUP, path));
 *     samples_add(samples, METRIC_CGROUP_USAGE, usage);      both get that label
 *     samples_add(samples, METRIC_CGROUP_LIMIT, limit);
 *
 * Of two samples of one series the first stays. Adding cannot fail: check samples_failed() once, at the end.
 * Threads: one at a time. */
#pragma once

#include "common/prom/promtext.h"
#include "model/series.h"

struct samples;

/* The time of a sample that is still live but has been sent. It is not written. */
#define SAMPLES_ALREADY_SENT INT64_MAX

/* For a message about two samples of one series. */
#define SAMPLES_REPEAT_ADVICE "only the first value is kept, so tell them apart with a label"

/* Every series gets common_labels, which are packed and borrowed. NULL without memory. */
struct samples *samples_new(struct tm_slice common_labels, size_t max_series);
void samples_free(struct samples *samples); /* Accepts NULL. */
/* Makes room for as much as `model` holds. Growing step by step leaves holes in the heap. */
void samples_reserve_like(struct samples *samples, const struct samples *model);
void samples_clear(struct samples *samples);
struct tm_slice samples_common_labels(const struct samples *samples);

static inline struct label label_of(const char *name, struct tm_slice value)
{
    return (struct label){tm_slice_of(name), value};
}

/* Sets the labels of the samples that follow. Empty ones are left out. As in Prometheus, one that contradicts a common
 * label is renamed to exported_NAME. */
void samples_label(struct samples *samples, const struct label *labels, size_t count);
#define SAMPLES_LABEL(samples, ...)                               \
    samples_label((samples), (const struct label[]){__VA_ARGS__}, \
                  sizeof((const struct label[]){__VA_ARGS__}) / sizeof(struct label))

void samples_add(struct samples *samples, enum metric_id id, double value);
/* Adds nothing for PROC_ABSENT. */
void samples_add_known(struct samples *samples, enum metric_id id, uint64_t value);
/* Adds nothing under SAMPLES_SIZABLE_BYTES either: for kinds of memory that most subjects have next to none of. */
void samples_add_sizable(struct samples *samples, enum metric_id id, uint64_t bytes);
enum { SAMPLES_SIZABLE_BYTES = 1 << 20 };

/* Changes the value of a series that the set has. */
void samples_correct(struct samples *samples, enum metric_id id, double value);

/* For other programs' metrics. False if the set has that series already. The first description of a name stays. */
bool samples_add_named(struct samples *samples, struct tm_slice name, double value);
void samples_set_help(struct samples *samples, struct tm_slice name, struct tm_slice help);
void samples_set_type(struct samples *samples, struct tm_slice name, enum promtext_type type);

/* Adds all of `from`, with a time of their own. Returns the name, borrowed from `from`, of a metric of which both had
 * one series; else it is empty. */
struct tm_slice samples_merge(struct samples *samples, const struct samples *from, int64_t time_ms);

size_t samples_count(const struct samples *samples);
/* How many came after max_series was reached. */
size_t samples_omitted(const struct samples *samples);
/* Counts series that a source left out by itself. */
void samples_omit(struct samples *samples, size_t count);
/* Whether memory ran out, so that some are missing. */
bool samples_failed(const struct samples *samples);

/* With PROMTEXT_NO_TIME, every sample is written, and none with a time. */
void samples_write(const struct samples *samples, int64_t time_ms, struct tm_buffer *out);

/* The same, in parts: stops after the line that brings `out` to until_bytes, and returns whether more is left.
 * Start with a zeroed cursor. */
struct samples_cursor {
    size_t metric;
    uint32_t sample;
    bool begun;
};
bool samples_write_part(const struct samples *samples, int64_t time_ms, size_t until_bytes, struct samples_cursor *at,
                        struct tm_buffer *out);

/* A staleness marker for each series of `previous` that `current` lacks. */
void samples_write_stale(const struct samples *previous, const struct samples *current, int64_t time_ms,
                         struct tm_buffer *out);
