#include "cli/answer.h"

#include "common/text/number.h"

#include <math.h>
#include <stdlib.h>

struct tm_slice answer_slice(const json_t *value)
{
    return json_is_string(value) ? (struct tm_slice){json_string_value(value), json_string_length(value)}
                                 : TM_SLICE("");
}

const char *answer_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double answer_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

struct tm_text answer_time(const json_t *object, const char *key)
{
    double seconds = answer_number(object, key);
    return fabs(seconds) < 1e15 ? tm_format_time(TM_SECONDS(seconds)) : (struct tm_text){""};
}

enum colour answer_severity_colour(const json_t *object)
{
    struct tm_slice severity = answer_slice(json_object_get(object, "severity"));
    return tm_slice_is(severity, "critical")  ? COLOUR_RED
           : tm_slice_is(severity, "warning") ? COLOUR_YELLOW
                                              : COLOUR_NONE;
}

struct tm_text answer_duration(double seconds)
{
    return fabs(seconds) < 1e15 ? tm_human_duration((int64_t)(seconds * 1000)) : (struct tm_text){""};
}

double answer_point_value(const json_t *point)
{
    double value;
    return tm_parse_double(answer_slice(json_array_get(point, 1)), &value) ? value : NAN;
}

struct sparkline_text answer_sparkline(const json_t *points, int64_t start_ms, int64_t end_ms, size_t width)
{
    struct sparkline line = {.start = (double)start_ms, .end = (double)end_ms, .width = width};
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        sparkline_add(&line, round(json_number_value(json_array_get(point, 0)) * 1000), answer_point_value(point));
    }
    return sparkline_draw(&line);
}

enum tm_status answer_print(const json_t *data, struct tm_error *err)
{
    /* Jansson would print 0.1 as 0.10000000000000001. As escapes, no character can steer a terminal. */
    char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    if (!text)
        return tm_fail_memory(err);
    puts(text);
    free(text);
    return TM_OK;
}
