/* reader.h: a run of queries with one check for failure at the end.
 *
 * The first failure sticks. From then on all readings are empty and every text is "", so callers need no checks along
 * the way, but must trust nothing until they have seen `status`. An answer that lacks data for now is a failure.
 * One that skipped damaged blocks is not, as asking again would give no more.
 * Threads: one at a time. */
#pragma once

#include "collector/history/history.h"
#include "common/base/map.h"
#include "common/prom/label_filter.h"

/* An answer without metric names, and without values that are not finite. No series is empty. */
struct readings {
    struct history_series *series;
    size_t count;

    struct reader *reader;
    struct history_result result;
    struct tm_map index;
    size_t *indexed; /* the series of each key in the index */
    struct readings *older;
};

/* Fill the first five, and zero the rest. */
struct reader {
    struct history *history;
    int64_t now_ms;
    int64_t deadline_ms; /* monotonic */
    const atomic_bool *cancel;
    struct pool *helpers; /* may be NULL */

    enum tm_status status;
    struct tm_error error;
    size_t damaged;
    struct tm_arena arena;
    struct tm_buffer scratch;
    struct readings *newest;
    struct readings empty;
};

/* Frees all that it gave out, and returns its status. */
enum tm_status reader_close(struct reader *reader, struct tm_error *err);
/* Keeps a status as the reader's, unless it has failed already. True while all is well. */
bool reader_check(struct reader *reader, enum tm_status status, const struct tm_error *err);
/* The same for an allocation. */
bool reader_check_memory(struct reader *reader, bool succeeded);

/* Frees the readings that are newer than `keep`, which is an earlier value of reader->newest. */
void reader_release(struct reader *reader, const struct readings *keep);

/* The reader supplies the request's timeout. */
struct readings *reader_query(struct reader *reader, const char *expression, struct history_request request);
/* Empty readings, for the caller to fill from their own result.arena. */
struct readings *reader_add_readings(struct reader *reader);
/* The values of a label since start_ms, sorted, in the reader's arena. A NULL selector stands for all series.
 * Unless `enough` is 0, any that many will do. */
struct tm_slice *reader_label_values(struct reader *reader, const char *name, const char *selector, int64_t start_ms,
                                     size_t enough, size_t *count);

/* The position of the series with just these labels, or TM_MAP_NONE. */
size_t readings_find(struct readings *readings, struct tm_slice labels);
/* Its points, or none. */
struct tm_points readings_points(struct readings *readings, struct tm_slice labels);
/* Its last value, or NaN. */
double readings_value(struct readings *readings, struct tm_slice labels);
/* The same two for whichever series is first. */
struct tm_points readings_first_points(const struct readings *readings);
double readings_first_value(const struct readings *readings);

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
