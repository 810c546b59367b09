/* scan.h: reads the series that a selector matches, one at a time, as they were when the scan opened.
 *
 * A scan holds no lock and no SQLite transaction between calls, so it may be paused and go on in another thread.
 * It does keep memory and disk space from being freed. A damaged block is skipped, logged and counted.
 * Threads: one at a time for a scan; any number of scans at once. */
#pragma once

#include "collector/store/cursor/label_harvest.h"
#include "collector/store/format/hint.h"
#include "collector/store/store.h"
#include "common/base/map.h"
#include "common/prom/sample.h"

struct store_scan;

/* The selector must outlive the scan. */
enum tm_status store_scan_open(struct store *store, struct selector selector, struct store_range range,
                               struct store_scan **out, struct tm_error *err);

struct store_selection {
    struct selector selector;
    struct store_range range;
};

/* Opens a scan for each, all of one moment. After a failure they are all NULL. */
enum tm_status store_scans_open(struct store *store, const struct store_selection *selections, size_t count,
                                struct store_scan **out, struct tm_error *err);
/* A copy of a scan that is at a series, for another thread. It goes on to the same series, of the same moment. */
enum tm_status store_scan_fork(const struct store_scan *scan, struct store_scan **out, struct tm_error *err);
void store_scan_close(struct store_scan *scan); /* Accepts NULL. */

/* Moves to the next series whose span of time overlaps the range; TM_NOT_FOUND after the last. Each comes once, in
 * bytewise order of the packed labels (not labels_compare's). *labels is borrowed until the next move. */
enum tm_status store_scan_next(struct store_scan *scan, struct tm_slice *labels, struct tm_error *err);
/* The present series' samples in the range, staleness markers included; there may be none. Decodes only when
 * called. `hint` may be NULL for all. *points is borrowed until the next call on the scan. */
enum tm_status store_scan_points(struct store_scan *scan, const struct store_hint *hint, struct tm_points *points,
                                 struct tm_error *err);
/* For each of those points, how many samples come before it, with those left out. NULL if that is its index. */
const size_t *store_scan_places(const struct store_scan *scan);
/* For a warning: how many damaged blocks it has skipped so far, and how many losses are on record in its range. */
size_t store_scan_damaged(const struct store_scan *scan);

/* Harvests, in no order, among the series that a scan would give. With an empty selector this mostly reads the index
 * alone. Adds to *damaged. */
enum tm_status store_labels(struct store *store, struct selector selector, struct store_range range,
                            struct label_harvest harvest, size_t *damaged, struct tm_error *err);
