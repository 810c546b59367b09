#include "analysis/formats/log_reader.h"

#include "analysis/formats/column_name.h"
#include "common/base/buffer.h"
#include "common/text/proc_names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PID_NAMES "PID TGID"
#define COMMAND_NAMES "COMMAND CMD"
#define PROGRAM_NAMES COMMAND_NAMES " container worker"

bool log_has_line(struct tm_slice text, bool (*is_signature)(struct tm_slice line))
{
    for (struct tm_slice line; tm_slice_take_line(&text, &line);)
        if (is_signature(tm_slice_trim(line)))
            return true;
    return false;
}

bool log_has_word(struct tm_slice line, const char *word)
{
    if (!tm_slice_contains(line, word))
        return false;
    for (struct tm_slice own; (own = tm_slice_take_word(&line)).len;)
        if (tm_slice_is(own, word))
            return true;
    return false;
}

bool log_is_count(struct tm_slice word)
{
    uint64_t count;
    return tm_slice_take_u64(&word, &count) && word.len == 0;
}

void log_set_time(struct log_reader *log, struct moment moment)
{
    timeline_move(&log->clock, moment);
    log->round += log->is_dated;
}

bool log_pass_time(struct log_reader *log, struct tm_slice *line)
{
    struct moment moment;
    if (!log_take_time(line, &moment))
        return false;
    log_set_time(log, moment);
    return true;
}

void log_row_add(struct log_row *row, struct tm_slice name, struct tm_slice cell)
{
    if (row->count < LOG_MAX_CELLS) {
        row->names[row->count] = name;
        row->cells[row->count++] = cell;
    }
}

/* row->count if there is none. */
static size_t find_column(const struct log_row *row, struct tm_slice wanted)
{
    size_t column = 0;
    while (column < row->count && !column_name_is(row->names[column], wanted))
        column++;
    return column;
}

static size_t find_any_column(const struct log_row *row, const char *names)
{
    size_t column = row->count;
    for (struct tm_slice rest = tm_slice_of(names); column == row->count && rest.len;)
        column = find_column(row, tm_slice_take_word(&rest));
    return column;
}

struct tm_slice log_row_cell(const struct log_row *row, const char *names)
{
    size_t column = find_any_column(row, names);
    return column < row->count ? row->cells[column] : TM_SLICE("");
}

void log_set_header(struct log_reader *log, struct tm_slice line)
{
    log->row.count = 0;
    for (struct tm_slice name; (name = tm_slice_take_word(&line)).len;)
        log_row_add(&log->row, name, TM_SLICE(""));
}

static size_t count_words(struct tm_slice line)
{
    size_t count = 0;
    while (tm_slice_take_word(&line).len)
        count++;
    return count;
}

/* Two cells may have blanks in them: ps's STARTED, and the command. Of a command, only its first word is kept. */
bool log_split_cells(struct log_reader *log, struct tm_slice line)
{
    struct log_row *row = &log->row;
    size_t words = count_words(line), command = find_any_column(row, COMMAND_NAMES);
    if (words < row->count)
        return false;
    size_t spare = words - row->count;
    for (size_t i = 0; i < row->count; i++) {
        struct tm_slice before = line;
        struct moment moment;
        row->cells[i] = tm_slice_take_word(&line);
        if (spare && tm_slice_is(row->names[i], "STARTED") && log_take_time(&before, &moment)) {
            spare -= TM_MIN(spare, count_words(line) - count_words(before));
            line = before;
        }
        for (; i == command && spare; spare--)
            tm_slice_take_word(&line);
    }
    return spare == 0;
}

static enum tm_status settle_mark(const struct log_reader *log, struct amount amount, double unit_bytes,
                                  enum decimal_mark *out, struct tm_error *err)
{
    *out = log->options->decimal;
    if (*out || amount.doubtful != ',')
        return TM_OK;
    if (log->format->unit_bytes) /* no tool parts thousands */
        *out = DECIMAL_COMMA;
    else if (unit_bytes > 1024)
        return tm_fail(err, TM_INVALID,
                       "\"%.*s\" may have a decimal mark or a thousands separator: give --decimal point or comma",
                       TM_SLICE_ARG(amount.number));
    return TM_OK;
}

static double unit_of(struct log_reader *log, struct tm_slice name, struct amount amount)
{
    if (amount.unit.len) /* Linux writes kB for KiB */
        return tm_slice_is(amount.unit, "kB") ? 1024 : amount_size_unit(amount.unit);
    if (log->options->unit)
        return amount_size_unit(tm_slice_of(log->options->unit));
    double unit = log->format->unit_bytes ? log->format->unit_bytes : column_name_unit(name, amount_size_unit);
    if (unit == 0)
        log->source.unit = name.len == 0 || column_name_has(name, COLUMN_KIBIBYTE_WORDS) ? UNIT_DOUBTFUL : UNIT_ASSUMED;
    return unit ? unit : 1;
}

enum tm_status log_parse_size(struct log_reader *log, struct tm_slice name, struct tm_slice text, double *bytes,
                              struct tm_error *err)
{
    struct amount amount;
    enum decimal_mark mark;
    if (!amount_parse(text, &amount))
        return TM_NOT_FOUND;
    double unit = unit_of(log, name, amount);
    TM_TRY(settle_mark(log, amount, unit, &mark, err));
    if (unit == 0 || !amount_value(amount, mark, bytes))
        return TM_NOT_FOUND;
    *bytes *= unit;
    return *bytes >= 0 && *bytes < RECORDING_MAX_BYTES ? TM_OK : TM_NOT_FOUND;
}

/* --where names a cell of the row, or else the process's pid or name. */
static bool is_wanted(const struct log_reader *log, struct tm_slice program, struct tm_slice pid)
{
    struct tm_slice text = tm_slice_of(log->options->where), name = tm_slice_take_until(&text, '=');
    if (!log->options->where)
        return true;
    size_t column = find_column(&log->row, name);
    if (column < log->row.count && tm_slice_equal(log->row.cells[column], text))
        return true;
    if (column_name_has(name, "pid"))
        return tm_slice_equal(pid.len ? pid : log_row_cell(&log->row, LOG_SYSLOG_PID), text);
    if (column_name_has(name, "host"))
        return tm_slice_equal(log_row_cell(&log->row, LOG_SYSLOG_HOST), text);
    return column_name_has(name, "name program " PROGRAM_NAMES) &&
           (tm_slice_equal(program, text) ||
            (text.len && tm_slice_equal(log_row_cell(&log->row, LOG_SYSLOG_TAG), text)));
}

static enum tm_status add_sample(struct log_reader *log, struct tm_slice program, struct tm_slice pid, double bytes,
                                 struct tm_error *err)
{
    struct recording *recording;
    TM_TRY(recording_set_get(log->out, program, pid, &recording, err));
    if (!TM_RESERVE(log->last_rounds, log->round_capacity, log->out->count))
        return tm_fail_memory(err);

    /* Under one date, rows without a pid are a program's several processes. Those of one pid are its threads. */
    size_t *last_round = &log->last_rounds[recording - log->out->items];
    bool again = log->round && recording->count && *last_round == log->round;
    *last_round = log->round;
    if (!again)
        return recording_add(recording, log->clock.now_ms, bytes, err);
    recording->bytes[recording->count - 1] += pid.len ? 0 : bytes;
    return TM_OK;
}

static struct tm_slice name_at(const void *context, size_t place, size_t column)
{
    const struct log_reader *log = context;
    struct tm_slice rest = log->text, line = {0};
    struct log_row row;
    tm_slice_take(&rest, place);
    tm_slice_take_line(&rest, &line);
    log->format->split_row(line, &row);
    size_t cell = find_column(&row, log->names->columns[column].name);
    return cell < row.count ? row.cells[cell] : TM_SLICE("");
}

static struct identity_rows rows_of(const struct log_reader *log)
{
    return (struct identity_rows){log->names->columns, log->names->width, name_at, log};
}

static enum tm_status gather_names(struct log_reader *log, size_t place, double bytes, struct tm_error *err)
{
    struct log_names *names = log->names;
    for (size_t cell = 0; cell < log->row.count && names->width < LOG_MAX_NAMES; cell++) {
        struct tm_slice name = log->row.names[cell];
        size_t known = 0;
        while (known < names->width && !column_name_is(names->columns[known].name, name))
            known++;
        if (known < names->width) {
            names->varies[known] |= !tm_slice_equal(log->row.cells[cell], names->first_values[known]);
            continue;
        }
        enum identity_role role = tm_slice_is(name, LOG_SYSLOG_TAG) ? ROLE_OTHER_TEXT : identity_role_of(name);
        struct tm_slice rest = name;
        bool is_certain =
            column_name_take_word(&rest).len == name.len && column_name_has(name, PID_NAMES " " PROGRAM_NAMES);
        names->first_values[names->width] = log->row.cells[cell];
        if (role != ROLE_NONE)
            names->columns[names->width++] = (struct identity_column){name, role, .is_certain = is_certain};
    }
    if (names->width == 0)
        return TM_OK;
    if (!TM_RESERVE(names->samples, names->capacity, names->count + 1))
        return tm_fail_memory(err);
    names->samples[names->count++] = (struct timed_size){log->clock.now_ms, bytes, place};
    return TM_OK;
}

enum tm_status log_add_size(struct log_reader *log, struct tm_slice program, struct tm_slice pid, double bytes,
                            struct tm_error *err)
{
    char run[32];
    if (log->restarts) {
        (void)snprintf(run, sizeof run, "run %u", log->restarts + 1);
        program = tm_slice_of(run);
    }
    size_t place = (size_t)(log->line.ptr - log->text.ptr);
    if (!is_wanted(log, program, pid))
        return TM_OK;
    if (log->names->are_chosen) {
        struct identity_rows rows = rows_of(log);
        struct tm_slice own_pid;
        TM_TRY(identity_name(&rows, place, &log->names->program, &own_pid, err));
        program = log->names->program.len ? tm_buffer_slice(&log->names->program) : program;
        pid = own_pid.len ? own_pid : pid;
    } else if (log->format->split_row) {
        TM_TRY(gather_names(log, place, bytes, err));
    }
    return add_sample(log, program, pid, bytes, err);
}

enum tm_status log_add_row(struct log_reader *log, struct tm_error *err)
{
    const struct log_row *row = &log->row;
    size_t column = find_column(row, log->column);
    if (column == row->count) {
        if (row->count > log->offered.count)
            log->offered = *row;
        return TM_OK;
    }
    struct tm_slice pid = log_row_cell(row, PID_NAMES), program = log_row_cell(row, PROGRAM_NAMES);
    if (pid.len && !log_is_count(pid))
        return TM_OK;
    double bytes;
    enum tm_status status = log_parse_size(log, row->names[column], row->cells[column], &bytes, err);
    if (status == TM_NOT_FOUND) {
        log->source.skipped_rows += pid.len > 0;
        return TM_OK;
    }
    TM_TRY(status);
    if (!tm_slice_starts_with(program, "[")) /* a kernel thread, such as [kworker/0:1] */
        program = proc_path_basename(program);
    return log_add_size(log, program.len ? program : log->program, pid.len ? pid : log->pid, bytes, err);
}

enum tm_status log_add_cells(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    return log_split_cells(log, line) ? log_add_row(log, err) : TM_OK;
}

static enum tm_status fail_empty(const struct log_reader *log, struct tm_error *err)
{
    if (log->options->where)
        return tm_fail(err, TM_INVALID, "no line with a size has %s", log->options->where);
    if (log->offered.count == 0)
        return tm_fail(err, TM_INVALID, "it looks like a log in the format \"%s\", but no line holds a size",
                       log->format->name);
    struct tm_buffer names = {0};
    for (size_t i = 0; i < log->offered.count; i++)
        tm_buffer_printf(&names, "%s%.*s", i ? ", " : "", TM_SLICE_ARG(log->offered.names[i]));
    tm_error_set(err, "there is no column \"%.*s\": choose one with --value-column; the columns are %s",
                 TM_SLICE_ARG(log->column), tm_buffer_text(&names));
    tm_buffer_free(&names);
    return TM_INVALID;
}

/* A lone date above all the samples is a title, and no clock. */
static bool clock_moved(const struct recording_set *set)
{
    bool repeated = false;
    for (const struct recording *recording = set->items; recording < set->items + set->count; recording++) {
        if (recording->times[0] != recording->times[recording->count - 1])
            return true;
        repeated |= recording->count > 1;
    }
    return !repeated;
}

static enum tm_status finish(struct log_reader *log, struct tm_error *err)
{
    struct recording_set *set = log->out;
    int64_t step_ms = log->options->step_ms;
    if (set->count == 0)
        return fail_empty(log, err);
    log->source.axis = log->clock.axis;
    log->source.date_doubt = log->clock.date_doubt;
    if (step_ms || !clock_moved(set)) {
        log->source.axis = step_ms ? AXIS_ELAPSED_MS : AXIS_STEPS;
        log->source.date_doubt = NULL;
        recording_set_space_evenly(set, TM_MAX(step_ms, 1));
    }
    bool usual =
        log->format->measure && tm_slice_is_ignoring_case(log->column, log->format->column ? log->format->column : "");
    (void)snprintf(log->source.measure, sizeof log->source.measure, "%.*s",
                   TM_SLICE_ARG(usual ? tm_slice_of(log->format->measure) : log->column));
    TM_TRY(recording_set_finish(set, &log->source, err));
    return log->source.is_one_run ? TM_OK : identity_check_apart(set, err);
}

static enum tm_status read_lines(struct log_reader *log, struct tm_error *err)
{
    struct tm_slice rest = log->text, line;
    for (size_t number = 1; tm_slice_take_line(&rest, &line); number++) {
        log->line = tm_slice_trim(line);
        enum tm_status status = log->line.len ? log->format->read_line(log, log->line, err) : TM_OK;
        if (status != TM_OK)
            return tm_wrap(err, status, "line %zu", number);
    }
    return TM_OK;
}

/* Sets are_chosen if the names tell more processes apart than the first reading did. */
static enum tm_status choose_names(struct log_reader *log, struct tm_error *err)
{
    struct log_names *names = log->names;
    struct identity_rows rows = rows_of(log);
    if (names->count == 0)
        return TM_OK;
    timed_sizes_sort(names->samples, names->count);
    if (names->samples[0].time == names->samples[names->count - 1].time) /* there is no clock, but an order */
        for (size_t i = 0; i < names->count; i++)
            names->samples[i].time = (int64_t)i;
    /* To try a label means to split every line again. */
    for (size_t i = 0; i < names->width; i++)
        if (!names->varies[i] && !names->columns[i].is_certain)
            names->columns[i].role = ROLE_NONE;
    TM_TRY(identity_choose(&rows, names->samples, names->count, err));
    for (size_t i = 0; i < names->width; i++)
        names->are_chosen |= names->columns[i].is_chosen && !names->columns[i].is_certain;
    return TM_OK;
}

static enum tm_status read_log(struct log_reader *log, struct tm_error *err)
{
    TM_TRY(log_clock_start(log->text, log->options->date_order, &log->clock, err));
    struct log_reader start = *log;
    TM_TRY(read_lines(log, err));
    TM_TRY(choose_names(log, err));
    if (log->names->are_chosen) {
        recording_set_free(log->out);
        start.last_rounds = log->last_rounds;
        start.round_capacity = log->round_capacity;
        start.column = log->column;
        *log = start;
        TM_TRY(read_lines(log, err));
    }
    return finish(log, err);
}

enum tm_status log_read(const struct format *format, struct tm_slice text, const struct format_options *options,
                        struct recording_set *out, struct tm_error *err)
{
    struct log_names names = {0};
    struct log_reader log = {.format = format,
                             .options = options,
                             .text = text,
                             .source = {.format = format->name},
                             .loop = date_loop_of(text),
                             .column = tm_slice_of(options->value_column ? options->value_column : format->column),
                             .out = out,
                             .names = &names,
                             .is_dated = log_is_dated(text)};
    enum tm_status status = read_log(&log, err);
    free(log.last_rounds);
    free(names.samples);
    tm_buffer_free(&names.program);
    return status;
}
