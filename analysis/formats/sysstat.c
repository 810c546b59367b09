/* The output of `pidstat -r` and `sar -r`. A banner has the date, and every other line begins with the time of day.
 *
 *     Linux 6.1.0 (box)   03/09/2025   _x86_64_   (4 CPU)
 *     06:00:00 AM   UID    PID  minflt/s  majflt/s      VSZ     RSS  %MEM  Command
 *     06:01:00 AM  1000   4120     25.00      0.00  1480000  200000  1.20  ledgerd */
#include "analysis/formats/log_reader.h"

#include <math.h>

/* Leaves what follows the time. False for the banner, for averages and for other output. */
static bool pass_prefix(struct log_reader *log, struct tm_slice *line)
{
    struct moment date;
    if (tm_slice_take_prefix(line, "Linux ")) {
        tm_slice_take_until(line, ')');
        if (moment_parse(tm_slice_take_word(line), &date))
            timeline_move(&log->clock, date);
        return false;
    }
    if (!tm_slice_take_prefix(line, "#"))
        return log_pass_time(log, line);
    return tm_slice_is(tm_slice_take_word(line), "Time"); /* the header of pidstat -h */
}

static bool is_pidstat_header(struct tm_slice line)
{
    return log_has_word(line, "minflt/s") && log_has_word(line, "RSS");
}

static bool recognises_pidstat(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_pidstat_header);
}

static enum tm_status read_pidstat_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    if (!pass_prefix(log, &line))
        return TM_OK;
    if (!tm_slice_ends_with(line, "Command") || !(log_has_word(line, "PID") || log_has_word(line, "TGID")))
        return log_add_cells(log, line, err);
    log_set_header(log, line);
    return TM_OK;
}

const struct format pidstat_format = {.name = "pidstat",
                                      .recognises = recognises_pidstat,
                                      .read_line = read_pidstat_line,
                                      .column = "RSS",
                                      .measure = "resident memory (RSS)",
                                      .unit_bytes = 1024};

static bool is_sar_header(struct tm_slice line)
{
    return log_has_word(line, "kbmemused");
}

static bool recognises_sar(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_sar_header);
}

/* NaN if the row has no such size. */
static double sar_bytes(struct log_reader *log, const char *name)
{
    double bytes;
    return log_parse_size(log, TM_SLICE(""), log_row_cell(&log->row, name), &bytes, NULL) == TM_OK ? bytes : NAN;
}

/* Older versions count the page cache as used, which shows in that used and free then make up the whole. */
static enum tm_status add_used_memory(struct log_reader *log, struct tm_error *err)
{
    struct tm_slice share_text = log_row_cell(&log->row, "%memused");
    struct amount share;
    double percent, used = sar_bytes(log, "kbmemused");
    double cache = sar_bytes(log, "kbbuffers") + sar_bytes(log, "kbcached");
    if (amount_parse(tm_slice_take_until(&share_text, '%'), &share) && amount_value(share, DECIMAL_POINT, &percent)) {
        double without_cache = 100 * used / (used + sar_bytes(log, "kbmemfree"));
        double with_cache = 100 * used / (used + sar_bytes(log, "kbmemfree") + cache);
        if (fabs(without_cache - percent) < fabs(with_cache - percent) && cache < used)
            used -= cache;
    }
    return isnan(used) ? TM_OK : log_add_size(log, TM_SLICE(""), TM_SLICE(""), used, err);
}

static enum tm_status read_sar_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    struct amount amount;
    if (!pass_prefix(log, &line) || log_has_word(line, "RESTART"))
        return TM_OK;
    struct tm_slice rest = line;
    if (!amount_parse(tm_slice_take_word(&rest), &amount)) {
        log_set_header(log, line);
        return TM_OK;
    }
    if (!log_split_cells(log, line))
        return TM_OK;
    return log->options->value_column ? log_add_row(log, err) : add_used_memory(log, err);
}

const struct format sar_format = {.name = "sar",
                                  .recognises = recognises_sar,
                                  .read_line = read_sar_line,
                                  .column = "kbmemused",
                                  .measure = "the host's used memory, without its page cache",
                                  .unit_bytes = 1024};
