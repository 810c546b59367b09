/* recording.h: memory over time, as read from a file or sampled from a job. A zeroed struct is an empty one. */
#pragma once

#include "common/base/error.h"
#include "common/base/map.h"

/* What a recording's times count. */
enum recording_axis {
    AXIS_ELAPSED_MS,
    AXIS_UNIX_MS,
    AXIS_INSTRUCTIONS,    /* massif's i */
    AXIS_ALLOCATED_BYTES, /* massif's B */
    AXIS_STEPS,           /* a table's "iteration" or the like */
};

/* Within these, sums and squares of them stay finite, and differences fit. */
#define RECORDING_MAX_TIME 1e18
#define RECORDING_MAX_BYTES 1e19

/* What one call site held in one detailed snapshot. */
struct site_sample {
    size_t site; /* its number in site_names */
    int64_t time;
    double bytes;
};

struct recording {
    const char *format; /* "table", "massif", "ms_print" or "job" */
    char measure[128];  /* what the sizes are, in words */
    char program[128];  /* empty if the file does not say */
    enum recording_axis axis;
    bool ran_to_exit; /* so the last samples may be the program clearing up */

    int64_t *times;
    double *bytes;
    size_t count, times_capacity, bytes_capacity;
    size_t skipped_rows; /* that had no value */

    struct tm_map site_names;
    struct site_sample *site_samples; /* in order of time */
    size_t site_sample_count, site_sample_capacity;
};

enum tm_status recording_add(struct recording *recording, int64_t time, double bytes, struct tm_error *err);
enum tm_status recording_add_site(struct recording *recording, struct tm_slice name, int64_t time, double bytes,
                                  struct tm_error *err);
void recording_free(struct recording *recording);

static inline bool recording_has_clock(const struct recording *recording)
{
    return recording->axis == AXIS_ELAPSED_MS || recording->axis == AXIS_UNIX_MS;
}
