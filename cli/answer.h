/* answer.h: reading and showing the collector's JSON. Every function takes NULL, and values of the wrong type. */
#pragma once

#include "cli/terminal.h"
#include "common/base/error.h"
#include "common/text/units.h"

#include <jansson.h>

/* A string's bytes; else empty. */
struct tm_slice answer_slice(const json_t *value);
/* A member that is a string; else NULL. */
const char *answer_text(const json_t *object, const char *key);
/* A member that is a number; else NaN. */
double answer_number(const json_t *object, const char *key);
/* A member in Unix seconds, as RFC 3339 to the second; else empty. */
struct tm_text answer_time(const json_t *object, const char *key);
/* For the member `severity`. */
enum colour answer_severity_colour(const json_t *object);
/* Empty for NaN. */
struct tm_text answer_duration(double seconds);
/* The value of a [time, "value"] pair; else NaN. */
double answer_point_value(const json_t *point);
/* Draws a list of such pairs, which were asked for at `width` even steps from start_ms to end_ms. */
struct sparkline_text answer_sparkline(const json_t *points, int64_t start_ms, int64_t end_ms, size_t width);

/* Prints it as one line on standard output. */
enum tm_status answer_print(const json_t *data, struct tm_error *err);
