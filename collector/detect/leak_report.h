/* leak_report.h: what is said of a leak once it is found: the limit that it will meet, and where it grows. */
#pragma once

#include "analysis/trend/trend.h"
#include "collector/detect/suspects.h"

struct leak {
    struct suspect suspect;
    struct trend trend;
    enum subject subject;
    double processes; /* that the trend is the sum of */
    bool is_proven;   /* it has outlasted any warm-up */
};

/* For suspects_report(). */
void leak_report(struct pass *pass, const void *worst, size_t processes, const char *pids);
