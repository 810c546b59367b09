#include "analysis/formats/amount.h"

#include "analysis/formats/characters.h"
#include "common/text/number.h"
#include "common/text/units.h"

#include <ctype.h>

enum { MAX_NUMBER_LENGTH = 100 };

static size_t take_digits(struct tm_slice *rest)
{
    size_t count = 0;
    while (count < rest->len && isdigit((unsigned char)rest->ptr[count]))
        count++;
    return tm_slice_take(rest, count).len;
}

/* '.', ',', ' ' for any mark that only ever parts thousands, or 0. */
static char take_mark(struct tm_slice *rest)
{
    if (rest->len == 0)
        return 0;
    if (rest->ptr[0] == '.' || rest->ptr[0] == ',')
        return tm_slice_take(rest, 1).ptr[0];
    bool spaced = take_space(rest) || tm_slice_take_prefix(rest, "'") || tm_slice_take_prefix(rest, "\xe2\x80\x99");
    return spaced ? ' ' : 0;
}

static enum decimal_mark mark_of(char decimal)
{
    return decimal == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
}

/* Consumes groups of three digits that all follow the same mark. Returns how many. */
static size_t take_thousands(struct tm_slice *rest, char *group_mark)
{
    for (size_t groups = 0;; groups++) {
        struct tm_slice after = *rest;
        char mark = take_mark(&after);
        if (!mark || (groups && mark != *group_mark) || take_digits(&after) != 3)
            return groups;
        *group_mark = mark;
        *rest = after;
    }
}

static bool take_exponent(struct tm_slice *rest)
{
    struct tm_slice after = *rest;
    if (!tm_slice_take_prefix(&after, "e") && !tm_slice_take_prefix(&after, "E"))
        return false;
    if (!tm_slice_take_prefix(&after, "+"))
        tm_slice_take_prefix(&after, "-");
    if (take_digits(&after) == 0)
        return false;
    *rest = after;
    return true;
}

static bool take_number(struct tm_slice *rest, struct amount *out)
{
    if (!tm_slice_take_prefix(rest, "-"))
        tm_slice_take_prefix(rest, "+");
    char group_mark = 0;
    bool leading_zero = tm_slice_starts_with(*rest, "0");
    size_t digits = take_digits(rest);
    size_t groups = digits >= 1 && digits <= 3 && !leading_zero ? take_thousands(rest, &group_mark) : 0;

    struct tm_slice after = *rest;
    char mark = take_mark(&after);
    bool has_fraction = mark && mark != ' ' && mark != group_mark && take_digits(&after) > 0;
    if (has_fraction)
        *rest = after;
    bool has_exponent = take_exponent(rest);

    if (has_fraction)
        out->mark = mark_of(mark);
    else if (groups > 1 && group_mark != ' ')
        out->mark = mark_of(group_mark == '.' ? ',' : '.');
    else if (groups == 1 && group_mark != ' ' && has_exponent)
        out->mark = mark_of(group_mark);
    else if (groups == 1 && group_mark != ' ')
        out->doubtful = group_mark;
    return digits > 0 || has_fraction;
}

bool amount_parse(struct tm_slice text, struct amount *out)
{
    *out = (struct amount){.number = text};
    if (!take_number(&text, out))
        return false;
    out->number.len -= text.len;
    take_space(&text);
    out->unit = text;
    return out->number.len <= MAX_NUMBER_LENGTH &&
           (text.len == 0 || amount_size_unit(text) > 0 || amount_time_unit(text) > 0);
}

bool amount_value(struct amount amount, enum decimal_mark mark, double *out)
{
    char plain[MAX_NUMBER_LENGTH], decimal = (amount.mark ? amount.mark : mark) == DECIMAL_COMMA ? ',' : '.';
    size_t length = 0;
    for (size_t i = 0; i < amount.number.len; i++) {
        char c = amount.number.ptr[i];
        if (c == decimal)
            plain[length++] = '.';
        else if (isalnum((unsigned char)c) || c == '-' || c == '+')
            plain[length++] = c;
    }
    return tm_parse_double((struct tm_slice){plain, length}, out);
}

bool amount_is_missing(struct tm_slice text)
{
    static const char *const words[] = {"",     "-",   "--",   "?",    "n/a",      "na",        "nan",          "null",
                                        "none", "inf", "+inf", "-inf", "infinity", "-infinity", "\xe2\x80\x94", "\\N"};
    for (size_t i = 0; i < TM_COUNT(words); i++)
        if (tm_slice_is_ignoring_case(text, words[i]))
            return true;
    return text.ptr[0] == '#';
}

struct unit_name {
    const char *name;
    double factor;
};

/* A plural s may follow names of three letters or more. */
static double find_unit(const struct unit_name *units, size_t count, struct tm_slice word)
{
    if (word.len > 3 && tolower((unsigned char)word.ptr[word.len - 1]) == 's')
        word.len--;
    for (size_t i = 0; i < count; i++)
        if (tm_slice_is_ignoring_case(word, units[i].name))
            return units[i].factor;
    return 0;
}

double amount_size_unit(struct tm_slice word)
{
    static const struct unit_name units[] = {{"kilobyte", 1e3},    {"megabyte", 1e6},    {"gigabyte", 1e9},
                                             {"kibibyte", 0x1p10}, {"mebibyte", 0x1p20}, {"gibibyte", 0x1p30},
                                             {"kbyte", 0x1p10},    {"mbyte", 0x1p20},    {"gbyte", 0x1p30}};
    uint64_t bytes = tm_size_unit(word);
    return bytes ? (double)bytes : find_unit(units, TM_COUNT(units), word);
}

double amount_time_unit(struct tm_slice word)
{
    static const struct unit_name units[] = {{"ns", 1e-6},        {"nanosecond", 1e-6}, {"us", 1e-3},
                                             {"\xc2\xb5s", 1e-3}, {"usec", 1e-3},       {"microsecond", 1e-3},
                                             {"ms", 1},           {"msec", 1},          {"milli", 1},
                                             {"millisecond", 1},  {"s", 1e3},           {"sec", 1e3},
                                             {"second", 1e3},     {"m", 6e4},           {"min", 6e4},
                                             {"minute", 6e4},     {"h", 3.6e6},         {"hr", 3.6e6},
                                             {"hrs", 3.6e6},      {"hour", 3.6e6},      {"d", 8.64e7},
                                             {"day", 8.64e7}};
    return find_unit(units, TM_COUNT(units), word);
}
