/* The output of `top -b`, and of `ps` or `free` in a loop. The first two count KiB.
 *
 *     top - 06:00:00 up 3 days, ...                     Sun Mar  9 06:00:00 UTC 2025
 *       PID USER  PR  NI    VIRT    RES ... COMMAND       PID   RSS    VSZ COMMAND
 *      4120 svc   20   0 1480000 200000 ... ledgerd      4120 90000 800000 ledgerd
 *
 * People pipe them through grep, which drops the header. The default layouts are then known by their shape. */
#include "analysis/formats/log_reader.h"

#include "analysis/formats/column_name.h"

#include <ctype.h>

#define TOP_HEADER "PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ COMMAND"
#define PS_AUX_HEADER "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND"

/* `shape` has a letter for each word: n a count, f a fraction, t a time with a colon, s a state, * anything. */
static bool has_shape(struct tm_slice line, const char *shape)
{
    struct moment moment;
    struct amount amount;
    log_take_time(&line, &moment);
    for (; *shape; shape++) {
        struct tm_slice word = tm_slice_take_word(&line);
        if (word.len == 0 || (*shape == 'n' && !log_is_count(word)) ||
            (*shape == 'f' && !amount_parse(word, &amount)) || (*shape == 't' && !tm_slice_contains(word, ":")) ||
            (*shape == 's' && !isalpha((unsigned char)word.ptr[0])))
            return false;
    }
    return true;
}

static bool is_top_row(struct tm_slice line)
{
    return has_shape(line, "n**ffffsff**");
}

static bool is_top_header(struct tm_slice line)
{
    return log_has_word(line, "RES") && log_has_word(line, "PID") && log_has_word(line, "%CPU");
}

static bool is_ps_aux_row(struct tm_slice line)
{
    return has_shape(line, "*nffnn*s*t*");
}

/* All in capitals. A header that begins with a time is that of a table which someone made. */
static bool is_ps_header(struct tm_slice line)
{
    struct moment moment;
    if (!log_has_word(line, "RSS") && !log_has_word(line, "RSZ") && !log_has_word(line, "VSZ"))
        return false;
    log_take_time(&line, &moment);
    for (size_t i = 0; i < line.len; i++)
        if (islower((unsigned char)line.ptr[i]) || isdigit((unsigned char)line.ptr[i]))
            return false;
    return !column_name_has(tm_slice_take_word(&line), COLUMN_TIME_WORDS);
}

static bool is_ps_header_without_time(struct tm_slice line)
{
    if (!is_ps_header(line) || !log_has_word(line, "PID") || column_name_has(line, "elapsed date timestamp"))
        return false;
    return !log_has_word(line, "TIME") || column_name_has(line, "command cmd"); /* ps's TIME is that of the CPU */
}

static bool is_dated_ps_header(struct tm_slice line)
{
    return is_ps_header(line) || (log_has_word(line, "ELAPSED") && log_has_word(line, "RSS"));
}

static bool recognises_top(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_top_header) || log_has_line(head, is_top_row);
}

static enum tm_status read_top_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    log_pass_time(log, &line);
    if (tm_slice_take_prefix(&line, "top - ")) {
        struct tm_slice clock = tm_slice_take_word(&line);
        if (!log->is_dated)
            log_pass_time(log, &clock);
        return TM_OK;
    }
    if (is_top_header(line)) {
        log_set_header(log, line);
        return TM_OK;
    }
    if (log->row.count == 0 && is_top_row(line))
        log_set_header(log, TM_SLICE(TOP_HEADER));
    return log_add_cells(log, line, err);
}

const struct format top_format = {.name = "top",
                                  .recognises = recognises_top,
                                  .read_line = read_top_line,
                                  .column = "RES",
                                  .measure = "resident memory (RES)",
                                  .unit_bytes = 1024};

static bool recognises_ps(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_ps_header_without_time) || log_has_line(head, is_ps_aux_row) ||
           (log_has_line(head, is_dated_ps_header) && log_is_dated(head));
}

static enum tm_status read_ps_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    /* A row may begin with its ELAPSED, which is not the time. */
    struct tm_slice rest = line;
    struct moment moment;
    bool begins_with_time = log->row.count && column_name_has(log->row.names[0], "elapsed time started");
    if (log_take_time(&rest, &moment) && (rest.len == 0 || !begins_with_time))
        log_pass_time(log, &line);
    if (is_dated_ps_header(line)) {
        log_set_header(log, line);
        if (!log->options->value_column && log_has_word(line, "RSZ"))
            log->column = TM_SLICE("RSZ");
        return TM_OK;
    }
    if (log->row.count == 0 && is_ps_aux_row(line))
        log_set_header(log, TM_SLICE(PS_AUX_HEADER));
    return log_add_cells(log, line, err);
}

const struct format ps_format = {.name = "ps",
                                 .recognises = recognises_ps,
                                 .read_line = read_ps_line,
                                 .column = "RSS",
                                 .measure = "resident memory (RSS)",
                                 .unit_bytes = 1024};

static bool is_free_header(struct tm_slice line)
{
    return log_has_word(line, "total") && log_has_word(line, "used") && log_has_word(line, "free") &&
           log_has_word(line, "available");
}

static bool recognises_free(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_free_header);
}

/* Only `free -h` states its unit. */
static enum tm_status read_free_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    double bytes;
    log_pass_time(log, &line);
    if (is_free_header(line))
        log_set_header(log, line);
    if (!tm_slice_is(tm_slice_take_word(&line), "Mem:") || !log_split_cells(log, line))
        return TM_OK;
    if (log->options->value_column)
        return log_add_row(log, err);
    enum tm_status status = log_parse_size(log, TM_SLICE(""), log_row_cell(&log->row, "used"), &bytes, err);
    if (status != TM_OK)
        return status == TM_NOT_FOUND ? TM_OK : status;
    return log_add_size(log, TM_SLICE(""), TM_SLICE(""), bytes, err);
}

const struct format free_format = {.name = "free",
                                   .recognises = recognises_free,
                                   .read_line = read_free_line,
                                   .column = "used",
                                   .measure = "the host's used memory"};
