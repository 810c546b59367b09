/* units.h: durations, sizes and times as people write and read them.
 * A parser's message quotes the text and says what was expected; the caller adds where the text came from. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/slice.h"

/* "250ms", "10s", "1.5h", "1h30m", "30d", "2w", "1y", or a bare "0". Never negative. Other bare numbers are refused. */
enum tm_status tm_parse_duration(struct tm_slice text, int64_t *out_ms, struct tm_error *err);
/* "4096", "64MiB", "1.5 GB", in any letter case. KiB and a bare K are 1024 bytes, kB is 1000. At most INT64_MAX. */
enum tm_status tm_parse_size(struct tm_slice text, uint64_t *out_bytes, struct tm_error *err);
/* Unix seconds, with any fraction, or RFC 3339. A space may stand for the T; the seconds, the whole time of day and
 * the zone (then UTC) may be left out. The result lies within +-2^62 ms. */
enum tm_status tm_parse_time(struct tm_slice text, int64_t *out_ms, struct tm_error *err);
/* The bytes in one of a unit that tm_parse_size knows, or 0. */
uint64_t tm_size_unit(struct tm_slice unit);
/* Midnight UTC of a day in the Gregorian calendar. False if there is no such day. */
bool tm_date_to_ms(int year, int month, int day, int64_t *out_ms);

/* Short text returned by value, so that it can stand in an argument list: printf("%s", tm_human_bytes(n).text). */
struct tm_text {
    char text[40];
};

/* About three digits, in binary units: "512 B", "1.92 MiB", "-57.6 KiB". */
struct tm_text tm_human_bytes(double bytes);
/* Over the shortest of a second, an hour and a day that gives at least 1 KiB: "57.6 KiB/s", "1.37 MiB/h". */
struct tm_text tm_human_byte_rate(double bytes_per_second);
/* About three digits: "0.25", "161", "12.3k", "4.5M". */
struct tm_text tm_human_count(double count);
/* The two largest units: "250ms", "45s", "11m 5s", "3d 4h". */
struct tm_text tm_human_duration(int64_t duration_ms);
/* RFC 3339 in UTC, with milliseconds unless they are 0: "2024-04-26T12:43:32Z". */
struct tm_text tm_format_time(int64_t time_ms);
