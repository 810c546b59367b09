/* Pushes, scans and the store's own thread, all at once. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/unit/collector/store/stored.h"

enum { SENDERS = 3, SERIES_A_SENDER = 40, ROUNDS = 400 };

struct sender {
    struct stored stored; /* a copy, for its own label buffer */
    size_t first_series;
    atomic_int acknowledged;
    pthread_t thread;
};

static void *send_rounds(void *context)
{
    struct sender *sender = context;
    for (int round = 0; round < ROUNDS; round++) {
        struct store_batch *batch = store_batch_new(sender->stored.store);
        for (size_t n = 0; n < SERIES_A_SENDER; n++)
            stored_add(&sender->stored, batch, sender->first_series + n, round * 1000, round * 0.37);
        sender->acknowledged += store_batch_commit(batch, NULL, NULL) == TM_OK;
    }
    tm_buffer_free(&sender->stored.labels);
    return NULL;
}

static void readers_see_whole_pushes_and_all_that_were_acknowledged(void **state)
{
    struct stored *stored = *state;
    stored->options = (struct store_options){.head_bytes = 16 * 1024, .min_interval_ms = 1000};
    stored_open(stored);
    struct sender senders[SENDERS] = {0};
    for (size_t i = 0; i < SENDERS; i++) {
        senders[i].stored.store = stored->store;
        senders[i].first_series = i * SERIES_A_SENDER;
        pthread_create(&senders[i].thread, NULL, send_rounds, &senders[i]);
    }
    bool sound = true;
    int64_t deadline_ms = tm_monotonic_ms(NULL) + TM_MINUTES(2);
    for (size_t pushes = 0; pushes < SENDERS * ROUNDS && tm_monotonic_ms(NULL) < deadline_ms;) {
        pushes = 0;
        for (size_t i = 0; i < SENDERS; i++)
            pushes += (size_t)senders[i].acknowledged;
        size_t count = stored_count(stored, EVER);
        sound &= count >= pushes * SERIES_A_SENDER && count % SERIES_A_SENDER == 0;
    }
    for (size_t i = 0; i < SENDERS; i++)
        pthread_join(senders[i].thread, NULL);
    assert_true(sound);
    assert_true(stored_integer(stored, "SELECT value FROM setting WHERE name = 'sealed_head'") > 1);
    stored_open(stored);
    assert_int_equal(stored_count(stored, EVER), SENDERS * SERIES_A_SENDER * ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {stored_test(readers_see_whole_pushes_and_all_that_were_acknowledged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
