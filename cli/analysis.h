/* analysis.h: the leak verdict on a recording, with the call sites that grow, and its report. */
#pragma once

#include "analysis/formats/recording.h"
#include "analysis/trend/trend.h"
#include "common/text/json.h"

#include <stdio.h>

enum { ANALYSIS_MAX_SITES = 10 };

struct site_growth {
    struct tm_slice name;
    double bytes, growth_bytes; /* at its last sighting, and since its first after the onset */
    double rate;                /* bytes for each second, or each unit of another axis */
};

struct analysis {
    const struct recording *recording; /* borrowed */
    struct trend trend;
    double rate, rate_low, rate_high; /* as above */
    double peak_bytes;
    double limit_bytes;                           /* 0 if none was given */
    struct site_growth sites[ANALYSIS_MAX_SITES]; /* of a leak, the largest growth first */
    size_t site_count;
};

/* The recording is not empty. */
enum tm_status analysis_make(const struct recording *recording, struct trend_options options, double limit_bytes,
                             struct analysis *out, struct tm_error *err);

enum tm_status analysis_print(const struct analysis *analysis, FILE *out, struct tm_error *err);
/* Writes the members of an object that the caller opens and closes. */
void analysis_write_json(const struct analysis *analysis, struct tm_json *json);
