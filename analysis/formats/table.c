/* text -> grid (rows and cells) -> layout (header and columns) -> spelling (marks, units, date order) -> samples */
#include "analysis/formats/table.h"

#include "analysis/formats/column_name.h"
#include "analysis/formats/table_spelling.h"
#include "common/text/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct table_sample {
    int64_t time;
    double bytes;
    size_t row;
};

struct table_reader {
    const struct format_options *options;
    struct grid grid;
    struct layout layout;
    struct table_spelling spelling;
    size_t where_column; /* LAYOUT_NONE takes every row */
    struct tm_slice where_text;

    struct table_sample *samples;
    size_t count, skipped;
    int64_t days_ms; /* passed so far, for times of day without a date */
    bool cells_have_units;
};

static bool read_moment(struct table_reader *reader, size_t row, double *time)
{
    struct moment moment, clock = {0};
    int64_t ms;
    if (!moment_parse(grid_cell(&reader->grid, row, reader->layout.time), &moment) ||
        !moment_to_ms(moment, reader->spelling.date_order, &ms))
        return false;
    if (reader->layout.clock != LAYOUT_NONE &&
        !moment_parse(grid_cell(&reader->grid, row, reader->layout.clock), &clock))
        return false;
    *time = (double)(ms + clock.clock_ms) * (moment.short_clock ? reader->spelling.clock_scale : 1);
    if (moment.has_date)
        return true;
    if (reader->count && llround(*time) + reader->days_ms < reader->samples[reader->count - 1].time - TM_DAYS(1) / 2)
        reader->days_ms += TM_DAYS(1);
    *time += (double)reader->days_ms;
    return true;
}

static bool read_time(struct table_reader *reader, size_t row, double *time)
{
    struct amount amount;
    if (reader->layout.time == LAYOUT_NONE) {
        *time = (double)(reader->count + reader->skipped) * (double)reader->options->step_ms;
        return true;
    }
    if (reader->layout.columns[reader->layout.time].kind == CELL_MOMENT)
        return read_moment(reader, row, time);
    if (!amount_parse(grid_cell(&reader->grid, row, reader->layout.time), &amount) ||
        !amount_value(amount, reader->spelling.time_mark, time))
        return false;
    double unit_ms = amount.unit.len ? amount_time_unit(amount.unit) : reader->spelling.time_unit_ms;
    *time = *time * unit_ms + reader->spelling.epoch_ms;
    return unit_ms > 0;
}

static bool read_bytes(struct table_reader *reader, struct tm_slice cell, double *bytes)
{
    struct amount amount;
    if (!amount_parse(cell, &amount) || !amount_value(amount, reader->spelling.value_mark, bytes))
        return false;
    double unit = amount.unit.len ? amount_size_unit(amount.unit) : fmax(reader->spelling.unit_bytes, 1);
    reader->cells_have_units |= amount.unit.len > 0;
    *bytes *= unit;
    return unit > 0 && fabs(*bytes) < RECORDING_MAX_BYTES;
}

static enum tm_status fail_cell(const struct table_reader *reader, size_t row, size_t column, const char *expected,
                                struct tm_error *err)
{
    struct tm_slice cell = grid_cell(&reader->grid, row, column);
    return tm_fail(err, TM_INVALID, "line %u, column %zu: \"%.*s\" is not %s", reader->grid.rows[row].line, column + 1,
                   (int)TM_MIN(cell.len, (size_t)60), cell.ptr, expected);
}

static enum tm_status read_row(struct table_reader *reader, size_t row, struct tm_error *err)
{
    const struct layout *layout = &reader->layout;
    struct tm_slice cell = grid_cell(&reader->grid, row, layout->value);
    double time, bytes;
    if (!read_time(reader, row, &time) || !(fabs(time) < RECORDING_MAX_TIME)) {
        /* Totals, remarks and repeated headers begin with a word. What begins with a digit was meant as a time. */
        struct tm_slice time_cell = grid_cell(&reader->grid, row, layout->time);
        if (time_cell.len && isdigit((unsigned char)time_cell.ptr[0]) && !amount_is_missing(cell))
            return fail_cell(reader, row, layout->time, "a time like those in the other rows", err);
        reader->skipped += read_bytes(reader, cell, &bytes);
        return TM_OK;
    }
    if (amount_is_missing(cell)) {
        reader->skipped++;
        return TM_OK;
    }
    if (!read_bytes(reader, cell, &bytes))
        return fail_cell(reader, row, layout->value, "a size", err);
    reader->samples[reader->count++] = (struct table_sample){llround(time), bytes, row};
    return TM_OK;
}

/* Unquoted "1,234,567" in a file of commas falls into three cells, and its first would pass for the size. */
static enum tm_status check_width(const struct table_reader *reader, size_t row, size_t named, struct tm_error *err)
{
    struct amount amount;
    if (reader->grid.separator != ',' || named == 0 || !amount_parse(grid_cell(&reader->grid, row, named), &amount))
        return TM_OK;
    return tm_fail(err, TM_INVALID, "line %u has more cells than the header; a number with a comma in it needs quotes",
                   reader->grid.rows[row].line);
}

static enum tm_status read_rows(struct table_reader *reader, struct tm_error *err)
{
    size_t named = reader->layout.width;
    while (named > 0 && reader->layout.columns[named - 1].name.len == 0)
        named--;
    for (size_t row = reader->layout.first_row; row < reader->grid.row_count; row++) {
        if (reader->where_column != LAYOUT_NONE &&
            !tm_slice_equal(grid_cell(&reader->grid, row, reader->where_column), reader->where_text))
            continue;
        TM_TRY(check_width(reader, row, named, err));
        TM_TRY(read_row(reader, row, err));
    }
    if (reader->count == 0 && reader->options->where)
        return tm_fail(err, TM_INVALID, "no row with a time and a size has %s", reader->options->where);
    return reader->count ? TM_OK : tm_fail(err, TM_INVALID, "no row holds a time and a size");
}

static int by_time(const void *left, const void *right)
{
    const struct table_sample *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (a->row > b->row) - (a->row < b->row);
}

/* Whether rows of one time differ in this column. */
static bool tells_processes_apart(const struct table_reader *reader, size_t column)
{
    size_t clashes = 0;
    for (size_t i = 1; i < reader->count; i++) {
        const struct table_sample *sample = &reader->samples[i];
        clashes += sample->time == sample[-1].time && !tm_slice_equal(grid_cell(&reader->grid, sample->row, column),
                                                                      grid_cell(&reader->grid, sample[-1].row, column));
    }
    return clashes > reader->count / 10;
}

/* The columns that tell several processes apart. Each is LAYOUT_NONE if there is none. */
static void find_identity(const struct table_reader *reader, size_t *program, size_t *pid)
{
    *program = *pid = LAYOUT_NONE;
    for (size_t column = reader->layout.width; column-- > 0;) {
        const struct layout_column *about = &reader->layout.columns[column];
        bool is_pid = column_name_has(about->name, "pid rank");
        if ((is_pid || about->kind == CELL_TEXT) && tells_processes_apart(reader, column))
            *(is_pid ? pid : program) = column;
    }
}

static struct recording_source describe_source(const struct table_reader *reader)
{
    const struct layout *layout = &reader->layout;
    struct tm_slice name = layout->columns[layout->value].name;
    struct recording_source source = {.format = table_format.name,
                                      .axis = reader->spelling.axis,
                                      .skipped_rows = reader->skipped,
                                      .ran_to_exit = tm_slice_is(name, "total(B)")};
    if (reader->spelling.unit_bytes == 0 && !reader->cells_have_units)
        source.unit = column_name_has(name, COLUMN_KIBIBYTE_WORDS) ? UNIT_DOUBTFUL : UNIT_ASSUMED;
    int length = snprintf(source.measure, sizeof source.measure, "column %zu%s%.*s", layout->value + 1,
                          name.len ? ", " : "", (int)TM_MIN(name.len, (size_t)60), name.ptr);
    if (layout->is_time_assumed)
        (void)snprintf(source.measure + length, sizeof source.measure - (size_t)length, " against column %zu",
                       layout->time + 1);
    return source;
}

static enum tm_status fill_recordings(const struct table_reader *reader, struct recording_set *out,
                                      struct tm_error *err)
{
    size_t program, pid;
    struct recording *recording = NULL;
    find_identity(reader, &program, &pid);
    for (const struct table_sample *sample = reader->samples; sample < reader->samples + reader->count; sample++) {
        if (!recording || program != LAYOUT_NONE || pid != LAYOUT_NONE)
            TM_TRY(recording_set_get(out, grid_cell(&reader->grid, sample->row, program),
                                     grid_cell(&reader->grid, sample->row, pid), &recording, err));
        TM_TRY(recording_add(recording, sample->time, sample->bytes, err));
    }
    struct recording_source source = describe_source(reader);
    return recording_set_finish(out, &source, err);
}

static enum tm_status read_table(struct table_reader *reader, struct tm_arena *arena, struct recording_set *out,
                                 struct tm_error *err)
{
    TM_TRY(layout_find(&reader->grid, reader->options, arena, &reader->layout, err));
    if (reader->options->where) {
        reader->where_text = tm_slice_of(reader->options->where);
        TM_TRY(layout_find_column(&reader->layout, tm_slice_take_until(&reader->where_text, '='), &reader->where_column,
                                  err));
    }
    TM_TRY(spelling_find(&reader->grid, &reader->layout, reader->options, &reader->spelling, err));
    reader->samples = TM_NEW(arena, struct table_sample, reader->grid.row_count);
    if (!reader->samples)
        return tm_fail_memory(err);
    TM_TRY(read_rows(reader, err));
    qsort(reader->samples, reader->count, sizeof *reader->samples, by_time);
    return fill_recordings(reader, out, err);
}

static enum tm_status read_text(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                                struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct table_reader reader = {.options = options, .where_column = LAYOUT_NONE};
    enum tm_status status = grid_read(text, &reader.grid, err);
    if (status == TM_OK)
        status = read_table(&reader, &arena, out, err);
    grid_free(&reader.grid);
    tm_arena_free(&arena);
    return status;
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    (void)head;
    (void)options;
    return true;
}

const struct format table_format = {.name = "table", .recognises = recognises, .read = read_text};
