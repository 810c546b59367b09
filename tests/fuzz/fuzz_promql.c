/* Parses an expression, and runs it as an instant and as a range query over a few awkward series. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/promql/promql.h"
#include "collector/store/batch.h"
#include "common/base/map.h"
#include "common/prom/promtext.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

static struct store *open_store(void)
{
    static const char *const series[] = {"a{x=\"1\",y=\"1\"}", "a{x=\"2\",y=\"1\"}", "b{x=\"1\",y=\"1\"}",
                                         "b{x=\"é\"}",         "h{le=\"1\"}",        "h{le=\"+Inf\"}"};
    const double values[] = {1, 5, 2, NAN, 7, tm_from_bits(TM_STALE_BITS), INFINITY, -1e308, -1e308, 0, 3};
    char path[64];
    snprintf(path, sizeof path, "/tmp/tidemark-fuzz-promql-%d.db", getpid());
    struct db *db = NULL;
    struct store *store = NULL;
    require(db_open(&(struct db_options){.path = path}, &db, NULL) == TM_OK);
    require(store_open(db, &(struct store_options){.no_upkeep = true}, &store, NULL) == TM_OK);

    struct store_batch *batch = store_batch_new(store);
    for (size_t i = 0; i < TM_COUNT(series); i++) {
        struct tm_buffer labels = {0};
        require(promtext_labels(tm_slice_of(series[i]), &labels, NULL) == TM_OK);
        struct store_series *stored = store_batch_intern(batch, 0, TM_SLICE(""), tm_buffer_slice(&labels), 0);
        for (size_t n = 3 * i; n < 20 + 4 * i; n++)
            store_batch_add(batch, stored, (int64_t)n * 20000, values[(n + i) % TM_COUNT(values)]);
        tm_buffer_free(&labels);
    }
    require(store_batch_commit(batch, NULL, NULL) == TM_OK);

    /* The store stays open until the fuzzer exits, and needs no names for that. */
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < TM_COUNT(suffixes); i++) {
        char name[sizeof path + 8];
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        unlink(name);
    }
    return store;
}

/* No series comes twice, and each has real values at rising times. */
static enum tm_status check_series(void *seen, struct tm_slice labels, struct tm_points points, struct tm_error *err)
{
    (void)err;
    size_t known = ((struct tm_map *)seen)->count;
    require(tm_map_add(seen, labels) == known);
    require(!points.count || labels_valid(labels));
    for (size_t i = 0; i < points.count; i++)
        require(!tm_is_stale(points.values[i]) && (i == 0 || points.times_ms[i] > points.times_ms[i - 1]));
    return TM_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store *store;
    if (!store)
        store = open_store();
    for (int64_t step_ms = 0; step_ms <= 70000; step_ms += 70000) {
        struct tm_map seen = {0};
        struct promql_request request = {.start_ms = step_ms ? 0 : 400000,
                                         .end_ms = step_ms ? 1200000 : 400000,
                                         .step_ms = step_ms,
                                         .lookback_ms = TM_LOOKBACK_MS,
                                         .deadline = tm_deadline_in(50, NULL),
                                         .receive = check_series,
                                         .context = &seen};
        struct promql_outcome outcome;
        struct tm_error err = {{0}};
        enum tm_status status =
            promql_run(store, (struct tm_slice){(const char *)data, size}, &request, &outcome, &err);
        require(status == TM_OK || err.message[0]);
        tm_map_free(&seen);
    }
    return 0;
}
