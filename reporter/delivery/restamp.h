/* restamp.h: corrects the times in our own gzipped batches. No I/O. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Appends the batch with every time moved. */
enum tm_status restamp_batch(struct tm_slice batch, int64_t by_ms, struct tm_buffer *out, struct tm_error *err);
/* The time of its samples. TM_NOT_FOUND if it has none. */
enum tm_status restamp_time_of(struct tm_slice batch, int64_t *time_ms, struct tm_error *err);

/* This run of the reporter, for placing a boot that came before it. */
struct run_times {
    int64_t own_start_ms;  /* when the run began, by this host's clock */
    int64_t true_start_ms; /* the same moment, by the collector's */
    int64_t true_boot_ms;  /* when this boot began, by the collector's */
};

/* How far to move the batches of an earlier boot that never learned the time, given the stamp of its last one. */
int64_t restamp_earlier_boot_ms(int64_t last_stamp_ms, struct run_times run);
