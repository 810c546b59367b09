#include "why/native/fates.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MS(n) ((int64_t)(n)*1000000)

enum { SPAN_MS = 20000, WATCH_EVERY_MS = 137, NEVER = 1000000 };

/* One stack gives a block every 5 ms. Releases are watched for `watched_ms` in every 137. All but one block in
 * `leak_every` end after `life_ms`; no address comes twice, so only a watched release shows it. */
static enum fate fate_of(int life_ms, int leak_every, int watched_ms)
{
    struct fates fates = {0};
    const struct call_stack stack = {.addresses = {0x1000, 0x2000}, .depth = 2};
    for (int now_ms = 0; now_ms < SPAN_MS; now_ms++) {
        if (now_ms % WATCH_EVERY_MS == 0)
            fates_add_watch(
                &fates, ALLOCATOR_MALLOC,
                (struct fates_watch){.from_ns = MS(now_ms), .until_ns = MS(now_ms + watched_ms), .pace = 1});
        if (now_ms % 5 == 0)
            fates_add_block(&fates, &stack, ALLOCATOR_MALLOC,
                            (struct fates_block){
                                .address = 16 + (uint64_t)now_ms, .bytes = 100, .born_ns = MS(now_ms), .weight = 1});
        int born_ms = now_ms - life_ms;
        bool ends = born_ms >= 0 && born_ms % 5 == 0 && (!leak_every || born_ms / 5 % leak_every);
        if (ends && now_ms % WATCH_EVERY_MS < watched_ms)
            fates_add_release(&fates, 16 + (uint64_t)born_ms, MS(now_ms) + 1000);
    }
    enum fate fate = fates_judge(&fates, 0, 0, MS(SPAN_MS));
    fates_free(&fates);
    return fate;
}

static void blocks_that_no_witness_saw_end_stay(void **state)
{
    (void)state;
    assert_int_equal(fate_of(NEVER, 0, 7), FATE_STAYS);
}

static void without_witnesses_they_only_seem_to(void **state)
{
    (void)state;
    assert_int_equal(fate_of(NEVER, 0, 0), FATE_SEEMS_TO_STAY);
}

static void a_few_seen_releases_stand_for_all_at_any_age(void **state)
{
    (void)state;
    const int lives_ms[] = {0, 3, 50, 900, 4000, 10000, 14000};
    for (size_t i = 0; i < TM_COUNT(lives_ms); i++)
        assert_int_equal(fate_of(lives_ms[i], 0, 7), FATE_ENDS);
}

/* As the tracer samples them: each round of 80 to 200 ms begins with 40 ms of births and 60 ms of watching. */
static void a_life_that_ends_just_after_most_watches_is_seen_to_end(void **state)
{
    (void)state;
    const int64_t life = MS(64);
    struct fates fates = {0};
    int64_t start = MS(1);
    for (int round = 0; round < 140; round++) {
        int64_t next_start = start + MS(80 + round * 37 % 120);
        fates_add_watch(&fates, ALLOCATOR_MALLOC, (struct fates_watch){start, start + MS(60), .pace = 1});
        for (int64_t born = start; born < start + MS(40); born += MS(4)) {
            struct fates_block block = {.address = (uint64_t)born, .bytes = 100, .born_ns = born, .weight = 1};
            fates_add_block(&fates, &(struct call_stack){.addresses = {1}, .depth = 1}, ALLOCATOR_MALLOC, block);
            if (born + life >= next_start)
                fates_add_release(&fates, block.address, born + life);
        }
        start = next_start;
    }
    assert_int_equal(fates_judge(&fates, 0, 0, start), FATE_ENDS);
    fates_free(&fates);
}

static void one_block_in_ten_that_stays_is_confirmed_only_under_a_close_watch(void **state)
{
    (void)state;
    assert_int_equal(fate_of(0, 10, WATCH_EVERY_MS), FATE_STAYS);
    assert_int_equal(fate_of(0, 10, 7), FATE_ENDS);
}

static void an_address_that_comes_again_ends_its_first_block(void **state)
{
    (void)state;
    struct fates fates = {0};
    const struct fates_block block = {.address = 0x5000, .bytes = 100, .weight = 1};
    fates_add_block(&fates, &(struct call_stack){.addresses = {1}, .depth = 1}, ALLOCATOR_MALLOC, block);
    fates_add_block(&fates, &(struct call_stack){.addresses = {2}, .depth = 1}, ALLOCATOR_MALLOC, block);
    assert_true(fates_next_block(&fates, 0, NULL)->gone);
    assert_false(fates_next_block(&fates, 1, NULL)->gone);
    fates_free(&fates);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_that_no_witness_saw_end_stay),
        cmocka_unit_test(without_witnesses_they_only_seem_to),
        cmocka_unit_test(a_few_seen_releases_stand_for_all_at_any_age),
        cmocka_unit_test(a_life_that_ends_just_after_most_watches_is_seen_to_end),
        cmocka_unit_test(one_block_in_ten_that_stays_is_confirmed_only_under_a_close_watch),
        cmocka_unit_test(an_address_that_comes_again_ends_its_first_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
