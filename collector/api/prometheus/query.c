/* Prometheus's instant and range queries. */
#include "collector/api/prometheus/query.h"

#include "collector/api/prometheus/selection.h"
#include "collector/api/server/routes.h"
#include "common/base/background.h"
#include "common/text/json.h"
#include "common/text/number.h"
#include "common/text/text_input.h"

/* [seconds,"value"], written in place, since a matrix is nearly all points. */
static void write_point(struct tm_json *json, int64_t time_ms, double value)
{
    char *start = tm_buffer_reserve(json->out, 2 * TM_NUMBER_SIZE + sizeof ",[,\"\"]");
    if (!start)
        return;
    char *end = start;
    if (json->after_value)
        *end++ = ',';
    *end++ = '[';
    end += tm_format_seconds(time_ms, end);
    *end++ = ',';
    *end++ = '"';
    end += tm_format_double(value, end);
    *end++ = '"';
    *end++ = ']';
    json->out->len += (size_t)(end - start);
    json->after_value = true;
}

void query_write_series(struct tm_json *json, const struct history_series *series, bool is_matrix)
{
    tm_json_open(json, '{');
    tm_json_labels(tm_json_key(json, "metric"), series->labels);
    tm_json_key(json, is_matrix ? "values" : "value");
    if (is_matrix)
        tm_json_open(json, '[');
    for (size_t i = 0; i < (is_matrix ? series->points.count : 1); i++)
        write_point(json, series->points.times_ms[i], series->points.values[i]);
    if (is_matrix)
        tm_json_close(json, ']');
    tm_json_close(json, '}');
}

static void write_result(struct tm_buffer *out, const struct history_result *result, int64_t time_ms)
{
    static const char *const type_names[] = {[HISTORY_SCALAR] = "scalar",
                                             [HISTORY_VECTOR] = "vector",
                                             [HISTORY_MATRIX] = "matrix",
                                             [HISTORY_STRING] = "string"};
    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "resultType"), type_names[result->type]);
    tm_json_key(&json, "result");
    if (result->type == HISTORY_SCALAR) {
        write_point(&json, time_ms, result->series[0].points.values[0]);
    } else {
        tm_json_open(&json, '[');
        if (result->type == HISTORY_STRING) {
            char seconds[TM_NUMBER_SIZE];
            tm_json_raw(&json, (struct tm_slice){seconds, tm_format_seconds(time_ms, seconds)});
            tm_json_string(&json, result->string);
        }
        for (size_t i = 0; i < result->count; i++) {
            query_write_series(&json, &result->series[i], result->type == HISTORY_MATRIX);
            tm_give_way();
        }
        tm_json_close(&json, ']');
    }
    tm_json_close(&json, '}');
}

static enum tm_status answer_query(struct api_call *call, struct history_request *request, struct tm_error *err)
{
    struct tm_slice expression;
    uint64_t limit = 0;
    TM_TRY(api_required(call, "query", &expression, err));
    TM_TRY(text_receive(&expression, err)); /* curl can take it from a file */
    TM_TRY(api_count(call, "limit", &limit, err));
    TM_TRY(api_duration(call, "lookback_delta", &request->lookback_ms, err));
    TM_TRY(selection_timeout(call, &request->timeout_ms, err));
    request->cancel = call->cancel;
    request->helpers = call->helpers;

    struct history_result result;
    enum tm_status status = history_query(call->api->history, expression, request, &result, err);
    if (status == TM_OK) {
        if (limit && result.count > limit) {
            result.count = limit;
            api_warn(call, API_TRUNCATED);
        }
        if (result.warning)
            api_warn(call, result.warning);
        api_warn_of_damage(call, result.damaged);
        write_result(&call->out, &result, request->end_ms);
    }
    history_result_free(&result);
    return status;
}

static enum tm_status handle_query(struct api_call *call, struct tm_error *err)
{
    struct history_request request = {.end_ms = call->now_ms};
    TM_TRY(api_time(call, "time", &request.end_ms, err));
    return answer_query(call, &request, err);
}

static enum tm_status handle_query_range(struct api_call *call, struct tm_error *err)
{
    static const char *const required[] = {"start", "end", "step"};
    for (size_t i = 0; i < TM_COUNT(required); i++)
        TM_TRY(api_required(call, required[i], &(struct tm_slice){0}, err));
    struct history_request request = {0};
    TM_TRY(api_time(call, "start", &request.start_ms, err));
    TM_TRY(api_time(call, "end", &request.end_ms, err));
    TM_TRY(api_duration(call, "step", &request.step_ms, err));
    if (request.step_ms <= 0)
        return tm_fail(err, TM_INVALID, "invalid parameter \"step\": it must be at least 1ms");
    return answer_query(call, &request, err);
}

const struct route api_query_routes[] = {
    {HTTP_GET | HTTP_POST, "/api/v1/query", ROUTE_READ, handle_query, false},
    {HTTP_GET | HTTP_POST, "/api/v1/query_range", ROUTE_READ, handle_query_range, false},
    {0},
};
