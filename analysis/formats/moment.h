/* moment.h: dates and times of day as they stand in tables: "2024-03-01T00:30:00+01:00", "1/3/24 12:30 AM",
 * "01.03.2024", "Fri Mar  1 00:30:00 UTC 2024", "26:03:10.5". */
#pragma once

#include "common/base/slice.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST, DATE_YEAR_FIRST };

struct moment {
    bool has_date, has_clock;
    int year, month, day;
    bool order_open;   /* as in 03/04/2024, which is held here as if the day came first */
    bool year_open;    /* as in 24-03-04, where the year may come first too */
    bool short_clock;  /* a bare 12:30, which may be minutes and seconds; held as hours and minutes */
    bool lacks_year;   /* as in syslog */
    bool named_zone;   /* such as CST, which may mean several offsets; held as UTC */
    bool foreign_date; /* there was a date, but only its time of day could be read */
    int64_t clock_ms;  /* since midnight, less the zone's offset */
};

/* False unless the whole text is a date, a time of day or both. */
bool moment_parse(struct tm_slice text, struct moment *out);
/* A date in digits alone, as from `date +%Y%m%d%H%M%S`. One of them could as well be a number. */
bool moment_parse_digits(struct tm_slice text, struct moment *out);
/* Whether a word has the shape of what `date` prints for a zone: "MSK", "ChST", "+03". */
bool moment_may_be_zone(struct tm_slice word);
/* Unix time; without a zone, the moment is in UTC. False if there is no such day. */
bool moment_to_ms(struct moment moment, enum date_order order, int64_t *out_ms);
