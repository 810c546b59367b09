#include "analysis/formats/table_layout.h"

#include "analysis/formats/column_name.h"

#include <math.h>

enum { SAMPLED_ROWS = 200 };

#define MEMORY_WORDS                                                                                             \
    "mem memory rss pss uss vsz vms vmrss vmsize vmdata rssanon res resident heap anon anonymous private dirty " \
    "virt virtual size used usage value"
#define NUMBERING_WORDS "pid ppid uid id n no nr index row sample snapshot"

static enum cell_kind kind_of(struct tm_slice cell)
{
    struct amount amount;
    struct moment moment;
    return amount_parse(cell, &amount) ? CELL_AMOUNT : moment_parse(cell, &moment) ? CELL_MOMENT : CELL_TEXT;
}

static size_t count_data_cells(const struct grid *grid, size_t row)
{
    size_t count = 0;
    for (size_t column = 0; column < grid->rows[row].width; column++)
        count += kind_of(grid_cell(grid, row, column)) != CELL_TEXT;
    return count;
}

/* Judges the columns by rows from all over the table that hold enough data. */
static enum tm_status find_kinds(const struct grid *grid, size_t needed, struct tm_arena *arena, struct layout *layout,
                                 struct tm_error *err)
{
    size_t rows[SAMPLED_ROWS], count = 0, stride = grid->row_count / SAMPLED_ROWS + 1;
    for (size_t row = 0; row < grid->row_count; row++) {
        if (count_data_cells(grid, row) >= needed) {
            rows[count++] = row;
            layout->width = TM_MAX(layout->width, grid->rows[row].width);
            row += stride - 1;
        }
    }
    if (count == 0)
        return tm_fail(err, TM_INVALID, "%s",
                       grid->row_count == 0 ? "the file is empty"
                       : count_data_cells(grid, grid->row_count - 1)
                           ? "no row holds both a time and a size; for sizes alone, give --step"
                           : "no row holds a time and a size");
    layout->columns = TM_NEW(arena, struct layout_column, layout->width);
    if (!layout->columns)
        return tm_fail_memory(err);

    for (size_t column = 0; column < layout->width; column++) {
        size_t votes[CELL_MOMENT + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            struct tm_slice cell = grid_cell(grid, rows[i], column);
            votes[kind_of(cell)] += !amount_is_missing(cell);
        }
        enum cell_kind kind = votes[CELL_MOMENT] > votes[CELL_AMOUNT] ? CELL_MOMENT : CELL_AMOUNT;
        bool usual = votes[kind] > votes[CELL_TEXT] && votes[kind] > count / 10;
        layout->columns[column] = (struct layout_column){usual ? kind : CELL_TEXT, TM_SLICE("")};
    }
    return TM_OK;
}

/* What a row has in the columns of data. */
struct row_content {
    size_t data, names, units;
};

static struct row_content content_of(const struct grid *grid, const struct layout *layout, size_t row)
{
    struct row_content content = {0};
    for (size_t column = 0; column < TM_MIN(layout->width, grid->rows[row].width); column++) {
        struct tm_slice cell = grid_cell(grid, row, column), rest = cell, word = column_name_take_word(&rest);
        if (layout->columns[column].kind == CELL_TEXT || cell.len == 0)
            continue;
        if (kind_of(cell) == layout->columns[column].kind)
            content.data++;
        else if (kind_of(cell) == CELL_TEXT)
            content.names++;
        content.units +=
            !column_name_take_word(&rest).len && (amount_size_unit(word) > 0 || amount_time_unit(word) > 0);
    }
    return content;
}

/* Appends a row's cells to the columns' names. */
static bool add_names(const struct grid *grid, size_t row, bool bracketed, struct tm_arena *arena,
                      struct layout *layout)
{
    /* Between blanks, a name of several words falls into several cells. With two columns it is plain whose they are. */
    size_t cells = grid->separator == ' ' ? grid->rows[row].width : layout->width;
    if (cells != layout->width && (layout->width > 2 || cells > 8))
        return true;
    for (size_t i = 0; i < cells; i++) {
        struct tm_slice *name = &layout->columns[TM_MIN(i, layout->width - 1)].name, cell = grid_cell(grid, row, i);
        if (name->len && cell.len) {
            cell = tm_slice_of(tm_arena_printf(arena, bracketed ? "%.*s (%.*s)" : "%.*s %.*s", TM_SLICE_ARG(*name),
                                               TM_SLICE_ARG(cell)));
            if (cell.len == 0)
                return false;
        }
        if (cell.len)
            *name = cell;
    }
    return true;
}

/* The header is the last row without data above the first row that is mostly data. Titles stand above it. */
static enum tm_status find_header(const struct grid *grid, size_t needed, struct tm_arena *arena, struct layout *layout,
                                  struct tm_error *err)
{
    size_t header = LAYOUT_NONE, above = LAYOUT_NONE, row = 0;
    for (; row < grid->row_count; row++) {
        struct row_content content = content_of(grid, layout, row);
        if (content.data >= needed && content.data > content.names)
            break;
        if (content.data == 0 && (content.names >= needed || content.units > 0)) {
            above = header;
            header = row;
        }
    }
    layout->first_row = header == LAYOUT_NONE ? row : header + 1;
    if (header == LAYOUT_NONE)
        return TM_OK;

    struct row_content content = content_of(grid, layout, header);
    bool of_units = above == header - 1 && above != LAYOUT_NONE && content.units > 0 &&
                    content.units + 1 >= content.names &&
                    !column_name_has(grid_cell(grid, header, 0), COLUMN_TIME_WORDS);
    if ((of_units && !add_names(grid, above, false, arena, layout)) ||
        !add_names(grid, header, of_units, arena, layout))
        return tm_fail_memory(err);
    return TM_OK;
}

/* Ends the message with a list of the columns. */
static enum tm_status fail_listing(const struct layout *layout, const char *problem, struct tm_error *err)
{
    struct tm_buffer list = {0};
    for (size_t i = 0; i < layout->width && list.len < sizeof err->message; i++)
        tm_buffer_printf(&list, "%s%zu%s%.*s", i ? ", " : "", i + 1, layout->columns[i].name.len ? " " : "",
                         TM_SLICE_ARG(layout->columns[i].name));
    tm_error_set(err, "%s; the columns are %s", problem, tm_buffer_text(&list));
    tm_buffer_free(&list);
    return TM_INVALID;
}

enum tm_status layout_find_column(const struct layout *layout, struct tm_slice wanted, size_t *out,
                                  struct tm_error *err)
{
    struct tm_slice digits = wanted;
    uint64_t number;
    for (*out = 0; *out < layout->width; ++*out) /* "rss" is that column, and not an earlier "rss (%)" */
        if (tm_slice_equal_ignoring_case(layout->columns[*out].name, wanted))
            return TM_OK;
    for (*out = 0; *out < layout->width; ++*out)
        if (column_name_is(layout->columns[*out].name, wanted))
            return TM_OK;
    if (tm_slice_take_u64(&digits, &number) && digits.len == 0 && number >= 1 && number <= layout->width) {
        *out = (size_t)number - 1;
        return TM_OK;
    }
    struct tm_error problem;
    tm_error_set(&problem, "there is no column \"%.*s\"", TM_SLICE_ARG(wanted));
    return fail_listing(layout, problem.message, err);
}

/* How well a column suits a role; 0 is not at all. */
typedef int column_rank(const struct layout *layout, size_t column);

static bool names_memory(struct tm_slice name)
{
    return column_name_has(name, MEMORY_WORDS) || column_name_unit(name, amount_size_unit) > 0;
}

static int time_rank(const struct layout *layout, size_t index)
{
    const struct layout_column *column = &layout->columns[index];
    if (column->kind != CELL_AMOUNT)
        return column->kind == CELL_MOMENT ? 4 : 0;
    if (column_name_has(column->name, "cpu user sys gc pid"))
        return 0;
    if (column_name_has(column->name, COLUMN_TIME_WORDS))
        return 3;
    return names_memory(column->name) ? 0 : column_name_unit(column->name, amount_time_unit) > 0 ? 2 : 1;
}

static int value_rank(const struct layout *layout, size_t index)
{
    const struct layout_column *column = &layout->columns[index];
    if (column->kind != CELL_AMOUNT || index == layout->time || time_rank(layout, index) > 1)
        return 0;
    if (tm_slice_is_ignoring_case(column->name, "total(B)")) /* massif's */
        return 4;
    if (tm_slice_contains(column->name, "%") || column_name_has(column->name, "percent cpu"))
        return 0;
    if (names_memory(column->name))
        return 3;
    return column_name_has(column->name, NUMBERING_WORDS) ? 0 : 2;
}

/* The first column of the best rank, or LAYOUT_NONE. */
static size_t best_column(const struct layout *layout, column_rank *rank, size_t *ties)
{
    size_t best = LAYOUT_NONE;
    int best_rank = 0;
    *ties = 0;
    for (size_t i = 0; i < layout->width; i++) {
        int own = rank(layout, i);
        *ties += own > 0 && own == best_rank;
        if (own > best_rank) {
            best = i;
            best_rank = own;
            *ties = 0;
        }
    }
    return best;
}

struct column_course {
    bool is_sorted;
    double first, mean_step;
};

static struct column_course course_of(const struct grid *grid, const struct layout *layout, size_t column)
{
    double first = 0, last = 0, value;
    size_t count = 0, rises = 0, falls = 0;
    struct amount amount;
    for (size_t row = layout->first_row; row < grid->row_count; row++) {
        if (!amount_parse(grid_cell(grid, row, column), &amount) || !amount_value(amount, DECIMAL_POINT, &value))
            continue;
        rises += count && value > last;
        falls += count && value < last;
        first = count++ ? first : value;
        last = value;
    }
    return (struct column_course){TM_MIN(rises, falls) <= count / 20, first,
                                  fabs(last - first) / (double)TM_MAX(count, 1)};
}

/* Memory moves by pages, and a clock by seconds. */
static bool may_be_unix_time(struct column_course course)
{
    return course.is_sorted && course.first > 1.3e9 && course.first < 2.2e9 && course.mean_step > 0 &&
           course.mean_step < 3600;
}

/* Where no name or date marks the time, it is the first of two columns, unless the figures speak against that. */
static bool is_plainly_time(const struct grid *grid, const struct layout *layout, size_t rivals)
{
    struct column_course own = course_of(grid, layout, layout->time);
    if (rivals > 1 || !own.is_sorted)
        return false;
    for (size_t i = layout->time + 1; i < layout->width && !may_be_unix_time(own); i++)
        if (time_rank(layout, i) == 1 && may_be_unix_time(course_of(grid, layout, i)))
            return false;
    return true;
}

static bool is_plainly_named(const struct layout *layout, size_t column)
{
    struct tm_slice rest = layout->columns[column].name;
    return column_name_has(column_name_take_word(&rest), "time timestamp date ts epoch");
}

/* What a row in the middle has in this column. */
static bool find_typical_moment(const struct grid *grid, const struct layout *layout, size_t column, struct moment *out)
{
    for (size_t row = (layout->first_row + grid->row_count) / 2; row < grid->row_count; row++)
        if (moment_parse(grid_cell(grid, row, column), out))
            return true;
    return false;
}

/* Pairs a column of dates with one of times of day: a neighbour, or one that is plainly named like itself. */
static void find_clock(const struct grid *grid, struct layout *layout)
{
    struct moment own, other;
    size_t time = layout->time;
    if (layout->columns[time].kind != CELL_MOMENT || !find_typical_moment(grid, layout, time, &own) ||
        (own.has_date && own.has_clock))
        return;
    for (size_t i = 0; i < layout->width; i++) {
        bool belongs =
            i + 1 == time || i == time + 1 || (is_plainly_named(layout, i) && is_plainly_named(layout, time));
        if (belongs && layout->columns[i].kind == CELL_MOMENT && find_typical_moment(grid, layout, i, &other) &&
            other.has_date != own.has_date && other.has_clock != own.has_clock) {
            layout->clock = own.has_date ? i : time;
            layout->time = own.has_date ? time : i;
            return;
        }
    }
}

/* As "time" is, but not "start_time", nor the TIME and TIME+ in which ps and top give CPU time. */
static bool is_just_named_time(const struct layout *layout, size_t column)
{
    struct tm_slice name = layout->columns[column].name;
    return is_plainly_named(layout, column) && !tm_slice_is(name, "TIME") && column_name_take_word(&name).len &&
           !name.len;
}

static bool has_dates(const struct grid *grid, const struct layout *layout, size_t column)
{
    struct moment typical = {0};
    return find_typical_moment(grid, layout, column, &typical) && typical.has_date;
}

/* Beside dates, a column such as 00:01:30 is a duration. So is "response_time" after "timestamp". */
static bool has_rival(const struct grid *grid, const struct layout *layout)
{
    bool of_moments = layout->columns[layout->time].kind == CELL_MOMENT;
    if (!of_moments && is_plainly_named(layout, layout->time))
        return false;
    bool is_dated = of_moments && has_dates(grid, layout, layout->time);
    for (size_t i = 0; i < layout->width; i++) {
        if (i == layout->time || i == layout->clock || time_rank(layout, i) != time_rank(layout, layout->time))
            continue;
        if (!of_moments)
            return true;
        bool is_better_named = is_just_named_time(layout, layout->time) && !is_just_named_time(layout, i);
        bool is_other_dated = has_dates(grid, layout, i);
        if (is_better_named ? is_other_dated && !is_dated : is_other_dated || !is_dated)
            return true;
    }
    return false;
}

static enum tm_status choose_time(const struct grid *grid, const struct format_options *options, struct layout *layout,
                                  struct tm_error *err)
{
    size_t ties;
    if (options->time_column) {
        TM_TRY(layout_find_column(layout, tm_slice_of(options->time_column), &layout->time, err));
        find_clock(grid, layout);
        return TM_OK;
    }
    layout->time = best_column(layout, time_rank, &ties);
    if (layout->time != LAYOUT_NONE) {
        layout->is_time_assumed = time_rank(layout, layout->time) == 1;
        find_clock(grid, layout);
        if (layout->is_time_assumed ? is_plainly_time(grid, layout, ties) : !has_rival(grid, layout))
            return TM_OK;
    }
    return fail_listing(layout, "cannot tell which column holds the time: choose it with --time-column", err);
}

static enum tm_status choose_value(const struct format_options *options, struct layout *layout, struct tm_error *err)
{
    size_t ties;
    if (options->value_column)
        return layout_find_column(layout, tm_slice_of(options->value_column), &layout->value, err);
    layout->value = best_column(layout, value_rank, &ties);
    if (layout->value == LAYOUT_NONE || ties > 0)
        return fail_listing(layout, "cannot tell which column holds the memory: choose it with --value-column", err);
    return TM_OK;
}

enum tm_status layout_find(const struct grid *grid, const struct format_options *options, struct tm_arena *arena,
                           struct layout *out, struct tm_error *err)
{
    size_t needed = options->step_ms ? 1 : 2;
    *out = (struct layout){.time = LAYOUT_NONE, .clock = LAYOUT_NONE};
    TM_TRY(find_kinds(grid, needed, arena, out, err));
    TM_TRY(find_header(grid, needed, arena, out, err));
    if (out->first_row >= grid->row_count)
        return tm_fail(err, TM_INVALID, "no row holds a time and a size");
    if (!options->step_ms)
        TM_TRY(choose_time(grid, options, out, err));
    return choose_value(options, out, err);
}
