/* log_clock.h: the time in a log, which holds from the line that states it until another does. */
#pragma once

#include "analysis/formats/moment.h"
#include "analysis/formats/recording.h"

struct log_clock {
    int64_t now_ms;
    enum recording_axis axis; /* AXIS_STEPS until a line states a time */
    enum date_order order;
    bool order_unknown;
    int64_t day_ms;   /* the midnight that a time of day counts from */
    int64_t years_ms; /* passed so far, for dates without a year */
};

/* Settles whether the text's dates begin with the day or the month. */
enum tm_status log_clock_start(struct tm_slice text, enum date_order order, struct log_clock *out,
                               struct tm_error *err);
void log_clock_set(struct log_clock *clock, struct moment moment);
/* From a count since the program began. True if it fell, so that this is another run. */
bool log_clock_set_uptime(struct log_clock *clock, double seconds);

/* Takes a time from the front of a line, with any brackets or rules around it: a time of day, with or without a date,
 * or Unix time. */
bool log_take_time(struct tm_slice *line, struct moment *out);
/* The first such time anywhere in a line. */
bool log_find_time(struct tm_slice line, struct moment *out);
/* Whether the text is that of a loop which prints `date` on a line of its own, and something else below it. */
bool log_is_dated(struct tm_slice text);
