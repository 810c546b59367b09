#include "common/base/pool.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>

#include <cmocka.h>

struct gate {
    sem_t entered;
    sem_t open;
    atomic_int passed;
};

static void pass_gate(void *context, size_t worker)
{
    (void)worker;
    struct gate *gate = context;
    sem_post(&gate->entered);
    sem_wait(&gate->open);
    gate->passed++;
}

static void a_full_queue_refuses_new_work_but_loses_none(void **state)
{
    (void)state;
    struct gate gate = {0};
    sem_init(&gate.entered, 0, 0);
    sem_init(&gate.open, 0, 0);
    struct pool_job jobs[6];
    for (size_t i = 0; i < 6; i++)
        jobs[i] = (struct pool_job){.run = pass_gate, .context = &gate};
    struct pool *pool = NULL;
    assert_int_equal(pool_open(&(struct pool_options){.name = "test", .workers = 2, .queue_limit = 3}, &pool, NULL),
                     TM_OK);

    for (size_t i = 0; i < 5; i++)
        assert_true(pool_submit(pool, &jobs[i]));
    sem_wait(&gate.entered);
    sem_wait(&gate.entered);
    assert_false(pool_submit(pool, &jobs[5]));
    pool_continue(pool, &jobs[5]);
    assert_int_equal(pool_load(pool).running, 2);
    assert_int_equal(pool_load(pool).waiting, 4);

    for (size_t i = 0; i < 6; i++)
        sem_post(&gate.open);
    pool_close(pool);
    assert_int_equal(gate.passed, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_full_queue_refuses_new_work_but_loses_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
