#include "collector/ingest/commit_group.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

#include "tests/unit/collector/promql/query_world.h"
#include "tests/unit/series_text.h"

enum { THREADS = 3, PUSHES = 100, QUIET_MS = 10000 };

struct pusher {
    struct store *store;
    struct commit_group *group;
    struct tm_slice labels;
    int64_t first_ms;
    atomic_size_t *stored;
    struct commit_member members[PUSHES];
};

static void count_stored(void *context, enum tm_status status, const struct store_outcome *outcome,
                         const struct tm_error *err)
{
    (void)err;
    atomic_size_t *stored = context;
    *stored += status == TM_OK ? outcome->stored : 0;
}

static void *push_all(void *context)
{
    struct pusher *pusher = context;
    for (int i = 0; i < PUSHES; i++) {
        struct store_batch *batch = store_batch_new(pusher->store);
        store_batch_add_labelled(batch, pusher->labels, pusher->first_ms + i, 1);
        pusher->members[i] = (struct commit_member){batch, count_stored, pusher->stored, NULL};
        commit_group_submit(pusher->group, &pusher->members[i], 1, i % 5 ? QUIET_MS : 0);
    }
    return NULL;
}

static void every_push_is_stored_also_if_it_waits_at_the_close(void **state)
{
    struct query_world *world = *state;
    struct commit_group *group = NULL;
    atomic_size_t stored = 0;
    struct pusher pushers[THREADS];
    pthread_t threads[THREADS];
    struct tm_slice labels = series_from_text("m");
    assert_int_equal(commit_group_open(&group, NULL), TM_OK);
    for (int i = 0; i < THREADS; i++) {
        pushers[i] = (struct pusher){world->store, group, labels, (int64_t)i * PUSHES, &stored, {{0}}};
        assert_int_equal(pthread_create(&threads[i], NULL, push_all, &pushers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    commit_group_close(group);
    store_close(world->store);
    world->store = NULL;
    assert_int_equal(stored, THREADS * PUSHES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_push_is_stored_also_if_it_waits_at_the_close, query_world_setup,
                                        query_world_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
