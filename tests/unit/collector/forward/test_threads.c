/* Ingest and forwarding on a real store, with all their threads at work: mostly for ThreadSanitizer. */
#include "collector/forward/forward.h"
#include "collector/ingest/ingest.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { PUSHERS = 4, PUSHES = 50, SERIES_LIMIT = 120 };

struct world {
    char folder[40];
    char path[64];
    char url[64];
    int closed_port; /* bound, but not listening */
    struct db *db;
    struct store *store;
    struct forward *forward;
    struct ingest *ingest;
    atomic_size_t next_lane;
    atomic_int answered;
    double failed_requests;
};

static void reserve_closed_port(struct world *world)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    world->closed_port = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(world->closed_port, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(world->closed_port, (struct sockaddr *)&address, &size), 0);
    snprintf(world->url, sizeof world->url, "http://127.0.0.1:%d/api/v1/write", ntohs(address.sin_port));
}

static int set_up(void **state)
{
    struct world *world = *state = test_calloc(1, sizeof *world);
    signal(SIGPIPE, SIG_IGN);
    snprintf(world->folder, sizeof world->folder, "/tmp/tidemark-test-XXXXXX");
    assert_non_null(mkdtemp(world->folder));
    snprintf(world->path, sizeof world->path, "%s/db", world->folder);
    reserve_closed_port(world);

    struct forward_options forwarding = {.urls = (const char *[]){world->url}, .url_count = 1};
    assert_int_equal(forward_new(&forwarding, &world->forward, NULL), TM_OK);
    assert_int_equal(db_open(&(struct db_options){.path = world->path}, &world->db, NULL), TM_OK);
    struct store_options storing = {
        .feeds = forward_feeds(world->forward), .feed_count = 1, .feed_buffer_bytes = 1 << 20};
    assert_int_equal(store_open(world->db, &storing, &world->store, NULL), TM_OK);
    struct ingest_options ingesting = {
        .store = world->store,
        .db = world->db,
        .limits = {.samples_per_second = 1000000, .live_series = SERIES_LIMIT},
        .fold_rules = (const char *[]){"sum(member_total)"},
        .fold_rule_count = 1,
        .fold_interval_ms = 1,
    };
    assert_int_equal(ingest_open(&ingesting, &world->ingest, NULL), TM_OK);
    assert_int_equal(forward_start(world->forward, world->store, ingest_metadata(world->ingest), NULL), TM_OK);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status;
    (void)kind;
    (void)position;
    return remove(path);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    ingest_stop(world->ingest);
    forward_free(world->forward);
    ingest_close(world->ingest);
    store_close(world->store);
    db_close(world->db);
    close(world->closed_port);
    int removed = nftw(world->folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    test_free(world);
    return removed;
}

static void count_answer(void *context, enum tm_status status, const struct ingest_outcome *outcome,
                         const struct tm_error *err)
{
    (void)status;
    (void)outcome;
    (void)err;
    ((struct world *)context)->answered++;
}

/* Each push has two new series, of which one is folded. */
static void *push_all(void *context)
{
    struct world *world = context;
    size_t lane = world->next_lane++;
    for (int i = 0; i < PUSHES; i++) {
        char body[200];
        snprintf(body, sizeof body, "# HELP plain From %zu.\nplain{n=\"%zu-%d\"} 1\nmember_total{n=\"%zu-%d\"} 1\n",
                 lane, lane, i, lane, i);
        struct ingest_request request = {
            .source = TM_SLICE("shared"), .format = INGEST_TEXT, .body = tm_slice_of(body)};
        ingest_push(world->ingest, lane, &request, count_answer, world);
    }
    return NULL;
}

static void note_failures(void *context, const struct metric *metric, const struct label *labels, size_t count,
                          double value)
{
    (void)labels;
    (void)count;
    if (strcmp(metric->name, "tidemark_collector_forward_failed_requests_total") == 0)
        ((struct world *)context)->failed_requests = value;
}

static void concurrent_pushes_meet_the_series_limit_exactly(void **state)
{
    struct world *world = *state;
    struct metric_sink sink = {note_failures, world};
    pthread_t threads[PUSHERS];
    for (size_t i = 0; i < PUSHERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, push_all, world), 0);
    int64_t deadline_ms = tm_monotonic_ms(NULL) + TM_MINUTES(1);
    while (world->answered < PUSHERS * PUSHES || world->failed_requests == 0) {
        assert_true(tm_monotonic_ms(NULL) < deadline_ms);
        ingest_tick(world->ingest);
        ingest_report(world->ingest, &sink);
        forward_report(world->forward, &sink);
        struct forward_health health = forward_health(world->forward, 0);
        assert_int_equal(health.failing_for_ms > 0, strstr(health.cause.message, "connect") != NULL);
        assert_int_equal(forward_set_token(world->forward, "token", NULL), TM_OK);
        usleep(1000);
    }
    for (size_t i = 0; i < PUSHERS; i++)
        pthread_join(threads[i], NULL);

    struct tm_arena arena = {0};
    struct source_view *source = NULL;
    size_t count = 0;
    assert_int_equal(sources_list(ingest_sources(world->ingest), &arena, &source, &count, NULL), TM_OK);
    assert_int_equal(accounts_received(&source->accounts), 2 * PUSHERS * PUSHES);
    assert_int_equal(source->accounts.stored + source->accounts.folded, SERIES_LIMIT);
    tm_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(concurrent_pushes_meet_the_series_limit_exactly, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
