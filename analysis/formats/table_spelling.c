#include "analysis/formats/table_spelling.h"

#include "analysis/formats/column_name.h"
#include "common/text/units.h"

#include <math.h>

#define STEP_WORDS "n iteration iterations iter step round rounds sample snapshot index request requests"

/* The years 2000 to 2100 as serial dates, and the day that they count from. */
#define FIRST_SERIAL 36526
#define LAST_SERIAL 73050
#define SERIAL_EPOCH_MS (-(double)TM_DAYS(25569))

struct laid_out_grid {
    const struct grid *grid;
    const struct layout *layout;
    const struct format_options *options;
};

/* The first row that proves each mark, and the first that reads both ways; else LAYOUT_NONE. */
struct mark_evidence {
    size_t rows[DECIMAL_COMMA + 1];
    char doubtful;
};

static struct mark_evidence weigh_marks(struct laid_out_grid table, size_t column)
{
    struct mark_evidence evidence = {{LAYOUT_NONE, LAYOUT_NONE, LAYOUT_NONE}, 0};
    struct amount amount;
    for (size_t row = table.grid->row_count; row-- > table.layout->first_row;) {
        if (amount_parse(grid_cell(table.grid, row, column), &amount) && (amount.mark || amount.doubtful)) {
            evidence.rows[amount.mark] = row;
            if (amount.doubtful)
                evidence.doubtful = amount.doubtful;
        }
    }
    return evidence;
}

static enum decimal_mark proven_mark(struct mark_evidence evidence)
{
    bool point = evidence.rows[DECIMAL_POINT] != LAYOUT_NONE, comma = evidence.rows[DECIMAL_COMMA] != LAYOUT_NONE;
    return point == comma ? DECIMAL_UNKNOWN : point ? DECIMAL_POINT : DECIMAL_COMMA;
}

/* "1,234" is settled by the flag, its own column, another column, or else what the table cannot well mean. */
static enum tm_status find_mark(struct laid_out_grid table, size_t column, bool whole_numbers,
                                enum decimal_mark fallback, enum decimal_mark *out, struct tm_error *err)
{
    *out = table.options->decimal;
    struct mark_evidence own = weigh_marks(table, column);
    if (*out || !own.doubtful)
        return TM_OK;
    *out = proven_mark(own);
    for (size_t other = 0; other < table.layout->width && !*out; other++)
        if (table.layout->columns[other].kind == CELL_AMOUNT)
            *out = proven_mark(weigh_marks(table, other));
    if (!*out)
        *out = fallback;
    if (!*out && whole_numbers)
        *out = own.doubtful == '.' ? DECIMAL_COMMA : DECIMAL_POINT;
    if (!*out && (table.grid->separator == ',' || (table.grid->separator == ' ' && own.doubtful == '.')))
        *out = DECIMAL_POINT;
    if (*out)
        return TM_OK;
    size_t row = own.rows[DECIMAL_UNKNOWN];
    return tm_fail(err, TM_INVALID,
                   "line %u: \"%.*s\" may have a decimal mark or a thousands separator: give --decimal point or comma",
                   table.grid->rows[row].line, TM_SLICE_ARG(grid_cell(table.grid, row, column)));
}

static enum tm_status settle_short_clock(struct laid_out_grid table, size_t row, struct table_spelling *out,
                                         struct tm_error *err)
{
    double unit_ms = amount_time_unit(tm_slice_of(table.options->time_unit));
    struct tm_slice name = table.layout->columns[table.layout->time].name;
    if (unit_ms == TM_SECONDS(1) || (unit_ms == 0 && column_name_has(name, "ss etime")))
        out->clock_scale = 1.0 / 60;
    else if (unit_ms != TM_MINUTES(1) && !column_name_has(name, "hh"))
        return tm_fail(err, TM_INVALID, "line %u: \"%.*s\" may end in minutes or seconds: give --time-unit min or s",
                       table.grid->rows[row].line, TM_SLICE_ARG(grid_cell(table.grid, row, table.layout->time)));
    return TM_OK;
}

static enum tm_status read_moments(struct laid_out_grid table, struct table_spelling *out, struct tm_error *err)
{
    struct date_survey survey = {0};
    struct moment moment;
    size_t short_row = LAYOUT_NONE;
    for (size_t row = table.layout->first_row; row < table.grid->row_count; row++) {
        if (!out->parse_moment(grid_cell(table.grid, row, table.layout->time), &moment))
            continue;
        if (moment.short_clock)
            short_row = TM_MIN(short_row, row);
        date_survey_add(&survey, moment, table.grid->rows[row].line);
    }
    if (short_row != LAYOUT_NONE)
        TM_TRY(settle_short_clock(table, short_row, out, err));
    return timeline_start(&survey, table.options->date_order, &out->timeline, err);
}

/* Counts that rise do not keep to the calendar for long. A stray cell is left to be named as a fault. */
static bool has_dates_in_digits(struct laid_out_grid table)
{
    size_t dates = 0, numbers = 0;
    struct moment moment;
    struct amount amount;
    if (table.options->time_unit ||
        column_name_unit(table.layout->columns[table.layout->time].name, amount_time_unit) > 0)
        return false;
    for (size_t row = table.layout->first_row; row < table.grid->row_count && numbers - dates < 3; row++) {
        struct tm_slice cell = grid_cell(table.grid, row, table.layout->time);
        numbers += amount_parse(cell, &amount);
        dates += moment_parse_digits(cell, &moment);
    }
    return numbers - dates < 3 && dates > numbers / 2;
}

struct time_range {
    double least, most;
    bool fractions;
};

static struct time_range range_of_times(struct laid_out_grid table, enum decimal_mark mark)
{
    struct time_range range = {INFINITY, -INFINITY, false};
    struct amount amount;
    double value;
    for (size_t row = table.layout->first_row; row < table.grid->row_count; row++) {
        if (amount_parse(grid_cell(table.grid, row, table.layout->time), &amount) &&
            amount_value(amount, mark, &value)) {
            range.least = fmin(range.least, value);
            range.most = fmax(range.most, value);
            range.fractions |= value != floor(value);
        }
    }
    return range;
}

/* Any unit of Unix time gives a year from 1973 on at its own number of digits. */
static double unix_unit_ms(double time)
{
    return time >= 1e17 ? 1e-6 : time >= 1e14 ? 1e-3 : time >= 1e11 ? 1 : 1e3;
}

static enum recording_axis axis_named(struct tm_slice name)
{
    if (tm_slice_is_ignoring_case(name, "time(i)"))
        return AXIS_INSTRUCTIONS;
    if (tm_slice_is_ignoring_case(name, "time(B)"))
        return AXIS_ALLOCATED_BYTES;
    return column_name_has(name, STEP_WORDS) && !column_name_has(name, "time") ? AXIS_STEPS : AXIS_ELAPSED_MS;
}

static enum tm_status read_numeric_times(struct laid_out_grid table, struct table_spelling *out, struct tm_error *err)
{
    struct tm_slice name = table.layout->columns[table.layout->time].name, flag = tm_slice_of(table.options->time_unit);
    out->time_unit_ms = flag.len ? amount_time_unit(flag) : column_name_unit(name, amount_time_unit);
    bool unstated = !flag.len && out->time_unit_ms == 0;
    out->axis = unstated ? axis_named(name) : AXIS_ELAPSED_MS;
    TM_TRY(find_mark(table, table.layout->time, out->axis != AXIS_ELAPSED_MS, out->value_mark, &out->time_mark, err));
    if (out->axis != AXIS_ELAPSED_MS) {
        out->time_unit_ms = 1;
        return TM_OK;
    }

    struct time_range range = range_of_times(table, out->time_mark);
    bool may_be_serial = unstated && range.least >= FIRST_SERIAL && range.most < LAST_SERIAL;
    if (tm_slice_is(flag, FORMAT_SERIAL_DATES) || (may_be_serial && column_name_has(name, "date datetime"))) {
        out->time_unit_ms = TM_DAYS(1);
        out->epoch_ms = SERIAL_EPOCH_MS;
    } else if (may_be_serial && range.fractions) {
        return tm_fail(err, TM_INVALID,
                       "times such as %.5f may be seconds or a spreadsheet's dates: give --time-unit s or serial",
                       range.least);
    } else if (unstated) {
        out->time_unit_ms = unix_unit_ms(range.least);
    }
    if (range.least * out->time_unit_ms + out->epoch_ms >= 1e11)
        out->axis = AXIS_UNIX_MS;
    return TM_OK;
}

enum tm_status spelling_find(const struct grid *grid, const struct layout *layout, const struct format_options *options,
                             struct table_spelling *out, struct tm_error *err)
{
    struct laid_out_grid table = {grid, layout, options};
    *out = (struct table_spelling){.clock_scale = 1};
    out->unit_bytes = options->unit ? amount_size_unit(tm_slice_of(options->unit))
                                    : column_name_unit(layout->columns[layout->value].name, amount_size_unit);
    TM_TRY(find_mark(table, layout->value, out->unit_bytes == 1, DECIMAL_UNKNOWN, &out->value_mark, err));
    if (layout->time == LAYOUT_NONE)
        return TM_OK;
    if (layout->columns[layout->time].kind == CELL_MOMENT)
        out->parse_moment = moment_parse;
    else if (has_dates_in_digits(table))
        out->parse_moment = moment_parse_digits;
    return out->parse_moment ? read_moments(table, out, err) : read_numeric_times(table, out, err);
}
