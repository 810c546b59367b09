/* The parts of an expression that hold no further expression: numbers, durations, times and lists of labels. */
#include <ctype.h>
#include <math.h>

#include "collector/promql/syntax.h"
#include "common/text/number.h"

enum { MAX_NUMBER_BYTES = 512, DEFAULT_SUBQUERY_STEP_MS = 60 * 1000 };

/* About 292 years, as in Prometheus. */
#define MAX_DURATION_MS ((double)INT64_MAX / 1e6)

bool at_number(struct scanner *scanner)
{
    char first = scanner_peek(scanner);
    struct scanner ahead = *scanner;
    return isdigit((unsigned char)first) ||
           (first == '.' && scanner->rest.len > 1 && isdigit((unsigned char)scanner->rest.ptr[1])) ||
           scanner_take_keyword(&ahead, "inf") || scanner_take_keyword(&ahead, "nan");
}

static bool is_hexadecimal(struct tm_slice word)
{
    return tm_slice_starts_with(word, "0x") || tm_slice_starts_with(word, "0X");
}

static struct tm_slice take_word(struct tm_slice *rest)
{
    size_t length = 1;
    for (; length < rest->len; length++) {
        char c = rest->ptr[length];
        bool signs_exponent =
            (c == '+' || c == '-') && tolower((unsigned char)rest->ptr[length - 1]) == 'e' && !is_hexadecimal(*rest);
        if (!isalnum((unsigned char)c) && c != '.' && c != '_' && !signs_exponent)
            break;
    }
    return tm_slice_take(rest, length);
}

static bool read_duration(struct tm_slice word, double *seconds)
{
    static const struct {
        const char *symbol;
        int64_t ms;
    } units[] = {{"y", TM_DAYS(365)},  {"w", TM_DAYS(7)},    {"d", TM_DAYS(1)}, {"h", TM_HOURS(1)},
                 {"m", TM_MINUTES(1)}, {"s", TM_SECONDS(1)}, {"ms", 1}};
    double total_ms = 0;
    for (size_t unit = 0; word.len; unit++) {
        uint64_t count = 0;
        if (!tm_slice_take_u64(&word, &count))
            return false;
        struct tm_slice symbol = tm_slice_take(&word, tm_slice_starts_with(word, "ms") ? 2 : 1);
        while (unit < TM_COUNT(units) && !tm_slice_is(symbol, units[unit].symbol))
            unit++;
        if (unit == TM_COUNT(units))
            return false;
        total_ms += (double)count * (double)units[unit].ms;
    }
    *seconds = total_ms / 1000;
    return total_ms <= MAX_DURATION_MS;
}

/* As in Go, a whole number that starts with 0 is octal. */
static bool read_octal(struct tm_slice word, double *out)
{
    *out = 0;
    for (size_t i = 0; i < word.len; i++) {
        if (word.ptr[0] != '0' || word.ptr[i] < '0' || word.ptr[i] > '7')
            return false;
        *out = *out * 8 + (word.ptr[i] - '0');
    }
    return true;
}

static bool read_number(struct tm_slice word, double *out)
{
    char digits[MAX_NUMBER_BYTES];
    struct tm_slice bare = {digits, 0};
    if (word.len > sizeof digits || tm_slice_contains(word, "__") || tm_slice_ends_with(word, "_"))
        return false;
    for (size_t i = 0; i < word.len; i++)
        if (word.ptr[i] != '_')
            digits[bare.len++] = word.ptr[i];
    if (!is_hexadecimal(bare))
        return read_octal(bare, out) || tm_parse_double(bare, out);

    uint64_t whole = 0;
    tm_slice_take(&bare, 2);
    bool valid = tm_slice_take_hex(&bare, &whole) && !bare.len;
    *out = (double)whole;
    return valid;
}

enum tm_status parse_number(struct scanner *scanner, double *out)
{
    if (!at_number(scanner))
        return scanner_unexpected(scanner, "a number or a duration");
    struct tm_slice word = take_word(&scanner->rest);
    if (read_number(word, out) || read_duration(word, out))
        return TM_OK;
    return scanner_fail(scanner, word.ptr, "bad number or duration \"%.*s\", expected one like 1.5, 90s or 1h30m",
                        (int)TM_MIN(word.len, 40), word.ptr);
}

static enum tm_status parse_signed_ms(struct scanner *scanner, double limit_ms, int64_t *out_ms)
{
    const char *position = scanner_position(scanner);
    bool negative = !scanner_take(scanner, "+") && scanner_take(scanner, "-");
    double seconds = 0;
    TM_TRY(parse_number(scanner, &seconds));
    if (!(seconds * 1000 <= limit_ms))
        return scanner_fail(scanner, position, "time or duration out of range");
    *out_ms = llround((negative ? -seconds : seconds) * 1000);
    return TM_OK;
}

static enum tm_status refuse_duration_expression(struct scanner *scanner)
{
    return scanner_fail(scanner, scanner_position(scanner),
                        "duration expressions are experimental and not supported, expected a plain duration");
}

enum tm_status parse_offset(struct scanner *scanner, int64_t *out_ms)
{
    struct scanner ahead = *scanner;
    scanner_take(&ahead, "-");
    scanner_take_name(&ahead, false);
    if (scanner_peek(&ahead) == '(')
        return refuse_duration_expression(scanner);
    return parse_signed_ms(scanner, MAX_DURATION_MS, out_ms);
}

static enum tm_status parse_span(struct scanner *scanner, int64_t *out_ms)
{
    const char *position = scanner_position(scanner);
    TM_TRY(parse_offset(scanner, out_ms));
    if (!scanner_at_end(scanner) && strchr("+-*/%^", scanner_peek(scanner)))
        return refuse_duration_expression(scanner);
    return *out_ms > 0 ? TM_OK : scanner_fail(scanner, position, "duration must be greater than 0");
}

enum tm_status parse_range(struct scanner *scanner, struct timing *timing)
{
    TM_TRY(parse_span(scanner, &timing->width_ms));
    if (scanner_take(scanner, ":")) {
        timing->step_ms = DEFAULT_SUBQUERY_STEP_MS;
        if (scanner_peek(scanner) != ']')
            TM_TRY(parse_span(scanner, &timing->step_ms));
    }
    return scanner_require(scanner, "]");
}

enum tm_status parse_pin(struct scanner *scanner, struct timing *timing)
{
    timing->pin = scanner_take_keyword(scanner, "start") ? PIN_START
                  : scanner_take_keyword(scanner, "end") ? PIN_END
                                                         : PIN_TIME;
    if (timing->pin == PIN_TIME)
        return parse_signed_ms(scanner, (double)PROMQL_MAX_TIME_MS, &timing->pin_ms);
    TM_TRY(scanner_require(scanner, "("));
    return scanner_require(scanner, ")");
}

enum tm_status parse_label_list(struct scanner *scanner, struct label_grouping *grouping)
{
    struct tm_slice names[MAX_LISTED_LABELS];
    size_t count = 0;
    TM_TRY(scanner_require(scanner, "("));
    while (!scanner_take(scanner, ")")) {
        if (count == MAX_LISTED_LABELS)
            return scanner_fail(scanner, scanner_position(scanner), "more than the limit of %d labels in a list",
                                MAX_LISTED_LABELS);
        TM_TRY(scanner_label_name(scanner, &names[count++]));
        if (!scanner_take(scanner, ",") && scanner_peek(scanner) != ')')
            return scanner_unexpected(scanner, "\",\" or \")\"");
    }
    struct tm_slice *kept = TM_NEW(scanner->arena, struct tm_slice, count);
    if (!kept)
        return tm_fail_memory(scanner->err);
    grouping->names = memcpy(kept, names, count * sizeof *kept);
    grouping->count = count;
    return TM_OK;
}
