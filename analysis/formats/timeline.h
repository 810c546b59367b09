/* timeline.h: the moments of one file, a table or a log, as times on one axis.
 * A survey of its dates first settles their order. The timeline then follows them across midnight and New Year. */
#pragma once

#include "analysis/formats/moment.h"
#include "analysis/formats/recording.h"

/* Starts zeroed. */
struct date_survey {
    enum date_order order; /* as a day over 12 proves it */
    bool year_is_last;
    struct moment first, last; /* of the dates whose order is open */
    size_t other_day_line;     /* where a second day begins; else 0 */
};

void date_survey_add(struct date_survey *survey, struct moment moment, size_t line);
/* Whether further dates can add nothing. */
bool date_survey_is_settled(const struct date_survey *survey);

struct timeline {
    int64_t now_ms;
    enum recording_axis axis; /* AXIS_STEPS until there is a time */
    const char *date_doubt;   /* as in struct recording_source */

    enum date_order order;
    bool order_unknown;
    struct moment last;
    int64_t direction; /* steps forward less steps back; negative where the newest comes first */
    int64_t day_ms;    /* the midnight that a time of day counts from */
    int64_t year_ms;   /* the New Year that a date without a year counts from */
    bool has_leap_day;
};

/* `order` is the user's, if any. Fails if it is still open, and the times between the dates depend on it. */
enum tm_status timeline_start(const struct date_survey *survey, enum date_order order, struct timeline *out,
                              struct tm_error *err);
/* Sets now_ms. False if there is no such day. */
bool timeline_move(struct timeline *timeline, struct moment moment);
