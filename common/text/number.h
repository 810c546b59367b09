/* number.h: numbers to text and back, exactly and without regard to locale. */
#pragma once

#include "common/base/slice.h"

/* Room for any result of tm_format_u64, tm_format_i64, tm_format_double and tm_format_seconds, with its NUL. */
#define TM_NUMBER_SIZE 32
/* The same for tm_format_double_plain. */
#define TM_PLAIN_NUMBER_SIZE 352

/* Each writes a NUL-terminated text and returns its length. */
size_t tm_format_u64(uint64_t value, char *out);
size_t tm_format_i64(int64_t value, char *out);
/* The fewest digits that read back as the same value, spelt as in Prometheus's API: an exponent only under 1e-6 or
 * from 1e21 ("1e-07"), and "NaN", "+Inf", "-Inf", "-0". */
size_t tm_format_double(double value, char *out);
/* The same digits, never with an exponent, as PromQL writes a value into a label. */
size_t tm_format_double_plain(double value, char *out);
/* Milliseconds as seconds: "1700000000", "1700000000.250". */
size_t tm_format_seconds(int64_t time_ms, char *out);

/* Takes the longest number at the very front, correctly rounded: [+-]digits[.digits][e[+-]digits], where the digits on
 * one side of the point may be missing, or "NaN", "[+-]Inf", "[+-]Infinity" in any case. The caller checks what
 * follows. False, consuming nothing, without a number, past float64's range, or past 1,000 characters. */
bool tm_slice_take_double(struct tm_slice *rest, double *out);
/* The same, but the number must be the whole text. */
bool tm_parse_double(struct tm_slice text, double *out);
