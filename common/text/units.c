#include "common/text/units.h"

#include "common/text/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

/* Leaves room to add or subtract two of them. */
#define MAX_MS 0x1p62
/* Enough of a wrong value to recognise it. */
#define QUOTED(slice) (int)TM_MIN((slice).len, (size_t)60), (slice).len ? (slice).ptr : ""

static const struct {
    const char *name;
    int64_t ms;
} duration_units[] = {{"y", TM_DAYS(365)},  {"w", TM_DAYS(7)},    {"d", TM_DAYS(1)}, {"h", TM_HOURS(1)},
                      {"m", TM_MINUTES(1)}, {"s", TM_SECONDS(1)}, {"ms", 1}};

/* An unsigned number and the letters after it. */
static bool take_quantity(struct tm_slice *rest, double *amount, struct tm_slice *unit)
{
    if (rest->len == 0 || (!isdigit((unsigned char)rest->ptr[0]) && rest->ptr[0] != '.') ||
        !tm_slice_take_double(rest, amount))
        return false;
    tm_slice_skip_blanks(rest);
    size_t length = 0;
    while (length < rest->len && isalpha((unsigned char)rest->ptr[length]))
        length++;
    *unit = tm_slice_take(rest, length);
    tm_slice_skip_blanks(rest);
    return true;
}

static int64_t duration_unit(struct tm_slice unit)
{
    /* A capital M means months to many people. */
    for (size_t i = 0; i < TM_COUNT(duration_units) && !tm_slice_is(unit, "M"); i++)
        if (tm_slice_is_ignoring_case(unit, duration_units[i].name))
            return duration_units[i].ms;
    return 0;
}

enum tm_status tm_parse_duration(struct tm_slice text, int64_t *out_ms, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_trim(text), unit;
    double total = 0, amount;
    do {
        if (!take_quantity(&rest, &amount, &unit) || (!duration_unit(unit) && (unit.len || amount != 0)))
            return tm_fail(err, TM_INVALID, "\"%.*s\" is not a duration such as 250ms, 10s, 5m, 2h or 30d",
                           QUOTED(text));
        total += amount * (double)duration_unit(unit);
    } while (rest.len);

    if (total >= MAX_MS)
        return tm_fail(err, TM_INVALID, "the duration \"%.*s\" is too long", QUOTED(text));
    if (total > 0 && total < 0.5)
        return tm_fail(err, TM_INVALID, "the duration \"%.*s\" is under a millisecond", QUOTED(text));
    *out_ms = llround(total);
    return TM_OK;
}

uint64_t tm_size_unit(struct tm_slice unit)
{
    if (tm_slice_is_ignoring_case(unit, "b") || tm_slice_is_ignoring_case(unit, "byte") ||
        tm_slice_is_ignoring_case(unit, "bytes"))
        return 1;

    struct tm_slice prefix = tm_slice_take(&unit, 1);
    bool binary = unit.len == 0 || tm_slice_is_ignoring_case(unit, "i") || tm_slice_is_ignoring_case(unit, "ib");
    if (prefix.len == 0 || (!binary && !tm_slice_is_ignoring_case(unit, "b")))
        return 0;
    uint64_t bytes = 1;
    for (const char *letter = "kmgtp"; *letter; letter++) {
        bytes *= binary ? 1024 : 1000;
        if (tolower((unsigned char)prefix.ptr[0]) == *letter)
            return bytes;
    }
    return 0;
}

enum tm_status tm_parse_size(struct tm_slice text, uint64_t *out_bytes, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_trim(text), unit;
    double amount;
    if (!take_quantity(&rest, &amount, &unit) || rest.len || (unit.len && !tm_size_unit(unit)))
        return tm_fail(err, TM_INVALID, "\"%.*s\" is not a size such as 4096, 64MiB or 1.5GB", QUOTED(text));
    double bytes = round(amount * (unit.len ? (double)tm_size_unit(unit) : 1));
    if (bytes >= 0x1p63)
        return tm_fail(err, TM_INVALID, "the size \"%.*s\" is too large", QUOTED(text));
    *out_bytes = (uint64_t)bytes;
    return TM_OK;
}

bool tm_date_to_ms(int year, int month, int day, int64_t *out_ms)
{
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *out_ms = TM_SECONDS(timegm(&date));
    return date.tm_mon == month - 1 && date.tm_mday == day; /* timegm carries an overflow into the next field */
}

static bool take_field(struct tm_slice *rest, size_t width, int most, int *out)
{
    struct tm_slice field = tm_slice_take(rest, width);
    uint64_t value;
    if (field.len != width || !tm_slice_take_u64(&field, &value) || field.len || value > (uint64_t)most)
        return false;
    *out = (int)value;
    return true;
}

static bool take_time_of_day(struct tm_slice *rest, int64_t *out_ms)
{
    int hour, minute, second = 0, digit;
    if (!take_field(rest, 2, 23, &hour) || !tm_slice_take_prefix(rest, ":") || !take_field(rest, 2, 59, &minute) ||
        (tm_slice_take_prefix(rest, ":") && !take_field(rest, 2, 60, &second)))
        return false;
    *out_ms = TM_HOURS(hour) + TM_MINUTES(minute) + TM_SECONDS(second);
    if (!tm_slice_take_prefix(rest, ".") && !tm_slice_take_prefix(rest, ","))
        return true;
    int64_t weight = 100;
    do {
        if (!take_field(rest, 1, 9, &digit))
            return false;
        *out_ms += digit * weight;
        weight /= 10;
    } while (rest->len && isdigit((unsigned char)rest->ptr[0]));
    return true;
}

static bool parse_zone(struct tm_slice text, int64_t *offset_ms)
{
    int hours, minutes = 0;
    tm_slice_skip_blanks(&text);
    *offset_ms = 0;
    if (text.len == 0 || tm_slice_is_ignoring_case(text, "Z") || tm_slice_is_ignoring_case(text, "UTC"))
        return true;
    bool west = tm_slice_take_prefix(&text, "-");
    if ((!west && !tm_slice_take_prefix(&text, "+")) || !take_field(&text, 2, 23, &hours))
        return false;
    if ((tm_slice_take_prefix(&text, ":") || text.len) && !take_field(&text, 2, 59, &minutes))
        return false;
    *offset_ms = (west ? -1 : 1) * (TM_HOURS(hours) + TM_MINUTES(minutes));
    return text.len == 0;
}

static bool parse_rfc3339(struct tm_slice text, int64_t *out_ms)
{
    int year, month, day;
    int64_t date_ms, time_ms = 0, offset_ms = 0;
    if (!take_field(&text, 4, 9999, &year) || !tm_slice_take_prefix(&text, "-") || !take_field(&text, 2, 12, &month) ||
        !tm_slice_take_prefix(&text, "-") || !take_field(&text, 2, 31, &day) ||
        !tm_date_to_ms(year, month, day, &date_ms))
        return false;
    struct tm_slice separator = tm_slice_take(&text, 1);
    if (separator.len && ((!tm_slice_is_ignoring_case(separator, "T") && !tm_slice_is(separator, " ")) ||
                          !take_time_of_day(&text, &time_ms) || !parse_zone(text, &offset_ms)))
        return false;
    *out_ms = date_ms + time_ms - offset_ms;
    return true;
}

enum tm_status tm_parse_time(struct tm_slice text, int64_t *out_ms, struct tm_error *err)
{
    double seconds;
    text = tm_slice_trim(text);
    if (tm_parse_double(text, &seconds) && fabs(seconds) * 1000 < MAX_MS)
        *out_ms = TM_SECONDS(seconds) + llround((seconds - trunc(seconds)) * 1000);
    else if (!parse_rfc3339(text, out_ms))
        return tm_fail(err, TM_INVALID, "\"%.*s\" is not a time in Unix seconds or such as 2025-03-09T14:30:00Z",
                       QUOTED(text));
    return TM_OK;
}

struct tm_text tm_human_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct tm_text out;
    size_t unit = 0;
    if (!isfinite(bytes)) {
        tm_format_double(bytes, out.text);
        return out;
    }
    for (; fabs(bytes) >= 1023.5 && unit + 1 < TM_COUNT(units); unit++)
        bytes /= 1024;
    int digits = fabs(bytes) >= 999.5 ? 4 : 3;
    (void)snprintf(out.text, sizeof out.text, "%.*g %s", digits, fabs(bytes) < 0.001 ? 0 : bytes, units[unit]);
    return out;
}

struct tm_text tm_human_byte_rate(double bytes_per_second)
{
    double speed = fabs(bytes_per_second);
    const char *period = speed >= 1024 || speed == 0 ? "s" : speed * 3600 >= 1024 ? "h" : "d";
    double seconds = (double)duration_unit(tm_slice_of(period)) / 1000;
    struct tm_text out;
    (void)snprintf(out.text, sizeof out.text, "%.30s/%s", tm_human_bytes(bytes_per_second * seconds).text, period);
    return out;
}

struct tm_text tm_human_count(double count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    struct tm_text out;
    size_t unit = 0;
    if (!isfinite(count)) {
        tm_format_double(count, out.text);
        return out;
    }
    for (; fabs(count) >= 999.5 && fabs(count) < 1e21 && unit + 1 < TM_COUNT(units); unit++)
        count /= 1000;
    (void)snprintf(out.text, sizeof out.text, "%.3g%s", count, units[unit]);
    return out;
}

struct tm_text tm_human_duration(int64_t duration_ms)
{
    struct tm_text out;
    const char *sign = duration_ms < 0 ? "-" : "";
    int64_t ms = duration_ms < 0 ? -TM_MAX(duration_ms, -INT64_MAX) : duration_ms;
    if (ms < TM_MINUTES(1)) {
        bool brief = ms > 0 && ms < TM_SECONDS(1);
        (void)snprintf(out.text, sizeof out.text, "%s%.*g%s", sign, brief ? 3 : 2, (double)ms / (brief ? 1 : 1000),
                       brief ? "ms" : "s");
        return out;
    }
    size_t unit = 0;
    while (duration_units[unit].ms > TM_MIN(ms, TM_DAYS(1)))
        unit++;
    int64_t major = ms / duration_units[unit].ms, minor = ms % duration_units[unit].ms / duration_units[unit + 1].ms;
    int length = snprintf(out.text, sizeof out.text, "%s%" PRId64 "%s", sign, major, duration_units[unit].name);
    if (minor)
        (void)snprintf(out.text + length, sizeof out.text - (size_t)length, " %" PRId64 "%s", minor,
                       duration_units[unit + 1].name);
    return out;
}

struct tm_text tm_format_time(int64_t time_ms)
{
    struct tm_text out;
    int fraction = (int)((time_ms % 1000 + 1000) % 1000);
    time_t seconds = (time_t)(time_ms / 1000 - (time_ms % 1000 < 0));
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    size_t length = strftime(out.text, sizeof out.text, "%FT%TZ", &date);
    if (fraction && length)
        (void)snprintf(out.text + length - 1, sizeof out.text - length + 1, ".%03dZ", fraction);
    return out;
}
