#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/when.h"
#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/text/number.h"

#include <ctype.h>
#include <math.h>

enum {
    RANGE_POINTS = 40,
    /* A table's min and max come from closer points, within these bounds. */
    CLOSEST_STEP_MS = 10 * 1000,
    MOST_POINTS_A_SERIES = 11000,
    MOST_POINTS = 200000,
};

struct query_config {
    struct client_config client;
    const char *at;
    int64_t since_ms;
    bool raw;
};

static const struct flag query_flags[] = {
    {.name = "at",
     .type = FLAG_TEXT,
     .offset = offsetof(struct query_config, at),
     .value_name = "TIME",
     .check = when_check,
     .help = "Ask about this time instead of now: " WHEN_HELP},
    {.name = "since",
     .type = FLAG_DURATION,
     .offset = offsetof(struct query_config, since_ms),
     .help = "Ask about this much history, and draw it."},
    {.name = "raw",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct query_config, raw),
     .help = "Print exact values, without units."},
    CLIENT_FLAGS(struct query_config),
    {0},
};

enum unit { UNIT_EXACT, UNIT_NUMBER, UNIT_BYTES, UNIT_BYTES_PER_SECOND };

static struct tm_slice take_name(struct tm_slice *rest)
{
    size_t length = 0;
    while (length < rest->len && (isalnum((unsigned char)rest->ptr[length]) || rest->ptr[length] == '_'))
        length++;
    return tm_slice_take(rest, TM_MAX(length, (size_t)1));
}

static bool changes_unit(struct tm_slice name)
{
    static const char *const changers[] = {"/",      "*",       "^",      "count", "count_values", "bool",
                                           "absent", "changes", "resets", "group", "timestamp",    "log2",
                                           "log10",  "ln",      "sqrt",   "sgn",   "stdvar",       "present"};
    if (tm_slice_ends_with(name, "_over_time"))
        name.len -= strlen("_over_time");
    for (size_t i = 0; i < TM_COUNT(changers); i++)
        if (tm_slice_is_ignoring_case(name, changers[i]))
            return true;
    return tm_slice_ends_with(name, "_bytes_count") || tm_slice_ends_with(name, "_bytes_bucket");
}

/* PromQL has no units, so this goes by names, and gives up on whatever may have changed the unit. */
static enum unit unit_of(struct tm_slice expression, struct tm_slice metric)
{
    if (metric.len)
        return tm_slice_ends_with(metric, "_bytes") || tm_slice_ends_with(metric, "_bytes_total") ? UNIT_BYTES
                                                                                                  : UNIT_NUMBER;
    bool bytes = false, rate = false;
    while (expression.len) {
        struct tm_slice name = take_name(&expression);
        if (tm_slice_is(name, "{"))
            tm_slice_take_until(&expression, '}');
        if (changes_unit(name))
            return UNIT_NUMBER;
        bytes |= tm_slice_contains(name, "_bytes");
        rate |= tm_slice_is(name, "rate") || tm_slice_is(name, "irate") || tm_slice_is(name, "deriv");
    }
    return !bytes ? UNIT_NUMBER : rate ? UNIT_BYTES_PER_SECOND : UNIT_BYTES;
}

static struct tm_text value_text(double value, enum unit unit)
{
    struct tm_text out;
    if (unit == UNIT_EXACT || !isfinite(value) || (unit == UNIT_NUMBER && value == trunc(value)))
        tm_format_double(value, out.text);
    else if (unit == UNIT_NUMBER)
        (void)snprintf(out.text, sizeof out.text, "%.*g", fabs(value) < 1e6 ? 6 : 13, value);
    else
        out = unit == UNIT_BYTES ? tm_human_bytes(value) : tm_human_byte_rate(value);
    return out;
}

/* A column for each label that any series has; the metric's name comes first. */
static bool add_label_columns(const json_t *result, struct tm_map *names, struct listing *listing)
{
    for (int metric_only = 1; metric_only >= 0; metric_only--) {
        for (size_t i = 0; i < json_array_size(result); i++) {
            const char *name;
            json_t *value;
            json_object_foreach(json_object_get(json_array_get(result, i), "metric"), name, value)
            {
                if ((!metric_only || strcmp(name, "__name__") == 0) &&
                    tm_map_add(names, tm_slice_of(name)) == TM_MAP_NONE)
                    return false;
            }
        }
    }
    for (size_t i = 0; i < names->count; i++)
        listing_column(listing, tm_slice_is(names->keys[i], "__name__") ? "metric" : names->keys[i].ptr, LISTING_LEFT);
    return true;
}

static int64_t point_time_ms(const json_t *point)
{
    return llround(json_number_value(json_array_get(point, 0)) * 1000);
}

static void add_history(struct listing *listing, const json_t *points, enum unit unit, int64_t start_ms, int64_t end_ms)
{
    size_t count = json_array_size(points);
    double least = NAN, most = NAN;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, answer_point_value(json_array_get(points, i)));
        most = fmax(most, answer_point_value(json_array_get(points, i)));
    }
    const json_t *last = json_array_get(points, count - 1);
    listing_cell(listing, value_text(least, unit).text);
    listing_cell(listing, value_text(most, unit).text);
    listing_cell(listing, value_text(answer_point_value(last), unit).text);
    /* A range selector has no steps, and is drawn over its own samples. */
    if (start_ms == end_ms)
        listing_cell(listing, answer_sparkline(points, point_time_ms(json_array_get(points, 0)), point_time_ms(last),
                                               TM_MIN(TM_MAX(count, (size_t)1), (size_t)RANGE_POINTS))
                                  .text);
    else
        listing_cell(listing, answer_sparkline(points, start_ms, end_ms, RANGE_POINTS).text);
}

static enum tm_status print_series(const json_t *result, const struct flags *flags, int64_t start_ms, int64_t end_ms,
                                   struct tm_error *err)
{
    const struct query_config *config = flags->config;
    struct listing listing = {0};
    struct tm_map names = {0};
    bool has_history = json_object_get(json_array_get(result, 0), "values") != NULL;
    listing.failed = !add_label_columns(result, &names, &listing);
    if (has_history) {
        listing_column(&listing, "min", LISTING_RIGHT);
        listing_column(&listing, "max", LISTING_RIGHT);
        listing_column(&listing, "last", LISTING_RIGHT);
        listing_column(&listing, "history", LISTING_LEFT);
    } else {
        listing_column(&listing, "value", LISTING_RIGHT);
    }

    for (size_t i = 0; i < json_array_size(result); i++) {
        const json_t *series = json_array_get(result, i), *labels = json_object_get(series, "metric");
        struct tm_slice metric = tm_slice_of(answer_text(labels, "__name__"));
        enum unit unit = config->raw ? UNIT_EXACT : unit_of(tm_slice_of(flags->arguments[0]), metric);
        for (size_t j = 0; j < names.count; j++)
            listing_cell(&listing, answer_text(labels, names.keys[j].ptr));
        if (has_history)
            add_history(&listing, json_object_get(series, "values"), unit, start_ms, end_ms);
        else
            listing_cell(&listing, value_text(answer_point_value(json_object_get(series, "value")), unit).text);
    }
    tm_map_free(&names);
    return listing_print(&listing, stdout, err);
}

static enum tm_status ask_range(struct client *client, const char *expression, int64_t start_ms, int64_t end_ms,
                                int64_t step_ms, json_t **data, struct tm_error *err)
{
    client_parameter(client, "query", expression);
    client_time_parameter(client, "start", start_ms);
    client_time_parameter(client, "end", end_ms);
    client_time_parameter(client, "step", step_ms);
    return client_query(client, "query_range", data, err);
}

/* The points that are drawn would miss most peaks, and short runs whole. They tell how many series to expect, but not
 * what each step costs, so they stand if the closer look is refused. */
static void ask_closer(struct client *client, const char *expression, int64_t start_ms, int64_t end_ms, json_t **data)
{
    int64_t series = TM_MAX((int64_t)json_array_size(json_object_get(*data, "result")), 1), span_ms = end_ms - start_ms;
    int64_t steps = TM_MIN(TM_MIN(MOST_POINTS / series, MOST_POINTS_A_SERIES - 1), span_ms / CLOSEST_STEP_MS);
    int64_t step_ms = span_ms / TM_MAX(steps, 1);
    json_t *closer;
    struct tm_error refusal;
    if (steps >= RANGE_POINTS)
        client_parameter(client, "timeout", "3s");
    if (steps >= RANGE_POINTS &&
        ask_range(client, expression, end_ms - steps * step_ms, end_ms, step_ms, &closer, &refusal) == TM_OK)
        *data = closer;
    else
        step_ms = span_ms / (RANGE_POINTS - 1);
    if (step_ms > TM_MINUTES(1))
        terminal_line(stderr, "This looks at one moment in each %s. For the true peak, ask for max_over_time.",
                      tm_human_duration(step_ms).text);
}

static enum tm_status ask(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct query_config *config = flags->config;
    const char *expression = flags->arguments[0];
    int64_t end_ms, step_ms = config->since_ms ? TM_MAX(config->since_ms / (RANGE_POINTS - 1), 1) : 0;
    TM_TRY(when_parse(config->at, &end_ms, err));
    int64_t start_ms = end_ms - step_ms * (RANGE_POINTS - 1);
    json_t *data;
    if (step_ms) {
        TM_TRY(ask_range(client, expression, start_ms, end_ms, step_ms, &data, err));
        if (!config->client.json)
            ask_closer(client, expression, start_ms, end_ms, &data);
    } else {
        client_parameter(client, "query", expression);
        if (config->at)
            client_time_parameter(client, "time", end_ms);
        TM_TRY(client_query(client, "query", &data, err));
    }
    if (client_header(client, "X-Tidemark-Warning"))
        client_note_found(client);
    const json_t *result = json_object_get(data, "result");
    if (config->client.json)
        return answer_print(data, err);
    if (json_is_object(json_array_get(result, 0)))
        return print_series(result, flags, start_ms, end_ms, err);
    if (json_array_size(result) == 0)
        puts("No series match.");
    else
        terminal_line(stdout, "%.*s", TM_SLICE_ARG(answer_slice(json_array_get(result, 1))));
    return TM_OK;
}

static int query(const struct flags *flags)
{
    const struct query_config *config = flags->config;
    return client_run(&config->client, flags, ask);
}

const struct flag_command query_command = {
    .name = "query",
    .summary = "Evaluate a PromQL expression",
    .description = "Exits 1 if damaged data was skipped.",
    .flags = query_flags,
    .config_size = sizeof(struct query_config),
    .arguments = "EXPR",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = query,
};
