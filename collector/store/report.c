/* report.c: the store's own health, as series. */
#include "collector/store/store.h"
#include "collector/store/upkeep/reclaim.h"

enum {
    DATABASE,
    JOURNAL,
    HEAD_SERIES,
    HEAD_BYTES,
    SAMPLES,
    SEGMENTS,
    OLDEST,
    COMMITS,
    FAILURES,
    COMMIT_TIME,
    SEALS,
    MERGES,
    DAMAGED
};

static const struct metric metrics[] = {
    [DATABASE] = {"tidemark_collector_database_bytes", METRIC_GAUGE, "Size of the database file."},
    [JOURNAL] = {"tidemark_collector_journal_bytes", METRIC_GAUGE,
                 "Pushes in the file that wait to be sealed or forwarded."},
    [HEAD_SERIES] = {"tidemark_collector_head_series", METRIC_GAUGE, "Series in memory."},
    [HEAD_BYTES] = {"tidemark_collector_head_bytes", METRIC_GAUGE, "Memory for those series and their samples."},
    [SAMPLES] = {"tidemark_collector_stored_samples", METRIC_GAUGE, "Samples in the database."},
    [SEGMENTS] = {"tidemark_collector_segments", METRIC_GAUGE, "Sealed segments in the database."},
    [OLDEST] = {"tidemark_collector_oldest_sample_timestamp_seconds", METRIC_GAUGE, "Time of the oldest sample."},
    [COMMITS] = {"tidemark_collector_commits_total", METRIC_COUNTER, "Groups of pushes written to disk."},
    [FAILURES] = {"tidemark_collector_commit_failures_total", METRIC_COUNTER,
                  "Groups of pushes that could not be written."},
    [COMMIT_TIME] = {"tidemark_collector_commit_seconds_total", METRIC_COUNTER, "Time spent writing pushes to disk."},
    [SEALS] = {"tidemark_collector_seals_total", METRIC_COUNTER, "Heads sealed into segments."},
    [MERGES] = {"tidemark_collector_merges_total", METRIC_COUNTER, "Merges of segments."},
    [DAMAGED] = {"tidemark_collector_damaged_blocks_total", METRIC_COUNTER, "Times that a read skipped damaged data."},
};

static void report_view(struct store *store, const struct metric_sink *sink)
{
    struct view *view = state_acquire_view(store);
    struct store_range span = RANGE_EMPTY;
    double series = 0;
    double bytes = 0;
    double samples = 0;
    for (size_t i = 0; i < view->head_count; i++) {
        struct head_size size = head_size(view->heads[i]);
        series += (double)size.series;
        bytes += (double)(size.sample_bytes + size.series * sizeof(struct track) +
                          catalog_size(view->heads[i]->catalog).bytes);
        samples += (double)size.samples;
        span = range_join(span, size.span);
    }
    for (size_t i = 0; i < view->segment_count; i++) {
        samples += (double)view->segments[i]->samples;
        span = range_join(span, view->segments[i]->span);
    }
    metric_add(sink, &metrics[HEAD_SERIES], series);
    metric_add(sink, &metrics[HEAD_BYTES], bytes);
    metric_add(sink, &metrics[SAMPLES], samples);
    metric_add(sink, &metrics[SEGMENTS], (double)view->segment_count);
    if (samples > 0)
        metric_add(sink, &metrics[OLDEST], (double)TM_MAX(span.from_ms, state_shown_from_ms(store)) / 1e3);
    view_release(view);
}

void store_report(struct store *store, const struct metric_sink *sink)
{
    struct file_size size;
    if (reclaim_measure(store->db, &size, NULL) == TM_OK)
        metric_add(sink, &metrics[DATABASE], (double)size.bytes);
    int64_t journal_bytes = 0;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->span_count; i++)
        journal_bytes += store->spans[i].bytes;
    pthread_mutex_unlock(&store->lock);
    metric_add(sink, &metrics[JOURNAL], (double)journal_bytes);
    report_view(store, sink);

    const struct store_counters *counters = &store->counters;
    metric_add(sink, &metrics[COMMITS], (double)counters->commits);
    metric_add(sink, &metrics[FAILURES], (double)counters->commit_failures);
    metric_add(sink, &metrics[COMMIT_TIME], (double)counters->commit_ns / 1e9);
    metric_add(sink, &metrics[SEALS], (double)counters->seals);
    metric_add(sink, &metrics[MERGES], (double)counters->merges);
    metric_add(sink, &metrics[DAMAGED], (double)counters->damaged);
}
