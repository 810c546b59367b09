/* export.h: the open findings as series. */
#pragma once

#include "common/prom/metric.h"

struct db;

/* Gives nothing if the findings cannot be read, since zeros would say that all is well. */
void export_findings(struct db *db, int64_t now_ms, const struct metric_sink *sink);
