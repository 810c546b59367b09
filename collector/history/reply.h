/* reply.h: reads an engine's answer. Jansson parses one series at a time, since its tree for a whole reply would
 * take ten times the size of the text. */
#pragma once

#include <jansson.h>

#include "collector/history/answer.h"

struct reply_reader {
    /* Gets each item of `data`, or of `data.result`. It may keep a reference. */
    enum tm_status (*take)(void *context, json_t *item, struct tm_error *err);
    void *context;
    const struct tm_deadline *deadline;
    enum history_type type; /* set from `data.resultType` */
};

/* The engine's own refusals keep their kind, such as TM_INVALID for 400. TM_UNAVAILABLE for an answer in part, for any
 * other failure, and for a body that is not Prometheus's envelope. */
enum tm_status reply_read(int code, struct tm_slice body, struct reply_reader *reader, struct tm_error *err);

/* Fails with TM_UNAVAILABLE, as each of the others does for an item of another shape. */
enum tm_status reply_malformed(struct tm_error *err);

enum tm_status reply_text(json_t *item, struct tm_slice *out, struct tm_error *err);
/* Replaces the buffer's content with the packed form of an object of labels. */
enum tm_status reply_labels(json_t *item, struct tm_buffer *packed, struct tm_error *err);
/* [seconds, "value"] */
enum tm_status reply_point(json_t *item, int64_t *time_ms, double *value, struct tm_error *err);
