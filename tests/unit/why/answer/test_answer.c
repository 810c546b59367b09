#include "why/answer/answer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void accuse(struct why_answer *answer, double bytes_per_second, bool confirmed)
{
    why_answer_add_suspect(answer, bytes_per_second)->confirmed = confirmed;
}

static void it_reads_back_its_json_and_prints_it_safely(void **state)
{
    (void)state;
    struct why_answer answer = {.pid = 4120, .program = "bro\033ker"}, copy = {0};
    *why_answer_add_suspect(&answer, 140000) = (struct why_suspect){
        .bytes_per_second = 140000,
        .confirmed = true,
        .block_bytes = 720,
        .type = "Subscription",
        .frames = {{.function = "subscribe", .file = "/src/bus.cc", .line = 41},
                   {.module = "libbus.so", .offset = 0x112d, .build_id = "ab12"}},
        .frame_count = 2,
    };
    why_answer_add_note(&answer, "A note.");
    why_answer_settle(&answer, 144384);

    struct tm_buffer json = {0}, text = {0};
    why_answer_write_json(&answer, &(struct tm_json){.out = &json});
    assert_int_equal(why_answer_read_json(tm_buffer_slice(&json), &copy, NULL), TM_OK);
    why_answer_print(&copy, &text);
    assert_string_equal(tm_buffer_text(&text), "bro?ker (pid 4120) grows by 141 KiB/s, in blocks of 720 bytes\n"
                                               "  97%  confirmed  Subscription\n"
                                               "       subscribe   bus.cc:41\n"
                                               "       ?           libbus.so+0x112d  build id ab12\n"
                                               "A note.\n");
    tm_buffer_free(&json);
    tm_buffer_free(&text);
    why_answer_free(&answer);
    why_answer_free(&copy);
}

static void a_small_certain_leak_does_not_explain_a_large_growth(void **state)
{
    (void)state;
    struct why_answer answer = {0};
    accuse(&answer, 100, true);
    accuse(&answer, 1, false);
    why_answer_settle(&answer, 1000);
    assert_int_equal(answer.verdict, WHY_CANDIDATES);
    assert_int_equal(answer.suspect_count, 1);
    why_answer_settle(&answer, 120);
    assert_int_equal(answer.verdict, WHY_FOUND);
}

static void the_largest_answer_fits_a_collectors_limit(void **state)
{
    (void)state;
    char name[1000] = {0};
    memset(name, 'x', sizeof name - 1);
    struct why_answer answer = {0};
    const char *kept = why_answer_keep(&answer, name);
    for (int i = 0; i < WHY_MAX_SUSPECTS; i++) {
        struct why_suspect *suspect = why_answer_add_suspect(&answer, 100);
        suspect->type = kept;
        while (suspect->frame_count < WHY_MAX_FRAMES)
            suspect->frames[suspect->frame_count++] = (struct why_frame){kept, kept, 99999, kept, kept, INT64_MAX};
        why_answer_add_note(&answer, "%s", name);
    }
    why_answer_settle(&answer, 800);

    struct tm_buffer json = {0};
    why_answer_write_json(&answer, &(struct tm_json){.out = &json});
    assert_in_range(json.len, 40 << 10, 63 << 10);
    assert_in_range(answer.suspects[WHY_MAX_SUSPECTS - 1].frame_count, 5, WHY_MAX_FRAMES);
    tm_buffer_free(&json);
    why_answer_free(&answer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_back_its_json_and_prints_it_safely),
        cmocka_unit_test(a_small_certain_leak_does_not_explain_a_large_growth),
        cmocka_unit_test(the_largest_answer_fits_a_collectors_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
