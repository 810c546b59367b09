#include "analysis/formats/moment.h"

#include "analysis/formats/characters.h"
#include "analysis/formats/column_name.h"
#include "common/text/units.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_MOMENT_LENGTH = 64, LEAP_YEAR = 2000 };

/* The parts of a date in the order written, before they are told apart. */
struct date_parts {
    int numbers[3];
    size_t widths[3], count;
    int named_month;
    bool dotted, has_weekday;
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

bool moment_may_be_zone(struct tm_slice word)
{
    size_t capitals = 0;
    while (capitals < word.len && isupper((unsigned char)word.ptr[capitals]))
        capitals++;
    return word.len >= 3 && word.len <= 5 &&
           (capitals == word.len || is_one_of(word.ptr[0], "+-") || tm_slice_is(word, "ChST"));
}

/* A log has other capitals after its time, such as INFO. Only before the year of `date` is any such word a zone. */
static bool is_zone(struct tm_slice word, struct tm_slice rest, const struct date_parts *parts)
{
    if (!moment_may_be_zone(word))
        return false;
    if (parts->has_weekday && parts->count == 1 && rest.len == sizeof " 2024" - 1)
        return true;
    return column_name_has(word, "MSK WIB WITA MEZ MESZ") ||
           (word.len <= 4 && tm_slice_ends_with(word, "T") &&
            !column_name_has(word, "GET PUT POST CRIT INIT EXIT TEST STAT WAIT"));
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
    if (!out->has_clock) {
        bool is_weekday = find_name(word, days, 7);
        parts->has_weekday |= is_weekday;
        return is_weekday || (parts->count == 3 && tm_slice_is_ignoring_case(word, "T"));
    }
    bool dotted = length == 1 && (tm_slice_take_prefix(rest, ".m.") || tm_slice_take_prefix(rest, ".M."));
    bool afternoon = tm_slice_is_ignoring_case(word, dotted ? "p" : "pm");
    if (afternoon || tm_slice_is_ignoring_case(word, dotted ? "a" : "am")) {
        out->short_clock = false;
        out->clock_ms = out->clock_ms % TM_HOURS(12) + (afternoon ? TM_HOURS(12) : 0);
        return true;
    }
    if (column_name_has(word, "Z UTC GMT"))
        return true;
    out->named_zone = true;
    return is_zone(word, *rest, parts);
}

static bool take_part(struct tm_slice *rest, struct date_parts *parts, struct moment *out)
{
    char first = rest->ptr[0];
    if (isalpha((unsigned char)first))
        return take_word(rest, parts, out);
    if (out->has_clock && (first == '+' || first == '-'))
        return take_offset(rest, out);
    if (take_space(rest))
        return true;
    if (!isdigit((unsigned char)first)) {
        parts->dotted |= first == '.' && parts->count < 3;
        tm_slice_take(rest, 1);
        return is_one_of(first, ",./-_");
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
        out->lacks_year = true;
        out->year = LEAP_YEAR;
    } else if (parts->count != (parts->named_month ? 2 : 3) || !set_year(parts, year_first ? 0 : last, out)) {
        return false;
    }
    out->day = parts->numbers[year_first ? last : 0];
    out->month = parts->named_month ? parts->named_month : parts->numbers[1];
    out->order_open = !year_first && !parts->named_month && !parts->dotted;
    out->year_open = out->order_open && parts->widths[0] == 2 && parts->widths[last] == 2 && out->month <= 12 &&
                     parts->numbers[last] >= 1 && parts->numbers[last] <= 31;
    return out->day >= 1 && out->day <= 31 && out->month >= 1 && out->month <= (out->order_open ? 31 : 12);
}

bool moment_parse(struct tm_slice text, struct moment *out)
{
    struct date_parts parts = {0};
    *out = (struct moment){0};
    if (text.len == 0 || text.len > MAX_MOMENT_LENGTH || !isalnum((unsigned char)text.ptr[0]) ||
        !(isalnum((unsigned char)text.ptr[text.len - 1]) || tm_slice_ends_with(text, "m.") ||
          tm_slice_ends_with(text, "M.")))
        return false;
    while (text.len)
        if (!take_part(&text, &parts, out))
            return false;
    return parts.count || parts.named_month ? arrange_date(&parts, out) : out->has_clock;
}

bool moment_parse_digits(struct tm_slice text, struct moment *out)
{
    static const size_t widths[] = {4, 2, 2, 2, 2, 2, 3};
    int fields[TM_COUNT(widths)] = {0};
    for (size_t i = 0; i < TM_COUNT(widths) && text.len; i++) {
        struct tm_slice digits = tm_slice_take(&text, widths[i]);
        if (digits.len != widths[i] || !take_int(&digits, widths[i], &fields[i]) || digits.len)
            return false;
    }
    *out = (struct moment){.has_date = true,
                           .has_clock = true,
                           .year = fields[0],
                           .month = fields[1],
                           .day = fields[2],
                           .clock_ms = TM_HOURS(fields[3]) + TM_MINUTES(fields[4]) + TM_SECONDS(fields[5]) + fields[6]};
    int64_t ms;
    return text.len == 0 && out->year >= 1990 && out->year < 2100 && fields[3] < 24 && fields[4] < 60 &&
           fields[5] <= 60 && moment_to_ms(*out, DATE_ORDER_UNKNOWN, &ms);
}

bool moment_to_ms(struct moment moment, enum date_order order, int64_t *out_ms)
{
    int year = moment.year, month = moment.month, day = moment.day;
    if (moment.order_open && order == DATE_MONTH_FIRST) {
        month = moment.day;
        day = moment.month;
    } else if (moment.order_open && order == DATE_YEAR_FIRST) {
        year = 2000 + moment.day;
        day = moment.year_open ? moment.year % 100 : 0;
    }
    *out_ms = 0;
    if (moment.has_date && !tm_date_to_ms(year, month, day, out_ms))
        return false;
    *out_ms += moment.clock_ms;
    return true;
}
