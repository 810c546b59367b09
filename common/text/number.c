/* Everyday values are converted with exact 128-bit arithmetic; the C library takes the very large and very small. */
#include "common/text/number.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    MAX_LENGTH = 1000,
    MAX_U64_DIGITS = 19,
    MAX_EXACT_TEN = 22, /* the last power of ten that a double holds */
    MAX_FIVE = 27,      /* the last power of five under 2^63 */
};

#define EXACT_INTEGERS (UINT64_C(1) << 53)

static const double powers_of_ten[MAX_EXACT_TEN + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static uint64_t power_of_five(int exponent)
{
    uint64_t power = 1;
    for (uint64_t square = 5; exponent; exponent >>= 1, square *= square)
        if (exponent & 1)
            power *= square;
    return power;
}

static size_t put_text(char *out, const char *text)
{
    size_t length = strlen(text);
    memcpy(out, text, length + 1);
    return length;
}

static size_t count_digits(uint64_t value)
{
    /* 1233 / 4096 is just under the logarithm of 2. */
    size_t fewest = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return fewest + ((value | 1) >= (uint64_t)powers_of_ten[fewest]);
}

/* Each multiplication splits all the numbers in the word at once: in two of four digits, four of two, eight of one. */
static void put_eight_digits(uint64_t value, char *out)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    uint64_t digits = htole64(tens | (twos - 10 * tens) << 8 | 0x3030303030303030);
    memcpy(out, &digits, sizeof digits);
}

size_t tm_format_u64(uint64_t value, char *out)
{
    size_t length = count_digits(value), left = length;
    out[length] = '\0';
    for (; left >= 8; value /= 100000000)
        put_eight_digits(value % 100000000, out + (left -= 8));
    for (; left; value /= 10)
        out[--left] = (char)('0' + value % 10);
    return length;
}

size_t tm_format_i64(int64_t value, char *out)
{
    if (value >= 0)
        return tm_format_u64((uint64_t)value, out);
    out[0] = '-';
    return 1 + tm_format_u64(-(uint64_t)value, out + 1);
}

size_t tm_format_seconds(int64_t time_ms, char *out)
{
    size_t length = 0;
    uint64_t magnitude = time_ms < 0 ? -(uint64_t)time_ms : (uint64_t)time_ms;
    if (time_ms < 0)
        out[length++] = '-';
    length += tm_format_u64(magnitude / 1000, out + length);
    if (magnitude % 1000 == 0)
        return length;
    tm_format_u64(1000 + magnitude % 1000, out + length); /* the 1 holds the leading zeros in place */
    out[length] = '.';
    return length + 4;
}

/* For 1e-10 <= value < 2^53. Scales the interval that rounds to value up to 17 digits, drops digits while it still
 * holds an integer, and of those integers takes the nearest. */
static struct decimal shortest_by_arithmetic(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & (EXACT_INTEGERS / 2 - 1), mantissa = fraction | EXACT_INTEGERS / 2;
    int binary_exponent = (int)(bits >> 52) - 1023;
    int scale = 16 - ((int)(binary_exponent * 0.30102999566398120 + 100) - 100);
    int shift = 54 - binary_exponent - scale;

    /* In quarters of the last place. The gap below a power of two is half as wide; an odd mantissa loses ties. */
    uint64_t five = power_of_five(scale), odd = mantissa & 1;
    uint128 middle = (uint128)(4 * mantissa) * five;
    uint64_t low = (uint64_t)((middle - (uint128)five * (fraction ? 2 : 1) + odd - 1) >> shift) + 1;
    uint64_t high = (uint64_t)((middle + (uint128)five * 2 - odd) >> shift);

    uint64_t unit = 1;
    for (; (low + 9999) / 10000 <= high / 10000; scale -= 4, unit *= 10000) {
        low = (low + 9999) / 10000;
        high /= 10000;
    }
    for (; (low + 9) / 10 <= high / 10; scale--, unit *= 10) {
        low = (low + 9) / 10;
        high /= 10;
    }
    if (low == high)
        return (struct decimal){low, -scale};

    uint64_t digits = (uint64_t)(middle >> shift) / unit;
    uint128 step = (uint128)unit << shift, twice_rest = 2 * (middle - digits * step);
    digits += twice_rest > step || (twice_rest == step && (digits & 1));
    return (struct decimal){TM_MIN(TM_MAX(digits, low), high), -scale};
}

static double decimal_value(struct decimal decimal)
{
    char text[2 * TM_NUMBER_SIZE];
    size_t length = tm_format_u64(decimal.digits, text);
    text[length] = 'e';
    tm_format_i64(decimal.exponent, text + length + 1);
    return strtod(text, NULL);
}

static struct decimal round_to_digits(double value, int count)
{
    char text[TM_NUMBER_SIZE];
    struct decimal decimal = {0};
    (void)snprintf(text, sizeof text, "%.*e", count - 1, value);
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return decimal;
}

static struct decimal shortest_by_trial(double value)
{
    /* Any 15 digits survive a normal double, so a shorter spelling shows there as trailing zeros. */
    for (int count = isnormal(value) ? 15 : 1; count < 17; count++) {
        struct decimal decimal = round_to_digits(value, count);
        if (decimal_value(decimal) == value)
            return decimal;
        decimal.digits++; /* a power of two has more room above than below */
        if (decimal_value(decimal) == value)
            return decimal;
    }
    return round_to_digits(value, 17);
}

static struct decimal shortest(double value)
{
    if (value >= 1e-10 && value < (double)EXACT_INTEGERS)
        return shortest_by_arithmetic(value);
    struct decimal decimal = shortest_by_trial(value);
    for (; decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    return decimal;
}

static size_t put_plain(struct decimal decimal, char *out)
{
    size_t count = tm_format_u64(decimal.digits, out), places = (size_t)abs(decimal.exponent);
    if (decimal.exponent >= 0) {
        memset(out + count, '0', places);
        out[count + places] = '\0';
        return count + places;
    }
    if (places < count) {
        memmove(out + count - places + 1, out + count - places, places + 1);
        out[count - places] = '.';
        return count + 1;
    }
    memmove(out + 2 + places - count, out, count + 1);
    memset(out, '0', 2 + places - count);
    out[1] = '.';
    return 2 + places;
}

static size_t put_scientific(struct decimal decimal, char *out)
{
    size_t count = tm_format_u64(decimal.digits, out + 1), length = count > 1 ? count + 1 : 1;
    int exponent = decimal.exponent + (int)count - 1;
    out[0] = out[1];
    out[1] = '.';
    out[length++] = 'e';
    out[length++] = exponent < 0 ? '-' : '+';
    if (abs(exponent) < 10)
        out[length++] = '0';
    return length + tm_format_i64(abs(exponent), out + length);
}

static size_t format_double(double value, bool allow_exponent, char *out)
{
    if (!isfinite(value))
        return put_text(out, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");

    size_t sign = signbit(value) ? 1 : 0;
    double magnitude = fabs(value);
    out[0] = '-';
    if (magnitude < (double)EXACT_INTEGERS && magnitude == (double)(int64_t)magnitude)
        return sign + tm_format_u64((uint64_t)(int64_t)magnitude, out + sign);
    if (allow_exponent && (magnitude < 1e-6 || magnitude >= 1e21))
        return sign + put_scientific(shortest(magnitude), out + sign);
    return sign + put_plain(shortest(magnitude), out + sign);
}

size_t tm_format_double(double value, char *out)
{
    return format_double(value, true, out);
}

size_t tm_format_double_plain(double value, char *out)
{
    return format_double(value, false, out);
}

static bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* The number in the first `count` of eight digits, which are a byte each with the first lowest. Neighbours are joined
 * into pairs, then fours, then all. */
static uint64_t join_digits(uint64_t digits, unsigned count)
{
    digits <<= 8 * (8 - count);
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    return (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF;
}

/* Appends to *digits, which wraps past MAX_U64_DIGITS. Returns the position after them. */
static inline size_t scan_digits(struct tm_slice text, size_t at, uint64_t *digits)
{
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t each_byte = 0x0101010101010101;
    for (uint64_t word; text.len - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.ptr + at, sizeof word);
        word = le64toh(word) ^ '0' * each_byte;
        uint64_t others = (word | (word + (0x80 - 10) * each_byte)) & 0x80 * each_byte;
        unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        if (count)
            *digits = *digits * tens[count] + join_digits(word, count);
        if (others)
            return at + count;
    }
    for (; at < text.len && is_digit(text.ptr[at]); at++)
        *digits = *digits * 10 + (uint64_t)(text.ptr[at] - '0');
    return at;
}

/* Adds a well-formed exponent, if one stands there, to *exponent. Returns the position after it. */
static size_t scan_exponent(struct tm_slice text, size_t at, int *exponent)
{
    if (at + 1 >= text.len || (text.ptr[at] | 0x20) != 'e')
        return at;
    bool negative = text.ptr[at + 1] == '-';
    size_t first = at + 1 + (negative || text.ptr[at + 1] == '+'), end = first;
    int value = 0;
    for (; end < text.len && is_digit(text.ptr[end]); end++)
        value = TM_MIN(value * 10 + (text.ptr[end] - '0'), 100000);
    *exponent += negative ? -value : value;
    return end > first ? end : at;
}

/* False where one rounding is not enough. */
static bool convert_exactly(struct decimal decimal, double *out)
{
    int places = abs(decimal.exponent);
    if (places == 0 || decimal.digits == 0) {
        *out = (double)decimal.digits;
    } else if (decimal.digits <= EXACT_INTEGERS && places <= MAX_EXACT_TEN) {
        double digits = (double)decimal.digits;
        *out = decimal.exponent < 0 ? digits / powers_of_ten[places] : digits * powers_of_ten[places];
    } else if (places > MAX_FIVE) {
        return false;
    } else if (decimal.exponent > 0) {
        *out = ldexp((double)((uint128)decimal.digits * power_of_five(places)), places);
    } else {
        /* The quotient has over 64 bits, so its last can stand for the remainder in the rounding. */
        int shift = 64 + __builtin_clzll(decimal.digits);
        uint64_t five = power_of_five(places);
        uint128 scaled = (uint128)decimal.digits << shift, quotient = scaled / five;
        *out = ldexp((double)(quotient | (quotient * five != scaled)), -shift - places);
    }
    return true;
}

static bool convert_by_library(const char *text, size_t length, double *out)
{
    char copy[MAX_LENGTH + 1];
    memcpy(copy, text, length);
    copy[length] = '\0';
    *out = strtod(copy, NULL);
    return isfinite(*out);
}

static bool take_special(struct tm_slice *rest, double *out)
{
    static const struct {
        const char *word;
        double value;
    } specials[] = {{"nan", NAN},      {"infinity", INFINITY}, {"+infinity", INFINITY}, {"-infinity", -INFINITY},
                    {"inf", INFINITY}, {"+inf", INFINITY},     {"-inf", -INFINITY}};

    for (size_t i = 0; i < TM_COUNT(specials); i++) {
        struct tm_slice after = *rest;
        if (tm_slice_is_ignoring_case(tm_slice_take(&after, strlen(specials[i].word)), specials[i].word)) {
            *rest = after;
            *out = specials[i].value;
            return true;
        }
    }
    return false;
}

/* Apart, so that a whole number needs no stack frame. */
static __attribute__((noinline)) bool take_any_double(struct tm_slice *rest, double *out)
{
    struct tm_slice text = *rest;
    if (text.len == 0)
        return false;

    struct decimal decimal = {0};
    bool negative = text.ptr[0] == '-';
    size_t start = negative || text.ptr[0] == '+';
    size_t end = scan_digits(text, start, &decimal.digits), count = end - start;
    if (end < text.len && text.ptr[end] == '.') {
        size_t point = end + 1;
        end = scan_digits(text, point, &decimal.digits);
        count += end - point;
        decimal.exponent = -(int)TM_MIN(end - point, (size_t)MAX_LENGTH);
    }
    if (count == 0)
        return take_special(rest, out);
    end = scan_exponent(text, end, &decimal.exponent);
    if (end > MAX_LENGTH)
        return false;

    double value;
    if (!(count <= MAX_U64_DIGITS && convert_exactly(decimal, &value)) &&
        !convert_by_library(text.ptr + start, end - start, &value))
        return false;
    *out = negative ? -value : value;
    tm_slice_take(rest, end);
    return true;
}

bool tm_slice_take_double(struct tm_slice *rest, double *out)
{
    uint64_t whole = 0;
    size_t end = scan_digits(*rest, 0, &whole);
    if (end == 0 || end >= MAX_U64_DIGITS || (end < rest->len && rest->ptr[end] != ' '))
        return take_any_double(rest, out);
    *out = (double)(int64_t)whole;
    *rest = (struct tm_slice){rest->ptr + end, rest->len - end};
    return true;
}

bool tm_parse_double(struct tm_slice text, double *out)
{
    return tm_slice_take_double(&text, out) && text.len == 0;
}
