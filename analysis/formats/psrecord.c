/* The log of `psrecord`, plain or as CSV. Its MB are MiB.
 *
 *     # Elapsed time   CPU (%)     Real (MB)   Virtual (MB)        elapsed_time,nproc,cpu,mem_real,mem_virtual
 *            0.000       33.498      119.918     2400.000          0.0,1,33.498,119.918,2400.0 */
#include "analysis/formats/log_reader.h"

#include "common/text/number.h"

static bool is_plain_header(struct tm_slice line)
{
    return tm_slice_starts_with(line, "#") && tm_slice_contains(line, "Elapsed time") &&
           tm_slice_contains(line, "Real (MB)");
}

static bool is_csv_header(struct tm_slice line)
{
    return tm_slice_starts_with(line, "elapsed_time,nproc,cpu,mem_real,mem_virtual");
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_plain_header) || log_has_line(head, is_csv_header);
}

static enum tm_status read_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    if (is_plain_header(line) || is_csv_header(line)) {
        log_set_header(
            log, tm_slice_of(is_csv_header(line) ? "Elapsed nproc CPU Real Virtual" : "Elapsed CPU Real Virtual"));
        log->source.ran_to_exit = true;
        return TM_OK;
    }
    bool is_csv = log->row.count == 5;
    for (size_t i = 0; i < log->row.count; i++)
        log->row.cells[i] = is_csv ? tm_slice_take_until(&line, ',') : tm_slice_take_word(&line);
    double seconds;
    if (!log_row_cell(&log->row, "Virtual").len || !tm_parse_double(log->row.cells[0], &seconds))
        return TM_OK;
    log->restarts += log_clock_set_uptime(&log->clock, seconds);
    return log_add_row(log, err);
}

const struct format psrecord_format = {.name = "psrecord",
                                       .recognises = recognises,
                                       .read_line = read_line,
                                       .column = "Real",
                                       .measure = "resident memory",
                                       .unit_bytes = 0x1p20};
