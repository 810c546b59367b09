/* assessment_chart.h: an assessment as one file that needs no other, to attach to a bug report. */
#pragma once

#include "analysis/assessment.h"
#include "common/flags/flags.h"

/* The row for a config struct with a member `const char *chart`. */
/* clang-format off */
#define CHART_FLAG(config)                                                                           \
    {.name = "chart", .type = FLAG_PATH, .offset = offsetof(config, chart), .check = chart_check_path, \
     .help = "Also draw the samples, the trend and the sites in this .svg or .html file."}
/* clang-format on */

enum tm_status chart_check_path(const char *path, struct tm_error *err);

/* `more` is lines of text to show below the report. */
enum tm_status assessment_save_chart(const struct assessment *assessment, struct tm_slice more, const char *path,
                                     struct tm_error *err);
