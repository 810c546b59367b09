/* The file of `mprof run`, from Python's memory_profiler. The size comes first, in MiB, and then Unix time.
 *
 *     CMDLINE /usr/bin/python3 ingest.py
 *     MEM 39.947210 1741500000.0123
 *     CHLD 0 12.500000 1741500000.0150      with --multiprocess */
#include "analysis/formats/log_reader.h"

#include "common/text/proc_names.h"

static bool is_sample(struct tm_slice line)
{
    struct amount size;
    struct moment time;
    return tm_slice_is(tm_slice_take_word(&line), "MEM") && amount_parse(tm_slice_take_word(&line), &size) &&
           log_take_time(&line, &time) && line.len == 0;
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_sample);
}

/* The script, if one follows the interpreter. */
static struct tm_slice program_of(struct tm_slice command)
{
    struct tm_slice first = tm_slice_take_word(&command), second = tm_slice_take_word(&command);
    return proc_path_basename(tm_slice_ends_with(second, ".py") ? second : first);
}

static enum tm_status read_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice kind = tm_slice_take_word(&line);
    bool is_child = tm_slice_is(kind, "CHLD");
    if (tm_slice_is(kind, "CMDLINE"))
        log->program = program_of(line);
    if (!is_child && !tm_slice_is(kind, "MEM"))
        return TM_OK;

    struct tm_slice child = is_child ? tm_slice_take_word(&line) : TM_SLICE("");
    double bytes;
    log->source.ran_to_exit = true;
    if (log_parse_size(log, kind, tm_slice_take_word(&line), &bytes, NULL) != TM_OK || !log_pass_time(log, &line)) {
        log->source.skipped_rows++;
        return TM_OK;
    }
    return log_add_size(log, is_child ? TM_SLICE("child") : log->program, child, bytes, err);
}

const struct format mprof_format = {.name = "mprof",
                                    .recognises = recognises,
                                    .read_line = read_line,
                                    .measure = "resident memory",
                                    .unit_bytes = 0x1p20};
