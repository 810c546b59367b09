#include "reporter/delivery/spool.h"
#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

enum { HEADER_BYTES = 32 };

static struct spool *open_spool(const char *dir, uint64_t max_bytes)
{
    struct spool *spool = NULL;
    assert_int_equal(spool_open(dir, max_bytes, &spool, NULL), TM_OK);
    return spool;
}

/* Each word is a batch. */
static void add(struct spool *spool, const char *words)
{
    for (struct tm_slice rest = tm_slice_of(words); rest.len;) {
        struct batch batch = {0};
        tm_buffer_add_slice(&batch.body, tm_slice_take_word(&rest));
        spool_add(spool, &batch);
        tm_buffer_free(&batch.body);
    }
}

static void assert_drains(struct spool *spool, const char *words)
{
    struct tm_buffer all = {0};
    struct batch batch = {0};
    struct tm_error err;
    for (uint64_t id; spool_peek(spool, &batch, &id, &err) == TM_OK; spool_remove(spool, id))
        tm_buffer_printf(&all, "%s%s", all.len ? " " : "", tm_buffer_text(&batch.body));
    assert_string_equal(tm_buffer_text(&all), words);
    assert_int_equal(spool_counts(spool).bytes, 0);
    tm_buffer_free(&all);
    tm_buffer_free(&batch.body);
}

static void a_full_spool_drops_the_oldest_and_counts_it(void **state)
{
    struct fake_host *host = *state;
    const char *const dirs[] = {NULL, host->folder};
    for (size_t i = 0; i < TM_COUNT(dirs); i++) {
        struct spool *spool = open_spool(dirs[i], 3 * (HEADER_BYTES + 1));
        add(spool, "a b c d this-one-is-larger-than-the-whole-spool-which-has-room-for-three-of-one-letter e");
        assert_int_equal(spool_counts(spool).dropped_full, 3);
        assert_drains(spool, "c d e");
        spool_close(spool);
    }
}

static void removing_a_batch_that_was_dropped_meanwhile_removes_no_other(void **state)
{
    (void)state;
    struct spool *spool = open_spool(NULL, HEADER_BYTES + 1);
    struct batch batch = {0};
    uint64_t id = 0;
    add(spool, "a");
    assert_int_equal(spool_peek(spool, &batch, &id, NULL), TM_OK);
    add(spool, "b");
    spool_remove(spool, id);
    assert_drains(spool, "b");
    tm_buffer_free(&batch.body);
    spool_close(spool);
}

static void batches_survive_a_restart_in_order(void **state)
{
    struct fake_host *host = *state;
    struct spool *spool = open_spool(host->folder, 1000);
    add(spool, "a b c d e f g h i j k l m n o p q");
    spool_close(spool);
    spool = open_spool(host->folder, 1000);
    add(spool, "r");
    assert_drains(spool, "a b c d e f g h i j k l m n o p q r");
    spool_close(spool);
}

static void damage_at_any_byte_costs_that_record_alone(void **state)
{
    struct fake_host *host = *state;
    char path[128];
    snprintf(path, sizeof path, "%s/0000000000000001.batch", host->folder);
    for (int step = 0; step < 2 * (HEADER_BYTES + 3); step++) {
        struct spool *spool = open_spool(host->folder, 1000);
        add(spool, "one two three");
        spool_close(spool);
        FILE *file = fopen(path, "r+");
        if (!file || fseek(file, step / 2, SEEK_SET) != 0)
            abort();
        assert_true(step % 2 ? fputc('!', file) == '!' : ftruncate(fileno(file), step / 2) == 0);
        fclose(file);

        spool = open_spool(host->folder, 1000);
        assert_drains(spool, "one three");
        assert_int_equal(spool_counts(spool).dropped_damaged, 1);
        spool_close(spool);
    }
}

static void a_batch_that_the_disk_refuses_waits_in_memory(void **state)
{
    struct fake_host *host = *state;
    struct spool *spool = open_spool(host->folder, 1000);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    add(spool, "a");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    add(spool, "b");
    setrlimit(RLIMIT_FSIZE, &before);
    add(spool, "c");
    assert_drains(spool, "a b c");
    spool_close(spool);
}

static void one_that_is_lost_with_the_memory_is_counted_by_the_next_run(void **state)
{
    struct fake_host *host = *state;
    struct spool *spool = open_spool(host->folder, 1000);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    add(spool, "a b");
    spool_close(spool);
    setrlimit(RLIMIT_FSIZE, &before);

    spool = open_spool(host->folder, 1000);
    assert_drains(spool, "");
    assert_int_equal(spool_counts(spool).dropped_damaged, 2);
    spool_close(spool);
}

static void two_reporters_cannot_share_a_folder(void **state)
{
    struct fake_host *host = *state;
    struct spool *first = open_spool(host->folder, 1000);
    struct spool *second = NULL;
    assert_int_equal(spool_open(host->folder, 1000, &second, NULL), TM_BUSY);
    spool_close(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_full_spool_drops_the_oldest_and_counts_it, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(removing_a_batch_that_was_dropped_meanwhile_removes_no_other, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(batches_survive_a_restart_in_order, fake_host_set_up, fake_host_tear_down),
        cmocka_unit_test_setup_teardown(damage_at_any_byte_costs_that_record_alone, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(a_batch_that_the_disk_refuses_waits_in_memory, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(one_that_is_lost_with_the_memory_is_counted_by_the_next_run, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(two_reporters_cannot_share_a_folder, fake_host_set_up, fake_host_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
