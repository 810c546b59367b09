/* import_convert.h: files as Prometheus text, in the series that a reporter would have sent. No I/O.
 * `labels` are packed, and go on every series. The caller checks out->failed. */
#pragma once

#include "analysis/formats/maps.h"
#include "analysis/formats/recording.h"
#include "common/base/buffer.h"

/* shift_ms is added to each time. Only the first sample of a millisecond is kept; the others add to *same_time. */
enum tm_status convert_recording(const struct recording *recording, const char *metric, struct tm_slice labels,
                                 int64_t shift_ms, struct tm_buffer *out, size_t *same_time, struct tm_error *err);
/* One process of a program, in the best measure that the file has. */
void convert_maps(const struct maps *maps, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out);

bool convert_recognises_classads(struct tm_slice text);
/* HTCondor collectors' ads. time_ms is for those that state no time. */
enum tm_status convert_classads(struct tm_slice text, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out,
                                struct tm_error *err);

bool convert_recognises_promtext(struct tm_slice text);
/* Checks all of it, OpenMetrics too. A series' own labels win. time_ms is for samples without a time. */
enum tm_status convert_promtext(struct tm_slice text, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out,
                                struct tm_error *err);
