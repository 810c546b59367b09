/* query.h: a series in the shape of Prometheus's answers. */
#pragma once

#include "collector/history/history.h"
#include "common/text/json.h"

void query_write_series(struct tm_json *json, const struct history_series *series, bool is_matrix);
