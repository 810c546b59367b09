/* log_clock.h: the time in a log, which holds from the line that states it until another does. */
#pragma once

#include "analysis/formats/timeline.h"

/* Settles the order of the text's dates. */
enum tm_status log_clock_start(struct tm_slice text, enum date_order order, struct timeline *out, struct tm_error *err);
/* From a count since the program began. True if it fell, so that this is another run. */
bool log_clock_set_uptime(struct timeline *clock, double seconds);

/* Takes a time from the front of a line, with any brackets or rules around it: a time of day, with or without a date,
 * or Unix time. */
bool log_take_time(struct tm_slice *line, struct moment *out);
/* The first such time anywhere in a line. */
bool log_find_time(struct tm_slice line, struct moment *out);

/* A loop which prints `date` on a line of its own, and something else below it. A size of 1.3 to 2.2 GB looks like Unix
 * time there, and only the lines around it tell which it is. */
struct date_loop {
    bool is_spelled; /* its dates are not Unix time */
    bool after_date;
    int64_t last_ms; /* the latest Unix time; else 0 */
};

struct date_loop date_loop_of(struct tm_slice text);
/* Like log_take_time(), for each line in turn. */
bool date_loop_take_time(struct date_loop *loop, struct tm_slice *line, struct moment *out);
/* Whether the text is that of such a loop. */
bool log_is_dated(struct tm_slice text);
