#include "analysis/formats/log_clock.h"

#include "analysis/formats/characters.h"
#include "analysis/formats/column_name.h"
#include "common/text/number.h"
#include "common/text/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_TIME_WORDS = 7, MAX_WORD_BYTES = 48, UNDATED_LINES = 200 };

#define LONGEST_ROUND_MS TM_DAYS(7)
#define DECORATION " \t[](){}<>=#*-_|\"',;:"
#define WORD_ENDS " \t])}>|\"';"

static void skip_any(struct tm_slice *rest, const char *set)
{
    while (rest->len && is_one_of(rest->ptr[0], set))
        tm_slice_take(rest, 1);
}

/* From 2011 to 2039, in seconds, ms, us or ns. The range is narrow, since a size may be as large. */
static bool parse_unix_time(struct tm_slice word, struct moment *out)
{
    double count;
    if (word.len < 10 || !tm_parse_double(word, &count))
        return false;
    for (int unit = 0; unit < 3 && count >= 1e12; unit++)
        count /= 1000;
    if (!(count >= 1.3e9 && count < 2.2e9))
        return false;
    *out = (struct moment){
        .has_date = true, .has_clock = true, .year = 1970, .month = 1, .day = 1, .clock_ms = llround(count * 1000)};
    return true;
}

static bool is_unix_time(struct moment moment)
{
    return moment.year == 1970;
}

/* Where the word at `from` ends. A comma ends it too, unless it begins a fraction of a second. */
static size_t word_end(struct tm_slice text, size_t from)
{
    size_t end = from;
    for (; end < text.len && end - from < MAX_WORD_BYTES && !is_one_of(text.ptr[end], WORD_ENDS); end++)
        if (text.ptr[end] == ',' &&
            !(end >= 6 && text.ptr[end - 3] == ':' && end + 1 < text.len && isdigit((unsigned char)text.ptr[end + 1])))
            break;
    return end;
}

/* The longest run of words at the very front that is a date or a time. */
static bool take_moment(struct tm_slice *rest, struct moment *out)
{
    size_t taken = 0, end = 0;
    for (int words = 0; words < MAX_TIME_WORDS && end < rest->len; words++) {
        end = word_end(*rest, end);
        struct tm_slice text = {rest->ptr, end && rest->ptr[end - 1] == ':' ? end - 1 : end};
        struct moment moment;
        if ((words == 0 && parse_unix_time(text, &moment)) || moment_parse(text, &moment)) {
            *out = moment;
            taken = end;
        }
        size_t gap = end;
        while (end < rest->len && is_one_of(rest->ptr[end], " ,"))
            end++;
        if (end == gap)
            break;
    }
    return tm_slice_take(rest, taken).len > 0;
}

/* A whole line of `date` in another language, such as "Mo 21. Sep 14:13:20 CEST 2026": a day, a year, and a time with
 * its zone behind it. The month's name is unknown, so only the time of day is taken. */
static bool is_foreign_date(struct tm_slice line, struct moment *out)
{
    int words = 0, days = 0, years = 0, clocks = 0;
    for (struct tm_slice word; (word = tm_slice_take_word(&line)).len;) {
        uint64_t number;
        if (++words > MAX_TIME_WORDS)
            return false;
        if (word.len == sizeof "00:00:00" - 1 && word.ptr[2] == ':' && word.ptr[5] == ':') {
            if (!moment_parse(word, out) || !moment_may_be_zone(tm_slice_take_word(&line)))
                return false;
            clocks++;
        } else if (tm_slice_take_u64(&word, &number)) {
            if (number > 31 && (number < 2000 || number > 2099))
                return false;
            *(number > 31 ? &years : &days) += 1;
        }
    }
    return clocks == 1 && years == 1 && days >= 1;
}

bool log_take_time(struct tm_slice *line, struct moment *out)
{
    struct tm_slice rest = *line;
    skip_any(&rest, DECORATION);
    struct tm_slice whole = rest;
    if (!take_moment(&rest, out) || !out->has_clock) {
        if (!is_foreign_date(whole, out))
            return false;
        out->foreign_date = true;
        tm_slice_take(&rest, rest.len);
    }
    skip_any(&rest, DECORATION);
    *line = rest;
    return true;
}

static bool is_stamp(struct moment moment)
{
    return moment.has_clock && !moment.short_clock && (moment.has_date || moment.clock_ms < TM_DAYS(1));
}

/* Past a line's first word, a number of the size of Unix time is one only after a name such as "ts". */
static bool may_be_time(struct moment moment, struct tm_slice word_before)
{
    return !is_unix_time(moment) || word_before.len == 0 || column_name_has(word_before, COLUMN_TIME_WORDS);
}

static bool find_moment(struct tm_slice line, bool (*is_wanted)(struct moment moment), struct moment *out)
{
    struct tm_slice word = TM_SLICE("");
    for (skip_any(&line, DECORATION); line.len; skip_any(&line, DECORATION)) {
        struct tm_slice rest = line;
        if (take_moment(&rest, out) && is_wanted(*out) && may_be_time(*out, word))
            return true;
        size_t length = 1;
        while (length < line.len && !is_one_of(line.ptr[length], WORD_ENDS "[(=,"))
            length++;
        word = tm_slice_take(&line, length);
    }
    return false;
}

bool log_find_time(struct tm_slice line, struct moment *out)
{
    return find_moment(line, is_stamp, out);
}

struct date_loop date_loop_of(struct tm_slice text)
{
    size_t spelled = 0, lines = 0; /* one may be a title */
    struct moment moment;
    for (struct tm_slice line; spelled < 2 && lines++ < UNDATED_LINES && tm_slice_take_line(&text, &line);)
        spelled += log_take_time(&line, &moment) && line.len == 0 && !is_unix_time(moment);
    return (struct date_loop){.is_spelled = spelled == 2};
}

bool date_loop_take_time(struct date_loop *loop, struct tm_slice *line, struct moment *out)
{
    struct tm_slice rest = *line, words = *line;
    bool timed = log_take_time(&rest, out);
    if (timed && parse_unix_time(tm_slice_take_word(&words), out)) {
        bool is_far = loop->last_ms && llabs(out->clock_ms - loop->last_ms) > LONGEST_ROUND_MS;
        timed = !loop->is_spelled && !(loop->after_date && is_far);
        loop->last_ms = timed ? out->clock_ms : loop->last_ms;
    }
    loop->after_date = timed && rest.len == 0;
    *line = timed ? rest : *line;
    return timed;
}

bool log_is_dated(struct tm_slice text)
{
    size_t dates = 0, followed = 0, leaps = 0;
    struct date_loop loop = date_loop_of(text);
    struct moment moment;
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        if (tm_slice_trim(line).len == 0)
            continue;
        struct date_loop before = loop;
        bool timed = date_loop_take_time(&loop, &line, &moment);
        followed += before.after_date && !timed;
        dates += loop.after_date;
        leaps += before.last_ms && (loop.last_ms < before.last_ms || loop.last_ms > before.last_ms + LONGEST_ROUND_MS);
    }
    return followed >= 2 && followed > dates / 4 && leaps <= dates / 4; /* a column of sizes leaps, and no clock */
}

static bool has_open_order(struct moment moment)
{
    return moment.order_open;
}

enum tm_status log_clock_start(struct tm_slice text, enum date_order order, struct timeline *out, struct tm_error *err)
{
    struct date_survey survey = {0};
    struct moment moment;
    struct tm_slice line;
    for (size_t number = 1; !order && tm_slice_take_line(&text, &line); number++) {
        if (date_survey_is_settled(&survey) || (!survey.first.has_date && number > UNDATED_LINES))
            break;
        if (find_moment(line, has_open_order, &moment))
            date_survey_add(&survey, moment, number);
    }
    return timeline_start(&survey, order, out, err);
}

bool log_clock_set_uptime(struct timeline *clock, double seconds)
{
    int64_t before_ms = clock->now_ms;
    clock->now_ms = llround(fmin(fmax(seconds, 0), 1e12) * 1000);
    clock->axis = AXIS_ELAPSED_MS;
    return clock->now_ms < before_ms / 2;
}
