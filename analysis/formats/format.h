/* format.h: a kind of file that holds memory over time. No I/O.
 * Whatever could be read in two ways is refused, with a message that names the flag which settles it. */
#pragma once

#include "analysis/formats/amount.h"
#include "analysis/formats/moment.h"
#include "analysis/formats/recording.h"

/* Zero leaves each to the file. */
struct format_options {
    const char *time_column, *value_column; /* a name, or a number from 1 */
    const char *where;                      /* COLUMN=TEXT: only those rows */
    const char *time_unit;                  /* as amount_time_unit() knows, or FORMAT_SERIAL_DATES */
    const char *unit;                       /* as amount_size_unit() knows */
    enum decimal_mark decimal;
    enum date_order date_order;
    int64_t step_ms; /* the samples have no times, and lie this far apart */
};

/* Days since 1899-12-30, as spreadsheets store a date. */
#define FORMAT_SERIAL_DATES "serial"

struct log_reader;
struct log_row;

/* A format has either `read`, or the members for a log that is read line by line: see log_reader.h. */
struct format {
    const char *name;
    /* Whether the start of a file bears this format's signature. */
    bool (*recognises)(struct tm_slice head, const struct format_options *options);
    enum tm_status (*read)(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                           struct tm_error *err);

    enum tm_status (*read_line)(struct log_reader *log, struct tm_slice line, struct tm_error *err);
    /* Optional: the cells of a line, where any of them might name a process. */
    void (*split_row)(struct tm_slice line, struct log_row *out);
    const char *column;  /* that holds the size, unless --value-column names another; NULL without columns */
    const char *measure; /* what that size is, in words */
    double unit_bytes;   /* of a size without a unit; 0 if only the file can tell */
};
