/* single_run.h: the verdict on one life of a process. */
#pragma once

#include "analysis/trend/verdict.h"

/* Fills all but verdict and restarts. The series is not empty. */
struct trend single_run_judge(struct trend_series series, struct trend_options options);
