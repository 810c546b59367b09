#include "tests/unit/collector/promql/query_world.h"

#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/store/batch.h"
#include "common/prom/promtext.h"
#include "common/text/number.h"

int query_world_setup(void **state)
{
    struct query_world *world = calloc(1, sizeof *world);
    assert_non_null(world);
    *world = (struct query_world){.folder = "/tmp/tidemark-query-XXXXXX"};
    assert_non_null(mkdtemp(world->folder));
    char path[sizeof world->folder + 8];
    snprintf(path, sizeof path, "%s/db", world->folder);
    struct tm_error err;
    assert_int_equal(db_open(&(struct db_options){.path = path}, &world->db, &err), TM_OK);
    assert_int_equal(store_open(world->db, &(struct store_options){.no_upkeep = true}, &world->store, &err), TM_OK);
    *state = world;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int query_world_teardown(void **state)
{
    struct query_world *world = *state;
    store_close(world->store);
    db_close(world->db);
    int outcome = nftw(world->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(world);
    return outcome;
}

void query_world_load(struct query_world *world, struct tm_slice series, struct tm_slice values, int64_t interval_ms)
{
    struct tm_error err;
    struct tm_buffer labels = {0};
    assert_int_equal(promtext_labels(series, &labels, &err), TM_OK);
    struct store_batch *batch = store_batch_new(world->store);
    struct store_series *stored = store_batch_intern(batch, 0, TM_SLICE(""), tm_buffer_slice(&labels), 0);
    int64_t time_ms = 0;
    for (struct tm_slice word; (word = tm_slice_take_word(&values)).len;) {
        double first = tm_from_bits(TM_STALE_BITS);
        double rise = 0;
        uint64_t count = 1;
        if (tm_slice_take_double(&word, &first) && word.len)
            assert_true(tm_slice_take_double(&word, &rise) && tm_slice_take_prefix(&word, "*") &&
                        tm_slice_take_u64(&word, &count));
        assert_true(!word.len || tm_slice_is(word, "_") || tm_slice_is(word, "stale"));
        for (uint64_t i = 0; i < count; i++, time_ms += interval_ms)
            if (!tm_slice_is(word, "_"))
                store_batch_add(batch, stored, time_ms, i ? first + rise * (double)i : first);
    }
    assert_int_equal(store_batch_commit(batch, NULL, &err), TM_OK);
    tm_buffer_free(&labels);
}

struct rendering {
    const struct promql_request *request;
    bool with_times;
    struct tm_buffer text;
    size_t line_count;
};

static void render_value(struct tm_buffer *out, double value)
{
    if (isfinite(value))
        tm_buffer_printf(out, " %.10g", value);
    else
        tm_buffer_add_text(out, isnan(value) ? " NaN" : value > 0 ? " +Inf" : " -Inf");
}

static enum tm_status render(void *context, struct tm_slice labels, struct tm_points points, struct tm_error *err)
{
    struct rendering *rendering = context;
    const struct promql_request *request = rendering->request;
    struct tm_buffer *out = &rendering->text;
    if (!points.count)
        selector_write_string(out, labels);
    else if (labels.len)
        promtext_write_series(out, labels);
    else
        tm_buffer_add_text(out, "{}");

    for (size_t i = 0; !request->step_ms && i < points.count; i++) {
        render_value(out, points.values[i]);
        if (rendering->with_times || points.times_ms[i] != request->end_ms)
            tm_buffer_printf(out, "@%g", (double)points.times_ms[i] / 1000);
    }
    size_t at = 0;
    for (int64_t ms = request->start_ms; request->step_ms && ms <= request->end_ms; ms += request->step_ms) {
        if (at < points.count && points.times_ms[at] == ms)
            render_value(out, points.values[at++]);
        else
            tm_buffer_add_text(out, " _");
    }
    assert_true(!request->step_ms || at == points.count);
    tm_buffer_add_char(out, '\n');
    rendering->line_count++;
    return out->failed ? tm_fail_memory(err) : TM_OK;
}

enum tm_status query_world_ask(struct query_world *world, struct tm_slice expression, struct promql_request request,
                               struct tm_buffer *lines, struct tm_error *err)
{
    struct promql_shape shape = {0};
    promql_inspect(expression, &shape, NULL);
    struct rendering rendering = {.request = &request, .with_times = shape.type == PROMQL_MATRIX};
    request.lookback_ms = TM_LOOKBACK_MS;
    request.receive = render;
    request.context = &rendering;
    struct promql_outcome outcome = {0};
    enum tm_status status = promql_run(world->store, expression, &request, &outcome, err);

    struct tm_slice *each = calloc(rendering.line_count + 1, sizeof *each);
    struct tm_slice rest = tm_buffer_slice(&rendering.text);
    for (size_t i = 0; i < rendering.line_count; i++)
        tm_slice_take_line(&rest, &each[i]);
    if (!outcome.ordered || request.step_ms)
        qsort(each, rendering.line_count, sizeof *each, tm_slice_order);
    for (size_t i = 0; status == TM_OK && i < rendering.line_count; i++)
        tm_buffer_printf(lines, "%.*s\n", TM_SLICE_ARG(each[i]));
    free(each);
    tm_buffer_free(&rendering.text);
    return status;
}
