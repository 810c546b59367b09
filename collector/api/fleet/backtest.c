/* What stored history would have notified. That can take far longer than a query may, so the reply is a stream: each
 * part holds a query worker for a moment only, and the work ends when the client leaves. */
#include "collector/findings/backtest.h"

#include "collector/api/server/routes.h"
#include "collector/history/exchange.h"
#include "common/text/units.h"

enum { PART_MS = 250, MOST_ATTEMPTS = 3 };

struct backtest_stream {
    struct backtest *backtest;
    int64_t start_ms;
    struct tm_json json;
    bool has_begun;
    int failures; /* of the next pass */
};

/* A time without history is quiet too. */
static void warn_of_missing_history(struct backtest_stream *stream)
{
    int64_t first_ms = backtest_first_watched_ms(stream->backtest);
    struct tm_error warning = {"no host, program or container has history in that time"};
    if (first_ms == stream->start_ms)
        return;
    if (first_ms)
        tm_error_set(&warning, "the history begins only at about %s", tm_format_time(first_ms).text);
    tm_json_open(tm_json_key(&stream->json, "warnings"), '[');
    tm_json_text(&stream->json, warning.message);
    tm_json_close(&stream->json, ']');
}

/* The status comes last, since it is not known before. */
static void end_envelope(struct backtest_stream *stream, const struct tm_error *failure)
{
    struct tm_json *json = &stream->json;
    tm_json_close(json, ']');
    if (!failure)
        warn_of_missing_history(stream);
    tm_json_text(tm_json_key(json, "status"), failure ? "error" : "success");
    if (failure) {
        tm_json_text(tm_json_key(json, "errorType"), "execution");
        tm_json_text(tm_json_key(json, "error"), failure->message);
    }
    tm_json_close(json, '}');
}

static enum tm_status next_part(void *state, struct tm_buffer *out, bool *finished, struct tm_error *err)
{
    struct backtest_stream *stream = state;
    enum tm_status status = TM_OK;
    stream->json.out = out;
    if (!stream->has_begun) {
        tm_json_open(&stream->json, '{');
        tm_json_open(tm_json_key(&stream->json, "data"), '[');
    }
    for (int64_t until_ms = tm_monotonic_ms(NULL) + PART_MS;
         status == TM_OK && !backtest_is_done(stream->backtest) && tm_monotonic_ms(NULL) < until_ms;) {
        status = backtest_step(stream->backtest, &stream->json, err);
        stream->failures = status == TM_OK ? 0 : stream->failures + 1;
    }
    if (status == TM_CANCELLED || (status != TM_OK && !stream->has_begun))
        return status;
    stream->has_begun = true;
    *finished = backtest_is_done(stream->backtest) || stream->failures == MOST_ATTEMPTS;
    if (*finished)
        end_envelope(stream, status == TM_OK ? NULL : err);
    tm_buffer_add_char(out, '\n'); /* so that a proxy hears from us through quiet weeks */
    return TM_OK;
}

static void close_stream(void *state)
{
    backtest_close(((struct backtest_stream *)state)->backtest);
}

static enum tm_status parse_selectors(struct api_call *call, struct backtest_request *request, struct tm_error *err)
{
    struct selector *selectors = TM_NEW(call->arena, struct selector, HISTORY_MAX_SELECTORS);
    struct tm_slice text;
    if (!(request->selectors = selectors))
        return tm_fail_memory(err);
    for (size_t cursor = 0; api_next(call, "match[]", &cursor, &text); request->selector_count++) {
        if (request->selector_count == HISTORY_MAX_SELECTORS)
            return tm_fail(err, TM_INVALID, "match[]: over the limit of %d selectors", HISTORY_MAX_SELECTORS);
        enum tm_status status = finding_parse_selector(text, call->arena, &selectors[request->selector_count], err);
        if (status != TM_OK)
            return tm_wrap(err, status, "match[]");
    }
    return TM_OK;
}

static enum tm_status run_backtest(struct api_call *call, struct tm_error *err)
{
    struct backtest_request request = {.end_ms = call->now_ms, .cancel = call->cancel};
    struct backtest_stream *stream = TM_NEW(call->arena, struct backtest_stream, 1);
    struct tm_slice start;
    if (!stream)
        return tm_fail_memory(err);
    TM_TRY(api_required(call, "start", &start, err));
    TM_TRY(api_time(call, "start", &request.start_ms, err));
    TM_TRY(api_time(call, "end", &request.end_ms, err));
    TM_TRY(api_duration(call, "step", &request.step_ms, err));
    if (api_text(call, "step").len && (request.step_ms <= 0 || request.step_ms > TM_DAYS(365)))
        return tm_fail(err, TM_INVALID, "step: must be above 0, and at most 1y");
    TM_TRY(parse_selectors(call, &request, err));
    TM_TRY(backtest_open(call->api->findings, &request, &stream->backtest, err));
    stream->start_ms = request.start_ms;
    api_stream(call, "application/json", (struct api_stream){next_part, close_stream, stream});
    return TM_OK;
}

const struct route api_backtest_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/backtest", .access = ROUTE_READ, .handle = run_backtest},
    {0},
};
