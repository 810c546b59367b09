/* log_reader.h: what the readers of line-by-line logs share.
 *
 * A format's read_line() is given each line. It moves the clock, and adds a size or a row of named cells:
 *
 *     Sun Mar  9 06:00:00 UTC 2025      log_pass_time()    sets the clock
 *       PID   RSS COMMAND               log_set_header()   names the cells of the rows below
 *      4120 90000 ledgerd               log_add_cells()    adds 90000 KiB to the recording of ledgerd, pid 4120
 *
 * Rows get --value-column, --where and --unit for free. Lines that a format does not know are other output, and are
 * passed over. A log without times is counted in steps. */
#pragma once

#include "analysis/formats/format.h"
#include "analysis/formats/identity.h"
#include "analysis/formats/log_clock.h"

enum { LOG_MAX_CELLS = 64, LOG_MAX_NAMES = 8 };

/* The cells for what syslog writes before a message: "HOST TAG[PID]:". */
#define LOG_SYSLOG_HOST "syslog_host"
#define LOG_SYSLOG_TAG "syslog_tag"
#define LOG_SYSLOG_PID "syslog_pid"

struct log_row {
    size_t count;
    struct tm_slice names[LOG_MAX_CELLS], cells[LOG_MAX_CELLS];
};

/* For a format with split_row(). A first reading gathers the rows that may name a process. If they turn out to be of
 * several, the log is read again. */
struct log_names {
    struct identity_column columns[LOG_MAX_NAMES];
    struct tm_slice first_values[LOG_MAX_NAMES];
    bool varies[LOG_MAX_NAMES];
    size_t width;
    bool are_chosen;
    struct timed_size *samples; /* a place is where the line begins in the text */
    size_t count, capacity;
    struct tm_buffer program;
};

struct log_reader {
    const struct format *format;
    const struct format_options *options;
    struct tm_slice text; /* all of it */
    struct recording_source source;
    struct tm_slice line; /* that is being read */
    struct timeline clock;
    struct date_loop loop;
    struct log_row row;
    struct tm_slice column;       /* that holds the size */
    struct tm_slice program, pid; /* for sizes whose own line does not say */
    unsigned restarts;            /* each starts another recording */

    struct recording_set *out;
    struct log_names *names;
    struct log_row offered; /* the widest row without the column, for the message */
    bool is_dated;
    size_t round;        /* how many lines of `date` have passed */
    size_t *last_rounds; /* in which each recording was last added to */
    size_t round_capacity;
};

extern const struct format mprof_format, psrecord_format, pidstat_format, sar_format, top_format, ps_format,
    free_format, docker_stats_format, jvm_gc_format, go_gc_format, labelled_format, dated_format;

enum tm_status log_read(const struct format *format, struct tm_slice text, const struct format_options *options,
                        struct recording_set *out, struct tm_error *err);

/* For signatures. */
bool log_has_line(struct tm_slice text, bool (*is_signature)(struct tm_slice line));
bool log_has_word(struct tm_slice line, const char *word);
bool log_is_count(struct tm_slice word);

void log_set_time(struct log_reader *log, struct moment moment);
/* Takes a time from the front of the line, and sets the clock by it. */
bool log_pass_time(struct log_reader *log, struct tm_slice *line);

/* Appends a cell, unless the row is full. */
void log_row_add(struct log_row *row, struct tm_slice name, struct tm_slice cell);
/* The cell of the first of these space-separated names that the row has, in any letter case; else empty. */
struct tm_slice log_row_cell(const struct log_row *row, const char *names);
void log_set_header(struct log_reader *log, struct tm_slice line);
/* Cuts a line at blanks into the header's cells. False if it has too few. */
bool log_split_cells(struct log_reader *log, struct tm_slice line);

/* `name` may state the unit. TM_NOT_FOUND if the text is no size. */
enum tm_status log_parse_size(struct log_reader *log, struct tm_slice name, struct tm_slice text, double *bytes,
                              struct tm_error *err);
enum tm_status log_add_size(struct log_reader *log, struct tm_slice program, struct tm_slice pid, double bytes,
                            struct tm_error *err);
/* Adds the size in log->row, if it has one. */
enum tm_status log_add_row(struct log_reader *log, struct tm_error *err);
/* log_split_cells(), then log_add_row(). */
enum tm_status log_add_cells(struct log_reader *log, struct tm_slice line, struct tm_error *err);
