/* reader.h: a run of queries with one check for failure at the end.
 *
 * The first failure sticks. From then on every table is empty and every text is "", so callers need no checks along
 * the way, but must trust nothing until they have seen `status`. An answer that lacks data for now is a failure.
 * One that skipped damaged blocks is not, as asking again would give no more.
 * Threads: one at a time. */
#pragma once

#include "collector/history/history.h"
#include "common/base/map.h"
#include "common/prom/label_filter.h"

/* An answer without metric names, and without values that are not finite. */
struct table {
    struct history_series *series;
    size_t count;

    struct history_result result;
    struct tm_map index;
    size_t *indexed; /* the series of each key in the index */
    struct table *older;
};

/* Fill the first four, and zero the rest. */
struct reader {
    struct history *history;
    int64_t now_ms;
    int64_t deadline_ms; /* monotonic */
    const atomic_bool *cancel;

    enum tm_status status;
    struct tm_error error;
    size_t damaged;
    struct tm_arena arena;
    struct tm_buffer scratch;
    struct table *newest;
    struct table empty;
};

/* Frees all that it gave out, and returns its status. */
enum tm_status reader_close(struct reader *reader, struct tm_error *err);
/* Keeps a status as the reader's, unless it has failed already. True while all is well. */
bool reader_check(struct reader *reader, enum tm_status status, const struct tm_error *err);

/* Frees the tables that are newer than `keep`, which is an earlier value of reader->newest. */
void reader_release(struct reader *reader, const struct table *keep);

struct table *read_at(struct reader *reader, int64_t time_ms, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define read_now(reader, ...) read_at((reader), (reader)->now_ms, __VA_ARGS__)

/* `count` steps that end at the last multiple of step_ms up to end_ms, so that passes and engines agree on them. */
struct steps {
    int64_t end_ms;
    int64_t step_ms;
    int64_t count;
};

struct table *read_steps(struct reader *reader, struct steps steps, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* One series' raw samples over the last span_ms. */
struct tm_points read_samples(struct reader *reader, const char *metric, struct tm_slice labels, int64_t span_ms);
/* The values of a label among a selector's series since start_ms, in the reader's arena. */
struct tm_slice *read_label_values(struct reader *reader, const char *name, const char *selector, int64_t start_ms,
                                   size_t *count);

/* The position of the series with just these labels, or TM_MAP_NONE. */
size_t table_find(struct reader *reader, struct table *table, struct tm_slice labels);
/* Its points, or none. */
struct tm_points table_points(struct reader *reader, struct table *table, struct tm_slice labels);
/* Its last value, or NaN. */
double table_value(struct reader *reader, struct table *table, struct tm_slice labels);
/* The same two for whichever series is first. */
struct tm_points table_first_points(const struct table *table);
double table_first_value(const struct table *table);

/* What follows lives in the reader's arena. */

/* NULL on failure. */
void *reader_alloc(struct reader *reader, size_t count, size_t size);
struct tm_slice reader_copy(struct reader *reader, struct tm_slice bytes);
/* Copies the buffer and empties it. */
struct tm_slice reader_take(struct reader *reader, struct tm_buffer *buffer);
const char *reader_text(struct reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *reader_label(struct reader *reader, struct tm_slice labels, const char *name);
struct tm_slice reader_filter(struct reader *reader, struct tm_slice labels, enum labels_choice choice,
                              const char *names);
struct tm_slice reader_set_label(struct reader *reader, struct tm_slice labels, const char *name,
                                 struct tm_slice value);

/* Parts of queries, safe for any text. */

/* {a="b",c="d"} */
const char *reader_selector(struct reader *reader, struct tm_slice labels);
/* "text" */
const char *reader_quote(struct reader *reader, struct tm_slice text);
/* "a|b|c", for =~ */
const char *reader_any_of(struct reader *reader, const struct tm_slice *values, size_t count);
/* 1500ms */
const char *reader_duration(struct reader *reader, int64_t duration_ms);

/* The same selector, appended to a buffer. */
void labels_write_selector(struct tm_slice labels, struct tm_buffer *out);
