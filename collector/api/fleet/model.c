/* The model itself, and any quantity's series, so that pages and commands need not know how an exporter spells them. */
#include "collector/api/fleet/fleet.h"
#include "collector/api/prometheus/query.h"
#include "collector/api/server/routes.h"
#include "collector/fleet/peaks.h"
#include "collector/fleet/spread.h"
#include "model/dialect.h"

static void write_quantity(enum subject subject, enum quantity quantity, struct tm_json *json)
{
    const struct dialect *const *dialect = dialects;
    while (*dialect && !dialect_knows(*dialect, subject, quantity))
        dialect++;
    if (!*dialect)
        return;
    const struct quantity_row *row = &quantity_rows[quantity];
    tm_json_open(json, '{');
    tm_json_text(tm_json_key(json, "subject"), subject_rows[subject].name);
    tm_json_text(tm_json_key(json, "name"), row->name);
    tm_json_text(tm_json_key(json, "title"), row->title);
    tm_json_text(tm_json_key(json, "unit"), quantity_unit_name(row->unit));
    tm_json_put_text(json, "stand_in", tm_slice_of(quantity_rows[row->stand_in].name));
    tm_json_open(tm_json_key(json, "sources"), '[');
    for (; *dialect; dialect++)
        if (dialect_knows(*dialect, subject, quantity))
            tm_json_text(json, (*dialect)->name);
    tm_json_close(json, ']');
    tm_json_close(json, '}');
}

static void write_kind(const struct detector *detector, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_text(tm_json_key(json, "kind"), detector->name);
    tm_json_text(tm_json_key(json, "title"), detector->title);
    tm_json_text(tm_json_key(json, "opens_when"), detector->opens_when);
    tm_json_open(tm_json_key(json, "evidence"), '[');
    for (const struct evidence_field *field = detector->evidence; field->name; field++) {
        tm_json_open(json, '{');
        tm_json_text(tm_json_key(json, "name"), field->name);
        tm_json_put_text(json, "unit", tm_slice_of(evidence_unit(field)));
        tm_json_text(tm_json_key(json, "meaning"), field->meaning);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
    tm_json_close(json, '}');
}

static enum tm_status show_model(struct api_call *call, struct tm_error *err)
{
    (void)err;
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    tm_json_open(tm_json_key(&json, "subjects"), '[');
    for (enum subject subject = 0; subject < SUBJECTS; subject++) {
        const struct subject_row *row = &subject_rows[subject];
        tm_json_open(&json, '{');
        tm_json_text(tm_json_key(&json, "name"), row->name);
        tm_json_text(tm_json_key(&json, "labels"), row->labels);
        tm_json_put_text(&json, "parent", tm_slice_of(row->parent == subject ? "" : subject_rows[row->parent].name));
        tm_json_close(&json, '}');
    }
    tm_json_close(&json, ']');
    tm_json_open(tm_json_key(&json, "quantities"), '[');
    for (enum subject subject = 0; subject < SUBJECTS; subject++)
        for (enum quantity quantity = QUANTITY_NONE + 1; quantity < QUANTITIES; quantity++)
            write_quantity(subject, quantity, &json);
    tm_json_close(&json, ']');
    tm_json_open(tm_json_key(&json, "sources"), '[');
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
        tm_json_open(&json, '{');
        tm_json_text(tm_json_key(&json, "name"), (*dialect)->name);
        tm_json_text(tm_json_key(&json, "title"), (*dialect)->title);
        tm_json_close(&json, '}');
    }
    tm_json_close(&json, ']');
    tm_json_open(tm_json_key(&json, "kinds"), '[');
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        write_kind(detectors[kind], &json);
    tm_json_close(&json, ']');
    tm_json_close(&json, '}');
    return TM_OK;
}

static enum tm_status parse_what(struct api_call *call, struct question *question, struct tm_error *err)
{
    struct tm_slice subject, name, match = api_text(call, "match[]");
    TM_TRY(api_required(call, "subject", &subject, err));
    TM_TRY(api_required(call, "name", &name, err));
    if (!subject_parse(subject, &question->subject))
        return tm_fail(err, TM_INVALID, "subject: \"%.*s\" is none of those in /api/v1/model", TM_SLICE_ARG(subject));
    if (!quantity_parse(name, &question->quantity))
        return tm_fail(err, TM_INVALID, "name: \"%.*s\" is no quantity in /api/v1/model", TM_SLICE_ARG(name));
    question->or_stand_in = true;
    TM_TRY(api_switch(call, "stand_in", &question->or_stand_in, err));
    TM_TRY(api_switch(call, "foreign", &question->only_foreign, err));
    return match.len ? selector_parse(match, call->arena, &question->match, err) : TM_OK;
}

static enum tm_status parse_when(struct api_call *call, struct question *question, struct tm_error *err)
{
    static const char *const overs[] = {"latest", "last", "min", "max", "rate", "latest_rate", "increase", NULL};
    static const enum over meanings[] = {OVER_LATEST, OVER_LAST,        OVER_MIN,     OVER_MAX,
                                         OVER_RATE,   OVER_LATEST_RATE, OVER_INCREASE};
    size_t over = 0;
    int64_t end_ms = call->now_ms;
    TM_TRY(api_choice(call, "over", overs, &over, err));
    TM_TRY(api_time(call, "end", &end_ms, err));
    int64_t start_ms = end_ms;
    TM_TRY(api_time(call, "start", &start_ms, err));
    TM_TRY(api_duration(call, "step", &question->step_ms, err));
    question->window_ms = question->step_ms;
    TM_TRY(api_duration(call, "window", &question->window_ms, err));
    question->over = meanings[over];
    if (start_ms > end_ms || start_ms < 1)
        return tm_fail(err, TM_INVALID, start_ms < 1 ? "start: must lie after 1970" : "end is before start");
    if (start_ms < end_ms && question->step_ms <= 0)
        return tm_fail(err, TM_INVALID, "step: a range needs one of at least 1ms");
    if (over && (question->window_ms <= 0 || question->window_ms > TM_DAYS(36500)))
        return tm_fail(err, TM_INVALID, "window: over=%s needs one above 0, and at most 100y", overs[over]);
    question->ends_at_time = true;
    question->steps = start_ms < end_ms ? (end_ms - start_ms) / question->step_ms + 1 : 0;
    question->time_ms = question->steps ? start_ms + (question->steps - 1) * question->step_ms : end_ms;
    return question->steps > HISTORY_MAX_STEPS + 1
               ? tm_fail(err, TM_INVALID, "step: over %d steps were asked for", HISTORY_MAX_STEPS)
               : TM_OK;
}

static enum tm_status parse_combine(struct api_call *call, struct question *question, struct tm_error *err)
{
    static const char *const choices[] = {"none", "sum", "max", "min", "count", NULL};
    struct tm_slice by = api_text(call, "by");
    size_t combine = by.len ? COMBINE_SUM : COMBINE_NONE;
    TM_TRY(api_choice(call, "combine", choices, &combine, err));
    question->combine = (enum combine)combine;
    question->by = by.len ? by.ptr : NULL;
    /* The names go into a query as they are. */
    if (strspn(by.ptr, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,") != by.len)
        return tm_fail(err, TM_INVALID, "by: expected names of labels, with commas");
    return TM_OK;
}

static enum tm_status show_quantity(struct api_call *call, struct tm_error *err)
{
    struct question question = {0};
    bool as_band = false;
    uint64_t top = 0;
    TM_TRY(parse_what(call, &question, err));
    TM_TRY(parse_when(call, &question, err));
    TM_TRY(parse_combine(call, &question, err));
    TM_TRY(api_switch(call, "band", &as_band, err));
    TM_TRY(api_count(call, "top", &top, err));

    struct fleet fleet = api_fleet(call);
    /* A chart's last step may lie ahead, and then holds what has come so far. */
    fleet.reader.now_ms = question.time_ms;
    bool is_peak = question.over == OVER_MAX && question.combine == COMBINE_SUM;
    struct readings *answer = is_peak ? peaks_of_steps(&fleet, question) : fleet_ask(&fleet, question);
    if (top)
        answer = spread_highest(&fleet.reader, answer, top);
    if (as_band)
        answer = spread_band(&fleet.reader, answer);

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "resultType"), "matrix");
    tm_json_open(tm_json_key(&json, "result"), '[');
    for (size_t i = 0; i < answer->count; i++)
        query_write_series(&json, &answer->series[i], true);
    tm_json_close(&json, ']');
    tm_json_text(tm_json_key(&json, "query"), fleet_expression(&fleet, question));
    tm_json_close(&json, '}');
    return api_fleet_close(call, &fleet, err);
}

const struct route api_model_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/model", .access = ROUTE_READ, .handle = show_model},
    {.methods = HTTP_GET | HTTP_POST, .path = "/api/v1/quantity", .access = ROUTE_READ, .handle = show_quantity},
    {0},
};
