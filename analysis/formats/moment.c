#include "analysis/formats/moment.h"

#include "analysis/formats/characters.h"
#include "common/text/units.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_MOMENT_LENGTH = 64, LEAP_YEAR = 2000 };

/* The parts of a date in the order written, before they are told apart. */
struct date_parts {
    int numbers[3];
    size_t widths[3], count;
    int named_month;
    bool dotted;
};

static bool take_int(struct tm_slice *rest, size_t most_digits, int *out)
{
    struct tm_slice after = *rest;
    uint64_t value;
    if (!tm_slice_take_u64(&after, &value) || rest->len - after.len > most_digits)
        return false;
    *rest = after;
    *out = (int)value;
    return true;
}

/* What follows the hours and their colon. */
static bool take_clock(struct tm_slice *rest, int hours, struct moment *out)
{
    int minutes, seconds = 0, fraction_ms = 0;
    if (out->has_clock || !take_int(rest, 2, &minutes))
        return false;
    out->short_clock = !tm_slice_take_prefix(rest, ":");
    if ((!out->short_clock && !take_int(rest, 2, &seconds)) || minutes > 59 || seconds > 60)
        return false;
    if (rest->len > 1 && (rest->ptr[0] == '.' || rest->ptr[0] == ',') && isdigit((unsigned char)rest->ptr[1])) {
        tm_slice_take(rest, 1);
        for (int weight = 100; rest->len && isdigit((unsigned char)rest->ptr[0]); weight /= 10)
            fraction_ms += weight * (tm_slice_take(rest, 1).ptr[0] - '0');
    }
    out->has_clock = true;
    out->clock_ms = TM_HOURS(hours) + TM_MINUTES(minutes) + TM_SECONDS(seconds) +
                    (int64_t)fraction_ms * (out->short_clock ? 60 : 1);
    return true;
}

static bool take_offset(struct tm_slice *rest, struct moment *out)
{
    int sign = tm_slice_take(rest, 1).ptr[0] == '-' ? -1 : 1, hours, minutes = 0;
    size_t before = rest->len;
    if (!take_int(rest, 4, &hours))
        return false;
    if (before - rest->len > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (tm_slice_take_prefix(rest, ":") && !take_int(rest, 2, &minutes)) {
        return false;
    }
    out->clock_ms -= sign * (TM_HOURS(hours) + TM_MINUTES(minutes));
    return hours < 24 && minutes < 60;
}

/* The place, from 1, of the name that the word is or abbreviates; else 0. */
static int find_name(struct tm_slice word, const char *const *names, int count)
{
    for (int i = 0; i < count && word.len >= 3; i++)
        if (strncasecmp(names[i], word.ptr, word.len) == 0)
            return i + 1;
    return 0;
}

static bool take_word(struct tm_slice *rest, struct date_parts *parts, struct moment *out)
{
    static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                         "July",    "August",   "September", "October", "November", "December"};
    static const char *const days[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
    size_t length = 0;
    while (length < rest->len && isalpha((unsigned char)rest->ptr[length]))
        length++;
    struct tm_slice word = tm_slice_take(rest, length);

    if (!parts->named_month && (parts->named_month = find_name(word, months, 12)))
        return true;
    if (!out->has_clock)
        return find_name(word, days, 7) || (parts->count == 3 && tm_slice_is_ignoring_case(word, "T"));
    bool afternoon = tm_slice_is_ignoring_case(word, "pm");
    if (afternoon || tm_slice_is_ignoring_case(word, "am")) {
        out->short_clock = false;
        out->clock_ms = out->clock_ms % TM_HOURS(12) + (afternoon ? TM_HOURS(12) : 0);
        return true;
    }
    if (tm_slice_is_ignoring_case(word, "Z") || tm_slice_is(word, "UTC") || tm_slice_is(word, "GMT"))
        return true;
    out->floating = true;
    return (length == 3 || length == 4) && isupper((unsigned char)word.ptr[0]) && word.ptr[length - 1] == 'T';
}

static bool take_part(struct tm_slice *rest, struct date_parts *parts, struct moment *out)
{
    char first = rest->ptr[0];
    if (isalpha((unsigned char)first))
        return take_word(rest, parts, out);
    if (out->has_clock && (first == '+' || first == '-'))
        return take_offset(rest, out);
    if (!isdigit((unsigned char)first)) {
        parts->dotted |= first == '.' && parts->count < 3;
        tm_slice_take(rest, 1);
        return is_one_of(first, " ,./-_");
    }

    int number;
    size_t before = rest->len;
    if (!take_int(rest, 5, &number))
        return false;
    if (tm_slice_take_prefix(rest, ":"))
        return take_clock(rest, number, out);
    if (parts->count == 3 || (out->has_clock && before - rest->len != 4))
        return false; /* only a year follows the clock, as `date` prints it */
    parts->numbers[parts->count] = number;
    parts->widths[parts->count++] = before - rest->len;
    return true;
}

static bool set_year(const struct date_parts *parts, size_t index, struct moment *out)
{
    out->year = parts->numbers[index];
    if (parts->widths[index] == 2)
        out->year += out->year < 70 ? 2000 : 1900;
    return (parts->widths[index] == 2 || parts->widths[index] == 4) && out->year >= 1900 && out->year < 2200;
}

static bool arrange_date(const struct date_parts *parts, struct moment *out)
{
    bool year_first = parts->widths[0] == 4;
    size_t last = parts->count - 1;
    out->has_date = true;
    out->short_clock = false;
    if (parts->named_month && parts->count == 1) {
        out->floating = true;
        out->year = LEAP_YEAR;
    } else if (parts->count != (parts->named_month ? 2 : 3) || !set_year(parts, year_first ? 0 : last, out)) {
        return false;
    }
    out->day = parts->numbers[year_first ? last : 0];
    out->month = parts->named_month ? parts->named_month : parts->numbers[1];
    out->order_open = !year_first && !parts->named_month && !parts->dotted;
    return out->day >= 1 && out->day <= 31 && out->month >= 1 && out->month <= (out->order_open ? 31 : 12);
}

bool moment_parse(struct tm_slice text, struct moment *out)
{
    struct date_parts parts = {0};
    *out = (struct moment){0};
    if (text.len == 0 || text.len > MAX_MOMENT_LENGTH || !isalnum((unsigned char)text.ptr[0]) ||
        !isalnum((unsigned char)text.ptr[text.len - 1]))
        return false;
    while (text.len)
        if (!take_part(&text, &parts, out))
            return false;
    return parts.count || parts.named_month ? arrange_date(&parts, out) : out->has_clock;
}

bool moment_to_ms(struct moment moment, enum date_order order, int64_t *out_ms)
{
    bool swap = moment.order_open && order == DATE_MONTH_FIRST;
    *out_ms = 0;
    if (moment.has_date &&
        !tm_date_to_ms(moment.year, swap ? moment.day : moment.month, swap ? moment.month : moment.day, out_ms))
        return false;
    *out_ms += moment.clock_ms;
    return true;
}
