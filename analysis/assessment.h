/* assessment.h: the leak verdict on a whole recording, with the call sites that grow.
 *
 * The trend analysis asks whether memory is leaking as of its last sample. A recording also holds what says nothing
 * about that, and the assessment first cuts it off:
 *
 *                      ____----.
 *             .----''''        |
 *          ___|                '.___
 *          start-up |  judged  | exit, and the zeros of a dead process
 */
#pragma once

#include "analysis/formats/recording.h"
#include "analysis/trend/trend.h"

enum { ASSESSMENT_MAX_SITES = 10 };

/* All zero is a fair default. */
struct assessment_options {
    double min_growth;  /* less growth than this is steady */
    double limit_bytes; /* for the time that is left */
    int64_t warmup_ms;  /* this much at the start is not judged */
};

struct site_growth {
    struct tm_slice name;
    double bytes, growth_bytes; /* at its last sighting, and since its first after the onset; NaN if seen once */
    double rate;                /* bytes for each second, or each unit of another axis */
};

struct assessment {
    const struct recording *recording; /* borrowed */
    size_t first, end;                 /* the samples that were judged */
    bool died;                         /* the size then fell to 0 */
    struct trend trend;
    double rate, rate_low, rate_high; /* as above */
    double peak_bytes;
    double growth_bytes;     /* from the first judged sample to the last */
    double limit_bytes;      /* 0 if none is known */
    double seconds_to_limit; /* infinite unless it leaks towards a known limit */

    struct site_growth sites[ASSESSMENT_MAX_SITES]; /* the largest growth first */
    size_t site_count;
};

/* The recording is not empty. */
enum tm_status assessment_make(const struct recording *recording, struct assessment_options options,
                               struct assessment *out, struct tm_error *err);
/* One for each recording: leaks first, and then by growth. The caller frees *out either way. */
enum tm_status assessment_rank(const struct recording_set *set, struct assessment_options options,
                               struct assessment **out, struct tm_error *err);
