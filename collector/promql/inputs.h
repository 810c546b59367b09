/* inputs.h: where samples enter the evaluation, from the store or from a subquery. */
#pragma once

#include "collector/promql/sharing.h"

/* Opens the scans for the selectors of a whole tree, so that a push shows in all of them or in none. Close it also
 * after a failure. */
enum tm_status snapshot_open(struct query *query, const struct node *root, struct step_grid grid);
void snapshot_close(struct query *query);

/* Where the windows of a selector or a subquery end on a grid, after its offset and @. */
struct step_grid window_ends(const struct query *query, const struct node *node, struct step_grid grid);
/* An instant selector has a window too: the lookback, of which only the last sample counts. */
int64_t window_width(const struct query *query, const struct node *node);

struct range_sink {
    /* All are borrowed for the call. There is at least one point, and in a range no staleness marker. `places` is as
     * store_scan_places gives it. */
    enum tm_status (*take)(void *context, struct tm_slice labels, struct tm_points points, const size_t *places);
    void *context;
    struct stage_replica replica; /* if the sink only emits from the stage, so that threads may share a scan */
};

/* Pushes, for each series of a selector or a subquery, the samples in any window of the stage's grid. */
enum tm_status read_range(struct stage *stage, const struct node *range, struct range_sink sink);
/* Pushes the values that a scalar or an instant vector has on a grid, as samples. */
enum tm_status read_as_samples(struct stage *stage, const struct node *node, struct step_grid grid,
                               struct range_sink sink);
