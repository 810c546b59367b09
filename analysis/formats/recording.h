/* recording.h: memory over time, as read from a file or sampled from a job. Zeroed structs are empty ones. */
#pragma once

#include "common/base/error.h"
#include "common/base/map.h"

/* What a recording's times count. */
enum recording_axis {
    AXIS_ELAPSED_MS,
    AXIS_UNIX_MS,
    AXIS_INSTRUCTIONS,    /* massif's i */
    AXIS_ALLOCATED_BYTES, /* massif's B */
    AXIS_STEPS,           /* a table's "iteration", or samples without times */
};

/* Within these, sums and squares of them stay finite, and differences fit. */
#define RECORDING_MAX_TIME 1e18
#define RECORDING_MAX_BYTES 1e19

enum { RECORDING_MAX_PROCESSES = 200000 };

/* How far the file says what its sizes count. */
enum recording_unit {
    UNIT_STATED,
    UNIT_ASSUMED,  /* taken as bytes */
    UNIT_DOUBTFUL, /* taken as bytes, but they look like those of ps, which counts KiB */
};

/* What one call site held in one detailed snapshot. */
struct site_sample {
    size_t site; /* its number in site_names */
    int64_t time;
    double bytes;
};

/* What all the processes of one file have in common. */
struct recording_source {
    const char *format; /* its name in the table of formats, or "job" */
    char measure[160];  /* what the sizes are, in words */
    enum recording_axis axis;
    enum recording_unit unit;
    const char *date_doubt; /* why a file with dates gives only elapsed times, as a clause; else NULL */
    const char *counted;    /* NULL for bytes; else what the values count, such as "threads" */
    bool is_one_run;        /* so no fall is a restart, and no 0 a death */
    bool ran_to_exit;       /* so the last samples may be the program clearing up */
    size_t skipped_rows;    /* that had no value */
};

struct recording {
    struct recording_source source;
    char program[128], pid[24]; /* empty if the file does not say */

    int64_t *times;
    double *bytes;
    size_t count, times_capacity, bytes_capacity;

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
    return recording->source.axis == AXIS_ELAPSED_MS || recording->source.axis == AXIS_UNIX_MS;
}

/* A sample that remembers its place in the file. */
struct timed_size {
    int64_t time;
    double bytes;
    size_t place;
};

/* By time, and then by place. */
void timed_sizes_sort(struct timed_size *samples, size_t count);

/* One recording for each process in a file, in order of first appearance. */
struct recording_set {
    struct recording *items;
    size_t count, capacity;
    struct tm_map keys;
};

/* The recording of this process, which is made if it is new. *out lasts until the next call. */
enum tm_status recording_set_get(struct recording_set *set, struct tm_slice program, struct tm_slice pid,
                                 struct recording **out, struct tm_error *err);
/* Gives the samples of each recording the times 0, step, 2 * step... */
void recording_set_space_evenly(struct recording_set *set, int64_t step);
/* Ends the reading: gives each recording the source, and puts its samples in order of time. */
enum tm_status recording_set_finish(struct recording_set *set, const struct recording_source *source,
                                    struct tm_error *err);
void recording_set_free(struct recording_set *set);
