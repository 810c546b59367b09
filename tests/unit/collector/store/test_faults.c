/* One life of a store (creation, pushes, seals, a merge, expiry, a clean stop), with a fault at each change in turn. */
#include "tests/unit/collector/store/faulty_vfs.h"
#include "tests/unit/collector/store/stored.h"

enum { PUSHES = 10, SERIES = 3, EXPIRING = SERIES };

/* The sanitizers are slow, and a part of the changes takes them along much the same paths. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { STRIDE = 11 };
#else
enum { STRIDE = 1 };
#endif

struct life {
    struct stored *stored;
    struct faulty_vfs faulty;
    bool acknowledged[PUSHES];
};

static enum tm_status push(struct stored *stored, int64_t number)
{
    struct store_batch *batch = store_batch_new(stored->store);
    for (size_t n = 0; n < SERIES; n++)
        stored_add(stored, batch, n, STORED_NOW_MS + number, (double)number);
    if (number == 0)
        stored_add(stored, batch, EXPIRING, STORED_NOW_MS - TM_HOURS(23), 1);
    return store_batch_commit(batch, NULL, NULL);
}

static size_t samples_of_push(struct stored *stored, int64_t number)
{
    return stored_count(stored, (struct store_range){STORED_NOW_MS + number, STORED_NOW_MS + number});
}

static void live(struct life *life)
{
    struct stored *stored = life->stored;
    memset(life->acknowledged, 0, sizeof life->acknowledged);
    stored->clock.wall_ms = STORED_NOW_MS;
    if (stored_try_open(stored, NULL) != TM_OK)
        return;
    for (int64_t number = 0; number < PUSHES; number++) {
        life->acknowledged[number] = push(stored, number) == TM_OK;
        assert_int_equal(store_ready(stored->store, NULL) == TM_OK, life->acknowledged[number]);
        /* Reads go on, and a failed push leaves no trace. */
        assert_int_equal(samples_of_push(stored, number), life->acknowledged[number] ? SERIES : 0);
        if (number == PUSHES - 2)
            tm_clock_advance(&stored->clock, TM_HOURS(5));
        if (number < PUSHES - 1)
            store_maintain(stored->store, true, NULL);
    }
}

static void check_survivors(struct life *life)
{
    stored_open(life->stored);
    for (int64_t number = 0; number < PUSHES; number++) {
        size_t count = samples_of_push(life->stored, number);
        assert_true(count == SERIES || (count == 0 && !life->acknowledged[number]));
    }
    assert_int_equal(stored_faults(life->stored), 0);
}

static void check_recovery(struct life *life)
{
    if (!life->stored->store)
        return;
    stored_maintain(life->stored, false);
    assert_ok(store_ready(life->stored->store, &err));
    assert_int_equal(push(life->stored, PUSHES), TM_OK);
}

static void strike_each_change(void **state, enum fault fault)
{
    struct life life = {.stored = *state};
    faulty_vfs_register(&life.faulty);
    life.stored->vfs = FAULTY_VFS;
    life.stored->options.retention_ms = TM_DAYS(1);
    int nth = 1;
    for (bool struck = true; struck; nth += STRIDE) {
        faulty_vfs_arm(&life.faulty, fault, nth);
        live(&life);
        if (fault == FAULT_DISK_FULL && life.faulty.struck) {
            struck = faulty_vfs_disarm(&life.faulty);
            check_recovery(&life);
            stored_close(life.stored);
        } else {
            stored_close(life.stored);
            struck = faulty_vfs_disarm(&life.faulty);
        }
        if (fault == FAULT_POWER_CUT)
            faulty_vfs_drop_unsynced(&life.faulty, nth % 2 ? 0 : (uint64_t)nth);
        check_survivors(&life);
        if (!struck) {
            assert_in_range(stored_integer(life.stored, "SELECT count(*) FROM segment"), 1, 3);
            assert_int_equal(stored_integer(life.stored, "SELECT min(min_ms) FROM segment"), STORED_NOW_MS);
        }
        stored_close(life.stored);
        faulty_vfs_drop_unsynced(&life.faulty, 0);
        stored_remove_files(life.stored);
    }
    assert_true(nth > 100);
    faulty_vfs_unregister(&life.faulty);
}

static void no_acknowledged_sample_is_lost_to_a_power_cut(void **state)
{
    strike_each_change(state, FAULT_POWER_CUT);
}

static void no_acknowledged_sample_is_lost_to_an_io_error(void **state)
{
    strike_each_change(state, FAULT_IO_ERROR);
}

static void writes_resume_when_a_full_disk_has_room_again(void **state)
{
    strike_each_change(state, FAULT_DISK_FULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(no_acknowledged_sample_is_lost_to_a_power_cut),
        stored_test(no_acknowledged_sample_is_lost_to_an_io_error),
        stored_test(writes_resume_when_a_full_disk_has_room_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
