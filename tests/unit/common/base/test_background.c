#include "common/base/background.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/base/pool.h"
#include "common/base/slice.h"

enum { TURNS = 120, OVER_A_TURN_US = 300 };

struct seen {
    int niceness;
    long rests;
};

static long sleeps_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void work_long(void *context, size_t worker)
{
    (void)worker;
    struct seen *seen = context;
    seen->niceness = getpriority(PRIO_PROCESS, 0);
    for (int i = 0; i < TURNS; i++) {
        usleep(OVER_A_TURN_US);
        long before = sleeps_so_far();
        tm_give_way();
        seen->rests += sleeps_so_far() > before;
    }
}

static struct seen one_job_among(size_t background_cores)
{
    struct pool_options options = {.name = "test", .workers = 1, .background_cores = background_cores};
    struct pool *pool = NULL;
    struct seen seen = {0};
    struct pool_job job = {.run = work_long, .context = &seen};
    assert_int_equal(pool_open(&options, &pool, NULL), TM_OK);
    assert_true(pool_submit(pool, &job));
    pool_close(pool);
    return seen;
}

static void only_background_workers_are_nicer(void **state)
{
    (void)state;
    int own = getpriority(PRIO_PROCESS, 0);
    assert_int_equal(one_job_among(0).niceness, own);
    assert_int_equal(one_job_among(2).niceness, TM_MIN(own + 10, 19));
    assert_int_equal(getpriority(PRIO_PROCESS, 0), own);
}

/* A page fault may put any thread to sleep once or twice. */
static void they_rest_only_while_they_have_every_core(void **state)
{
    (void)state;
    assert_in_range(one_job_among(1).rests, 5, 7);
    assert_in_range(one_job_among(2).rests, 0, 2);
    assert_in_range(one_job_among(0).rests, 0, 2);
}

static void cores_are_idle_while_fewer_threads_can_run(void **state)
{
    (void)state;
    assert_int_equal(tm_idle_cores_in(TM_SLICE("9.31 8.20 7.18 1/415 7720\n"), 4), 3);
    assert_int_equal(tm_idle_cores_in(TM_SLICE("0.31 0.20 0.18 12/415 7720\n"), 4), 0);
    assert_int_equal(tm_idle_cores_in(TM_SLICE(""), 4), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cores_are_idle_while_fewer_threads_can_run),
                                       cmocka_unit_test(only_background_workers_are_nicer),
                                       cmocka_unit_test(they_rest_only_while_they_have_every_core)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
