#include "collector/api/server/routes.h"

/* Searched in order: pushes first, since they are the most frequent, and pages last, since they take any path. */
/* clang-format off */
const struct route *const api_route_groups[] = {
    api_push_routes,
    api_sources_routes,
    api_query_routes,
    api_series_routes,
    api_export_routes,
    api_metrics_routes,
    api_changes_routes,
    api_backtest_routes,
    api_detection_routes,
    api_findings_routes,
    api_why_routes,
    api_hosts_routes,
    api_model_routes,
    api_notes_routes,
    api_programs_routes,
    api_versions_routes,
    api_workloads_routes,
    api_probe_routes,
    api_page_routes,
    NULL,
};
/* clang-format on */

static bool path_matches(const char *pattern, struct tm_slice path, struct tm_slice *segment)
{
    const char *open = strchr(pattern, '{');
    *segment = TM_SLICE("");
    if (!open)
        return tm_slice_is(path, pattern);
    struct tm_slice before = {pattern, (size_t)(open - pattern)};
    const char *after = strchr(open, '}') + 1;
    if (!tm_slice_equal(tm_slice_take(&path, before.len), before) || path.len <= strlen(after) ||
        !tm_slice_ends_with(path, after))
        return false;
    *segment = (struct tm_slice){path.ptr, path.len - strlen(after)};
    return true;
}

const struct route *routes_find(enum http_method method, struct tm_slice path, struct tm_slice *segment,
                                unsigned *other_methods)
{
    *other_methods = 0;
    for (const struct route *const *group = api_route_groups; *group; group++) {
        for (const struct route *route = *group; route->path; route++) {
            /* The row that takes any path must not turn a 405 into a 404, or a 404 into a 405. */
            bool takes_any_path = route->path[1] == '{';
            if (!path_matches(route->path, path, segment) || (takes_any_path && *other_methods))
                continue;
            if (route->methods & method)
                return route;
            *other_methods |= takes_any_path ? 0 : route->methods;
        }
    }
    return NULL;
}
