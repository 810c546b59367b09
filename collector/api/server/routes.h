/* routes.h: the route table. Each group's rows stand in its own file, beside their handlers. */
#pragma once

#include "collector/api/server/api.h"

extern const struct route api_changes_routes[];
extern const struct route api_backtest_routes[];
extern const struct route api_detection_routes[];
extern const struct route api_findings_routes[];
extern const struct route api_why_routes[];
extern const struct route api_hosts_routes[];
extern const struct route api_model_routes[];
extern const struct route api_notes_routes[];
extern const struct route api_programs_routes[];
extern const struct route api_versions_routes[];
extern const struct route api_workloads_routes[];
extern const struct route api_page_routes[];
extern const struct route api_probe_routes[];
extern const struct route api_push_routes[];
extern const struct route api_sources_routes[];
extern const struct route api_query_routes[];
extern const struct route api_series_routes[];
extern const struct route api_export_routes[];
extern const struct route api_metrics_routes[];

/* Every group, ended by NULL. */
extern const struct route *const api_route_groups[];

/* The first row that takes this method and path. Without one, *other_methods are those that the path does take. */
const struct route *routes_find(enum http_method method, struct tm_slice path, struct tm_slice *segment,
                                unsigned *other_methods);
