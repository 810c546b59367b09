/* handover.h: lets a reporter end the series that vanished while it was stopped, as a program's old version does when
 * both are upgraded together. Its last set of series waits as Prometheus text in the spool's folder. This is best
 * effort: without it, such a series stays live for five minutes. */
#pragma once

#include "reporter/samples.h"

void handover_save(const char *dir, const struct samples *last);

/* Adds a staleness marker for each saved series that `first` lacks, and removes the file. */
void handover_apply(const char *dir, const struct samples *first, int64_t time_ms, struct tm_buffer *out);
