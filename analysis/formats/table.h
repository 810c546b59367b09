/* table.h: memory over time from a table, as people and spreadsheets save one. No I/O.
 * Whatever could be read in two ways is refused, with a message that names the flag which settles it. */
#pragma once

#include "analysis/formats/amount.h"
#include "analysis/formats/moment.h"
#include "analysis/formats/recording.h"

/* Zero leaves each to the table. */
struct table_options {
    const char *time_column, *value_column; /* a name, or a number from 1 */
    const char *where;                      /* COLUMN=TEXT: only those rows */
    const char *time_unit;                  /* as amount_time_unit() knows, or TABLE_SERIAL_DATES */
    const char *unit;                       /* as amount_size_unit() knows */
    enum decimal_mark decimal;
    enum date_order date_order;
    int64_t step_ms; /* the rows have no times, and lie this far apart */
};

/* Days since 1899-12-30, as spreadsheets store a date. */
#define TABLE_SERIAL_DATES "serial"

/* Fills an empty recording, in order of time. The caller frees it either way. */
enum tm_status table_read(struct tm_slice text, const struct table_options *options, struct recording *out,
                          struct tm_error *err);
