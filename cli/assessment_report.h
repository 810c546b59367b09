/* assessment_report.h: an assessment in words and in JSON. */
#pragma once

#include "analysis/assessment.h"
#include "common/text/json.h"
#include "common/text/units.h"

#include <stdio.h>

enum tm_status assessment_print(const struct assessment *assessment, FILE *out, struct tm_error *err);
/* A row for each leak, and for the first few others. */
enum tm_status assessment_print_ranking(const struct assessment *ranked, size_t count, FILE *out, struct tm_error *err);
/* Writes the members of an object that the caller opens and closes. */
void assessment_write_json(const struct assessment *assessment, struct tm_json *json);

static inline bool assessment_fails(const struct assessment *assessment, bool strict)
{
    return assessment->trend.verdict == TREND_LEAK || (strict && assessment->trend.verdict == TREND_INCONCLUSIVE);
}

struct phrase {
    char text[160];
};

/* In the recording's own units. */
struct tm_text assessment_amount(const struct recording *recording, double value);
struct phrase assessment_rate(const struct recording *recording, double rate);
struct phrase assessment_span(const struct recording *recording, int64_t span);
