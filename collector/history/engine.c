#include "collector/history/engine.h"

#include "collector/promql/promql.h"
#include "common/prom/label_escape.h"

struct query_reading {
    struct answer answer;
    bool drops_names;
    struct tm_buffer labels;
    json_t *pair; /* a scalar or a string comes as two items, its time and its value */
};

static enum tm_status add_series(struct answer *answer, struct tm_slice labels, json_t *points, json_t *only_point,
                                 struct tm_error *err)
{
    size_t count = points ? json_array_size(points) : 1;
    int64_t *times_ms = NULL;
    double *values = NULL;
    if (!count)
        return TM_OK;
    TM_TRY(answer_add(answer, labels, count, &times_ms, &values, err));
    /* An engine that does not deduplicate may give a time twice. As in our own store, the first stays. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        TM_TRY(reply_point(points ? json_array_get(points, i) : only_point, &times_ms[kept], &values[kept], err));
        kept += kept == 0 || times_ms[kept] > times_ms[kept - 1];
    }
    answer->series[answer->result->count - 1].points.count = kept;
    return TM_OK;
}

static enum tm_status take_result(void *context, json_t *item, struct tm_error *err)
{
    struct query_reading *reading = context;
    if (!json_is_object(item))
        return json_array_size(reading->pair) < 2 && json_array_append(reading->pair, item) == 0 ? TM_OK
                                                                                                 : reply_malformed(err);
    if (json_object_get(item, "histogram") || json_object_get(item, "histograms"))
        return tm_fail(err, TM_UNSUPPORTED, "the answer holds native histograms, which are not supported");
    TM_TRY(reply_labels(json_object_get(item, "metric"), &reading->labels, err));
    struct tm_slice labels = tm_buffer_slice(&reading->labels);
    return add_series(&reading->answer, reading->drops_names ? labels_without_name(labels) : labels,
                      json_object_get(item, "values"), json_object_get(item, "value"), err);
}

static enum tm_status take_pair(struct query_reading *reading, struct tm_error *err)
{
    struct history_result *result = reading->answer.result;
    if (result->count && (result->type == HISTORY_SCALAR || result->type == HISTORY_STRING))
        return reply_malformed(err);
    if (result->type == HISTORY_SCALAR)
        return add_series(&reading->answer, TM_SLICE(""), NULL, reading->pair, err);
    if (result->type != HISTORY_STRING)
        return json_array_size(reading->pair) ? reply_malformed(err) : TM_OK;
    TM_TRY(reply_text(json_array_get(reading->pair, 1), &result->string, err));
    result->string = tm_arena_copy(&result->arena, result->string);
    return result->string.ptr ? TM_OK : tm_fail_memory(err);
}

static struct engine_call query_call(struct tm_slice expression, const struct history_request *request)
{
    struct engine_call call = {.route = request->step_ms ? "query_range" : "query",
                               .timeout_ms = request->timeout_ms,
                               .cancel = request->cancel};
    engine_call_add(&call, "query", expression);
    engine_call_add_seconds(&call, request->step_ms ? "end" : "time", request->end_ms);
    if (request->step_ms) {
        engine_call_add_seconds(&call, "start", request->start_ms);
        engine_call_add_seconds(&call, "step", request->step_ms);
    }
    if (request->timeout_ms)
        engine_call_add_seconds(&call, "timeout", request->timeout_ms);
    if (request->lookback_ms) {
        engine_call_add_seconds(&call, "lookback_delta", request->lookback_ms);
        /* VictoriaMetrics's name for it. */
        engine_call_add_seconds(&call, "max_lookback", request->lookback_ms);
    }
    /* VictoriaMetrics would hide the last 30 seconds, and move a range onto multiples of its step for its cache. */
    engine_call_add(&call, "latency_offset", TM_SLICE("1ms"));
    engine_call_add(&call, "nocache", TM_SLICE("1"));
    return call;
}

enum tm_status engine_query(struct engine_client *client, struct tm_slice expression,
                            const struct history_request *request, struct history_result *result, struct tm_error *err)
{
    /* The engine may know more of the language than we do, so it gets the expression even if we cannot parse it.
     * Where we can, the answer is given the shape that PromQL prescribes, from which VictoriaMetrics departs. */
    struct promql_shape shape = {.type = PROMQL_VECTOR};
    struct tm_error syntax_error;
    bool is_bad_syntax = promql_inspect(expression, &shape, &syntax_error) == TM_INVALID;

    struct query_reading reading = {.answer.result = result, .drops_names = shape.nameless, .pair = json_array()};
    if (!reading.pair)
        return tm_fail_memory(err);
    struct reply_reader reader = {.take = take_result, .context = &reading, .type = HISTORY_VECTOR};
    struct engine_call call = query_call(expression, request);
    enum tm_status status = engine_client_ask(client, &call, &reader, err);
    result->type = reader.type;
    if (status == TM_OK)
        status = take_pair(&reading, err);
    else if (status == TM_UNSUPPORTED && is_bad_syntax)
        status = tm_fail(err, TM_INVALID, "%s", syntax_error.message);
    json_decref(reading.pair);
    tm_buffer_free(&reading.labels);
    TM_TRY(answer_finish(&reading.answer, status, err));

    if (result->type == HISTORY_VECTOR && shape.type == PROMQL_SCALAR && result->count == 1)
        result->type = HISTORY_SCALAR;
    if (result->type == HISTORY_MATRIX)
        answer_sort(result);
    return TM_OK;
}

static enum tm_status search_engine(struct engine_client *client, const char *route, bool by_get,
                                    const struct history_search *search, struct reply_reader reader,
                                    struct tm_error *err)
{
    struct engine_call call = {
        .route = route, .by_get = by_get, .timeout_ms = search->timeout_ms, .cancel = search->cancel};
    for (size_t i = 0; i < search->selector_count; i++)
        engine_call_add(&call, "match%5B%5D", search->selectors[i]);
    /* To VictoriaMetrics a missing start, or 0, means the last day alone. */
    engine_call_add_seconds(&call, "start",
                            search->start_ms == INT64_MIN ? TM_MIN(1, search->end_ms) : search->start_ms);
    if (search->end_ms != INT64_MAX)
        engine_call_add_seconds(&call, "end", search->end_ms);
    if (search->limit && search->limit < INT32_MAX)
        tm_buffer_printf(&call.form, "&limit=%zu", search->limit + 1);
    return engine_client_ask(client, &call, &reader, err);
}

static enum tm_status take_series(void *found, json_t *item, struct tm_error *err)
{
    struct tm_buffer labels = {0};
    enum tm_status status = reply_labels(item, &labels, err);
    if (status == TM_OK)
        status = found_add(found, tm_buffer_slice(&labels), err);
    tm_buffer_free(&labels);
    return status;
}

enum tm_status engine_series(struct engine_client *client, const struct history_search *search, struct tm_map *found,
                             struct tm_error *err)
{
    return search_engine(client, "series", false, search, (struct reply_reader){.take = take_series, .context = found},
                         err);
}

static enum tm_status take_text(void *found, json_t *item, struct tm_error *err)
{
    struct tm_slice text;
    TM_TRY(reply_text(item, &text, err));
    return found_add(found, text, err);
}

enum tm_status engine_labels(struct engine_client *client, struct tm_slice name, const struct history_search *search,
                             struct tm_map *found, struct tm_error *err)
{
    struct reply_reader reader = {.take = take_text, .context = found};
    if (!name.len)
        return search_engine(client, "labels", false, search, reader, err);
    struct tm_buffer route = {0};
    tm_buffer_add_text(&route, "label/");
    label_name_escape(name, &route);
    tm_buffer_add_text(&route, "/values");
    const char *text = tm_buffer_text(&route);
    enum tm_status status = route.failed ? tm_fail_memory(err) : search_engine(client, text, true, search, reader, err);
    tm_buffer_free(&route);
    return status;
}
