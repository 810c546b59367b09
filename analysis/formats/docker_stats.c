/* The output of `docker stats`: its table, a --format with {{.MemUsage}}, or JSON. It states no times, but a loop may
 * put `date` above or before the rows.
 *
 *     CONTAINER ID   NAME     CPU %   MEM USAGE / LIMIT   MEM %   NET I/O         BLOCK I/O   PIDS
 *     4f4f4f4f4f4f   ledger   0.00%   51.41MiB / 2GiB     2.51%   1.2kB / 648B    0B / 0B     3 */
#include "analysis/formats/log_reader.h"

#include "analysis/formats/characters.h"

#include <jansson.h>

static struct tm_slice take_field(struct tm_slice *rest)
{
    static const char separators[] = " \t,;|\"";
    while (rest->len && is_one_of(rest->ptr[0], separators))
        tm_slice_take(rest, 1);
    size_t length = 0;
    while (length < rest->len && !is_one_of(rest->ptr[length], separators))
        length++;
    return tm_slice_take(rest, length);
}

static bool is_size(struct tm_slice field)
{
    struct amount amount;
    return amount_parse(field, &amount) && amount_size_unit(amount.unit) > 0;
}

/* The usage is the first "A / B". The name is the last word before the figures. */
static bool parse_row(struct tm_slice line, struct tm_slice *name, struct tm_slice *usage, struct tm_slice *limit)
{
    *name = *usage = TM_SLICE("");
    for (struct tm_slice field; (field = take_field(&line)).len; *usage = field) {
        if (tm_slice_is(field, "/")) {
            *limit = take_field(&line);
            return is_size(*usage) && is_size(*limit);
        }
        if (!tm_slice_ends_with(field, "%") && !is_size(field))
            *name = field;
    }
    return false;
}

static bool is_signature(struct tm_slice line)
{
    struct tm_slice name, usage, limit;
    if (!tm_slice_contains(line, " / "))
        return false;
    if (tm_slice_contains(line, "MEM USAGE / LIMIT") || tm_slice_contains(line, "\"MemUsage\":"))
        return true;
    return parse_row(line, &name, &usage, &limit) && tm_slice_ends_with(limit, "iB") && !tm_slice_contains(line, "=") &&
           !tm_slice_ends_with(name, ":");
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_signature);
}

static enum tm_status add_usage(struct log_reader *log, struct tm_slice name, struct tm_slice usage,
                                struct tm_error *err)
{
    double bytes;
    if (log_parse_size(log, TM_SLICE(""), usage, &bytes, NULL) != TM_OK)
        return TM_OK;
    log->round += log->is_dated; /* a container has one row, so no two are summed */
    return log_add_size(log, name, TM_SLICE(""), bytes, err);
}

static enum tm_status read_json(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    const char *start = memchr(line.ptr, '{', line.len), *name = "", *usage_text = "";
    json_t *row = start ? json_loadb(start, (size_t)(line.ptr + line.len - start), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    (void)json_unpack(row, "{s?s, s?s}", "Name", &name, "MemUsage", &usage_text);
    struct tm_slice usage = tm_slice_of(usage_text);
    enum tm_status status = add_usage(log, tm_slice_of(name), tm_slice_take_word(&usage), err);
    json_decref(row);
    return status;
}

static enum tm_status read_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice whole = line, name, usage, limit;
    log_pass_time(log, &line);
    if (tm_slice_contains(line, "\"MemUsage\":"))
        return read_json(log, whole, err);
    return parse_row(line, &name, &usage, &limit) ? add_usage(log, name, usage, err) : TM_OK;
}

const struct format docker_stats_format = {.name = "docker_stats",
                                           .recognises = recognises,
                                           .read_line = read_line,
                                           .measure = "the container's memory usage",
                                           .unit_bytes = 1};
