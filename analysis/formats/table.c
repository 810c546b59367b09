/* text -> grid (rows and cells) -> layout (header and columns) -> spelling (marks, units, date order) -> samples */
#include "analysis/formats/table.h"

#include "analysis/formats/column_name.h"
#include "analysis/formats/identity.h"
#include "analysis/formats/table_spelling.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

struct table_reader {
    const struct format_options *options;
    struct grid grid;
    struct layout layout;
    struct table_spelling spelling;
    size_t where_column; /* LAYOUT_NONE takes every row */
    struct tm_slice where_text;

    struct timeline timeline;
    struct timed_size *samples; /* a place is a row; the size is NaN where the row has none */
    size_t count, sizes, skipped;
    bool cells_have_units;
};

static bool read_moment(struct table_reader *reader, size_t row, double *time)
{
    struct moment moment, clock = {0};
    if (!reader->spelling.parse_moment(grid_cell(&reader->grid, row, reader->layout.time), &moment))
        return false;
    if (reader->layout.clock != LAYOUT_NONE &&
        !moment_parse(grid_cell(&reader->grid, row, reader->layout.clock), &clock))
        return false;
    if (moment.short_clock)
        moment.clock_ms = llround((double)moment.clock_ms * reader->spelling.clock_scale);
    moment.clock_ms += clock.clock_ms;
    moment.named_zone |= clock.named_zone;
    if (!timeline_move(&reader->timeline, moment))
        return false;
    *time = (double)reader->timeline.now_ms;
    return true;
}

static bool read_time(struct table_reader *reader, size_t row, double *time)
{
    struct amount amount;
    if (reader->layout.time == LAYOUT_NONE) {
        *time = (double)row; /* only their order, until the processes are known */
        return true;
    }
    if (reader->spelling.parse_moment)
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
    double time, bytes = NAN;
    if (!read_time(reader, row, &time) || !(fabs(time) < RECORDING_MAX_TIME)) {
        /* Totals, remarks and repeated headers begin with a word. What begins with a digit was meant as a time. */
        struct tm_slice time_cell = grid_cell(&reader->grid, row, layout->time);
        if (time_cell.len && isdigit((unsigned char)time_cell.ptr[0]) && !amount_is_missing(cell))
            return fail_cell(reader, row, layout->time, "a time like those in the other rows", err);
        reader->skipped += read_bytes(reader, cell, &bytes);
        return TM_OK;
    }
    if (!amount_is_missing(cell) && !read_bytes(reader, cell, &bytes))
        return fail_cell(reader, row, layout->value, "a size", err);
    bool has_size = bytes >= 0; /* scripts write -1 for no reading */
    reader->sizes += has_size;
    reader->skipped += !has_size;
    reader->samples[reader->count++] = (struct timed_size){llround(time), has_size ? bytes : NAN, row};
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
    if (reader->sizes == 0 && reader->options->where)
        return tm_fail(err, TM_INVALID, "no row with a time and a size has %s", reader->options->where);
    return reader->sizes ? TM_OK : tm_fail(err, TM_INVALID, "no row holds a time and a size");
}

static struct tm_slice cell_of(const void *grid, size_t row, size_t column)
{
    return grid_cell(grid, row, column);
}

static enum tm_status find_identity(const struct table_reader *reader, struct tm_arena *arena,
                                    struct identity_rows *out, struct tm_error *err)
{
    const struct layout *layout = &reader->layout;
    *out = (struct identity_rows){TM_NEW(arena, struct identity_column, layout->width), layout->width, cell_of,
                                  &reader->grid};
    if (!out->columns)
        return tm_fail_memory(err);
    for (size_t i = 0; i < layout->width; i++) {
        const struct layout_column *column = &layout->columns[i];
        enum identity_role role = i == layout->time || i == layout->value ? ROLE_NONE : identity_role_of(column->name);
        if (role == ROLE_NONE && column->kind == CELL_TEXT && i != layout->value)
            role = ROLE_OTHER_TEXT;
        out->columns[i] = (struct identity_column){.name = column->name, .role = role};
    }
    return identity_choose(out, reader->samples, reader->count, err);
}

static struct recording_source describe_source(const struct table_reader *reader)
{
    const struct layout *layout = &reader->layout;
    struct tm_slice name = layout->columns[layout->value].name;
    struct recording_source source = {.format = table_format.name,
                                      .axis =
                                          reader->spelling.parse_moment ? reader->timeline.axis : reader->spelling.axis,
                                      .date_doubt = reader->timeline.date_doubt,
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

static enum tm_status fill_recordings(const struct table_reader *reader, const struct identity_rows *identity,
                                      struct recording_set *out, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    struct tm_buffer program = {0};
    for (size_t i = 0; i < reader->count && status == TM_OK; i++) {
        const struct timed_size *sample = &reader->samples[i];
        struct recording *recording;
        struct tm_slice pid;
        status = identity_name(identity, sample->place, &program, &pid, err);
        if (status == TM_OK)
            status = recording_set_get(out, tm_buffer_slice(&program), pid, &recording, err);
        if (status == TM_OK)
            status = recording_add(recording, sample->time, sample->bytes, err);
    }
    tm_buffer_free(&program);
    return status;
}

/* A row without a size has taken its step, and can go now. So can a process that had no other rows. */
static void drop_gaps(struct recording_set *set)
{
    size_t kept = 0;
    for (struct recording *recording = set->items; recording < set->items + set->count; recording++) {
        size_t count = 0;
        for (size_t i = 0; i < recording->count; i++) {
            recording->times[count] = recording->times[i];
            recording->bytes[count] = recording->bytes[i];
            count += !isnan(recording->bytes[i]);
        }
        recording->count = count;
        if (count)
            set->items[kept++] = *recording;
        else
            recording_free(recording);
    }
    set->count = kept;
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
    reader->timeline = reader->spelling.timeline;
    reader->samples = TM_NEW(arena, struct timed_size, reader->grid.row_count);
    if (!reader->samples)
        return tm_fail_memory(err);
    TM_TRY(read_rows(reader, err));
    timed_sizes_sort(reader->samples, reader->count);

    struct identity_rows identity;
    TM_TRY(find_identity(reader, arena, &identity, err));
    TM_TRY(fill_recordings(reader, &identity, out, err));
    if (reader->options->step_ms)
        recording_set_space_evenly(out, reader->options->step_ms);
    drop_gaps(out);
    struct recording_source source = describe_source(reader);
    TM_TRY(recording_set_finish(out, &source, err));
    return identity_check_apart(out, err);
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
