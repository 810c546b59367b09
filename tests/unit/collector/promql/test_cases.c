/* Runs each file in cases/, on an empty store. A file has data in, and answers out:
 *
 *     load 10s                      series, with a value every ten seconds from time 0
 *         up{host="a"} 1 _ stale
 *     at 20s: sum(up)               an instant query, and its answer; query_world.h has the notation
 *         {} 1
 *     from 0 to 1m by 30s: up       a range query
 *         up{host="a"} 1 _ _
 *     at 0: up +
 *         400 unexpected end        a fault in the expression, or with 422 in running it, and part of its message
 *
 * Every query is asked twice: of the head, and once more after a seal, when the store can answer from summaries. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <glob.h>

#include "common/text/text_input.h"
#include "common/text/units.h"
#include "tests/unit/collector/promql/query_world.h"

static int64_t take_duration(struct tm_slice *rest)
{
    int64_t ms = 0;
    assert_int_equal(tm_parse_duration(tm_slice_take_word(rest), &ms, NULL), TM_OK);
    return ms;
}

static void load(struct query_world *world, int64_t interval_ms, struct tm_slice lines)
{
    for (struct tm_slice line; tm_slice_take_line(&lines, &line);) {
        const char *brace = memrchr(line.ptr, '}', line.len);
        struct tm_slice series =
            brace ? tm_slice_take(&line, (size_t)(brace + 1 - line.ptr)) : tm_slice_take_word(&line);
        query_world_load(world, series, line, interval_ms);
    }
}

static struct promql_request read_times(struct tm_slice words)
{
    struct promql_request request = {0};
    bool is_range = tm_slice_is(tm_slice_take_word(&words), "from");
    request.start_ms = request.end_ms = take_duration(&words);
    if (is_range) {
        assert_true(tm_slice_take_prefix(&words, " to"));
        request.end_ms = take_duration(&words);
        assert_true(tm_slice_take_prefix(&words, " by"));
        request.step_ms = take_duration(&words);
    }
    return request;
}

static bool answers_rightly(struct query_world *world, struct tm_slice command, struct tm_slice wanted)
{
    struct tm_slice expression = command;
    struct promql_request request = read_times(tm_slice_take_until(&expression, ':'));
    struct tm_buffer got = {0};
    struct tm_error err = {{0}};
    enum tm_status status = query_world_ask(world, tm_slice_trim(expression), request, &got, &err);

    struct tm_slice message = tm_slice_trim(wanted);
    bool is_right = status == TM_OK ? tm_slice_equal(tm_buffer_slice(&got), wanted)
                                    : tm_slice_take_prefix(&message, status == TM_INVALID ? "400 " : "422 ") &&
                                          memmem(err.message, strlen(err.message), message.ptr, message.len);
    if (!is_right)
        print_error("%.*s\nwanted:\n%.*sgot:\n%s%s\n", TM_SLICE_ARG(command), TM_SLICE_ARG(wanted),
                    tm_buffer_text(&got), err.message);
    tm_buffer_free(&got);
    return is_right;
}

/* Returns the number of wrong answers. */
static size_t run_script(struct query_world *world, struct tm_slice script, bool loads)
{
    size_t wrong = 0;
    struct tm_buffer block = {0};
    for (struct tm_slice command; tm_slice_take_line(&script, &command);) {
        if (!command.len || command.ptr[0] == '#')
            continue;
        tm_buffer_clear(&block);
        for (struct tm_slice line; tm_slice_take_prefix(&script, "    ") && tm_slice_take_line(&script, &line);)
            tm_buffer_printf(&block, "%.*s\n", TM_SLICE_ARG(line));
        if (!tm_slice_take_prefix(&command, "load"))
            wrong += !answers_rightly(world, command, tm_buffer_slice(&block));
        else if (loads)
            load(world, take_duration(&command), tm_buffer_slice(&block));
    }
    tm_buffer_free(&block);
    return wrong;
}

static void file_of_cases(void **state)
{
    struct tm_buffer script = {0};
    struct tm_error err;
    assert_int_equal(text_file_read(*state, 1 << 20, &script, &err), TM_OK);
    void *world = NULL;
    query_world_setup(&world);
    size_t wrong = run_script(world, tm_buffer_slice(&script), true);
    assert_int_equal(store_maintain(((struct query_world *)world)->store, true, &err), TM_OK);
    wrong = wrong ? wrong : run_script(world, tm_buffer_slice(&script), false);
    query_world_teardown(&world);
    tm_buffer_free(&script);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    glob_t files;
    if (glob(TIDEMARK_SOURCE_DIR "/tests/unit/collector/promql/cases/*.txt", 0, NULL, &files) != 0)
        return 1;
    struct CMUnitTest *tests = calloc(files.gl_pathc, sizeof *tests);
    for (size_t i = 0; tests && i < files.gl_pathc; i++)
        tests[i] =
            (struct CMUnitTest){strrchr(files.gl_pathv[i], '/') + 1, file_of_cases, NULL, NULL, files.gl_pathv[i]};
    int failed = tests ? _cmocka_run_group_tests("promql", tests, files.gl_pathc, NULL, NULL) : 1;
    free(tests);
    globfree(&files);
    return failed;
}
