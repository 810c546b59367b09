/* moment.h: dates and times of day as they stand in tables: "2024-03-01T00:30:00+01:00", "1/3/24 12:30 AM",
 * "01.03.2024", "Fri Mar  1 00:30:00 UTC 2024", "26:03:10.5". */
#pragma once

#include "common/base/slice.h"

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

struct moment {
    bool has_date, has_clock;
    int year, month, day;
    bool order_open;  /* as in 03/04/2024, which is held here as if the day came first */
    bool short_clock; /* a bare 12:30, which may be minutes and seconds; held as hours and minutes */
    bool floating;    /* no year, or a zone by a name that may mean several: good for differences only */
    int64_t clock_ms; /* since midnight, less the zone's offset */
};

/* False unless the whole text is a date, a time of day or both. */
bool moment_parse(struct tm_slice text, struct moment *out);
/* Unix time; without a zone, the moment is in UTC. False if there is no such day. */
bool moment_to_ms(struct moment moment, enum date_order order, int64_t *out_ms);
