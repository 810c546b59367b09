/* A loop that prints `date`, and then a line with a size and no name for it, as `ps -o rss=` gives.
 *
 *     Sun Mar  9 06:00:00 UTC 2025
 *      90000
 *
 * Of several figures in a line, --value-column chooses one by its place. */
#include "analysis/formats/log_reader.h"

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_is_dated(head);
}

/* The next number, with the unit after it if there is one. Empty when none is left. */
static struct tm_slice take_figure(struct tm_slice *rest)
{
    struct amount amount;
    struct tm_slice figure;
    do
        figure = tm_slice_take_word(rest);
    while (figure.len && !amount_parse(figure, &amount));
    struct tm_slice after = *rest, unit = tm_slice_take_word(&after);
    if (figure.len && amount_size_unit(unit) > 0) {
        figure.len = (size_t)(after.ptr - figure.ptr);
        *rest = after;
    }
    return figure;
}

static enum tm_status read_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    struct moment moment;
    if (date_loop_take_time(&log->loop, &line, &moment)) {
        log_set_time(log, moment);
        return TM_OK;
    }
    if (log->round == 0)
        return TM_OK;
    struct tm_slice wanted = log->column;
    uint64_t place = 1;
    if (wanted.len && !tm_slice_take_u64(&wanted, &place))
        return tm_fail(err, TM_INVALID, "the figures have no names: give --value-column a number");

    struct tm_slice figure = take_figure(&line);
    for (; place > 1 && figure.len; place--)
        figure = take_figure(&line);
    if (!log->column.len && take_figure(&line).len)
        return tm_fail(err, TM_INVALID, "there are several figures: choose the size with --value-column, from 1");
    double bytes;
    enum tm_status status = log_parse_size(log, TM_SLICE(""), figure, &bytes, err);
    if (status != TM_OK)
        return status == TM_NOT_FOUND ? TM_OK : status;
    return log_add_size(log, TM_SLICE(""), TM_SLICE(""), bytes, err);
}

const struct format dated_format = {
    .name = "dated", .recognises = recognises, .read_line = read_line, .measure = "the figure below each date"};
