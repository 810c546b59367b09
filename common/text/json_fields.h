/* json_fields.h: members of a JSON object that are left out when unknown, and times. */
#pragma once

#include <math.h>

#include "common/text/json.h"
#include "common/text/number.h"

/* Nothing for NaN or an infinity. */
static inline void tm_json_put_number(struct tm_json *json, const char *key, double value)
{
    if (isfinite(value))
        tm_json_number(tm_json_key(json, key), value);
}

/* Nothing for the empty text. */
static inline void tm_json_put_text(struct tm_json *json, const char *key, struct tm_slice text)
{
    if (text.len)
        tm_json_string(tm_json_key(json, key), text);
}

/* As Unix seconds. */
static inline void tm_json_time(struct tm_json *json, int64_t time_ms)
{
    char text[TM_NUMBER_SIZE];
    tm_json_raw(json, (struct tm_slice){text, tm_format_seconds(time_ms, text)});
}

static inline void tm_json_put_time(struct tm_json *json, const char *key, int64_t time_ms)
{
    tm_json_time(tm_json_key(json, key), time_ms);
}
