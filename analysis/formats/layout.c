#include "analysis/formats/layout.h"

#include "analysis/formats/characters.h"

#include <ctype.h>
#include <strings.h>

enum { SAMPLED_ROWS = 200 };

#define TIME_WORDS "time timestamp timestamps datetime date elapsed uptime runtime etime etimes epoch unix ts t zeit"
#define MEMORY_WORDS                                                                                             \
    "mem memory rss pss uss vsz vms vmrss vmsize vmdata rssanon res resident heap anon anonymous private dirty " \
    "virt virtual size used usage value"
#define NUMBERING_WORDS "pid ppid uid id n no nr index row sample snapshot"

/* Words end at anything but a letter, and where a capital follows two small letters. */
static struct tm_slice take_name_word(struct tm_slice *rest)
{
    while (rest->len && !isalpha((unsigned char)rest->ptr[0]) && !tm_slice_starts_with(*rest, "\xc2\xb5"))
        tm_slice_take(rest, 1);
    const unsigned char *at = (const unsigned char *)rest->ptr;
    size_t length = tm_slice_starts_with(*rest, "\xc2\xb5") ? 2 : 0;
    while (length < rest->len && isalpha(at[length]) &&
           !(length >= 2 && isupper(at[length]) && islower(at[length - 1]) && islower(at[length - 2])))
        length++;
    return tm_slice_take(rest, length);
}

bool name_has_word(struct tm_slice name, const char *words)
{
    for (struct tm_slice word; (word = take_name_word(&name)).len;)
        for (struct tm_slice rest = tm_slice_of(words), known; (known = tm_slice_take_word(&rest)).len;)
            if (known.len == word.len && strncasecmp(known.ptr, word.ptr, word.len) == 0)
                return true;
    return false;
}

double name_unit(struct tm_slice name, double (*unit_of)(struct tm_slice word))
{
    double unit = 0;
    const char *start = name.ptr;
    for (struct tm_slice word; (word = take_name_word(&name)).len;) {
        /* A lone letter is a unit in "size (K)" and "time_s", but not in "t", "Plan B" or "app's". */
        bool marked = word.len > 1 || (word.ptr > start && is_one_of(word.ptr[-1], "([_/"));
        if (marked && unit_of(word) > 0)
            unit = unit_of(word);
    }
    return unit;
}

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
    layout->columns = TM_NEW(arena, struct column, layout->width);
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
        layout->columns[column] = (struct column){usual ? kind : CELL_TEXT, TM_SLICE("")};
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
        struct tm_slice cell = grid_cell(grid, row, column), rest = cell, word = take_name_word(&rest);
        if (layout->columns[column].kind == CELL_TEXT || cell.len == 0)
            continue;
        if (kind_of(cell) == layout->columns[column].kind)
            content.data++;
        else if (kind_of(cell) == CELL_TEXT)
            content.names++;
        content.units += !take_name_word(&rest).len && (amount_size_unit(word) > 0 || amount_time_unit(word) > 0);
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
                    content.units + 1 >= content.names && !name_has_word(grid_cell(grid, header, 0), TIME_WORDS);
    if ((of_units && !add_names(grid, above, false, arena, layout)) ||
        !add_names(grid, header, of_units, arena, layout))
        return tm_fail_memory(err);
    return TM_OK;
}

static bool is_named(struct tm_slice name, struct tm_slice wanted)
{
    return name.len == wanted.len && strncasecmp(name.ptr, wanted.ptr, name.len) == 0;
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

enum tm_status layout_column(const struct layout *layout, struct tm_slice wanted, size_t *out, struct tm_error *err)
{
    struct tm_slice digits = wanted;
    uint64_t number;
    for (int with_unit = 1; with_unit >= 0; with_unit--) {
        for (*out = 0; *out < layout->width; ++*out) {
            struct tm_slice name = layout->columns[*out].name;
            if (is_named(with_unit ? name : tm_slice_trim(tm_slice_take_until(&name, '(')), wanted))
                return TM_OK;
        }
    }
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
    return name_has_word(name, MEMORY_WORDS) || name_unit(name, amount_size_unit) > 0;
}

static int time_rank(const struct layout *layout, size_t index)
{
    const struct column *column = &layout->columns[index];
    if (column->kind != CELL_AMOUNT)
        return column->kind == CELL_MOMENT ? 4 : 0;
    if (name_has_word(column->name, "cpu user sys gc"))
        return 0;
    if (name_has_word(column->name, TIME_WORDS))
        return 3;
    return names_memory(column->name) ? 0 : name_unit(column->name, amount_time_unit) > 0 ? 2 : 1;
}

static int value_rank(const struct layout *layout, size_t index)
{
    const struct column *column = &layout->columns[index];
    if (column->kind != CELL_AMOUNT || index == layout->time || time_rank(layout, index) > 1)
        return 0;
    if (tm_slice_is_ignoring_case(column->name, "total(B)")) /* massif's */
        return 4;
    if (names_memory(column->name) && !tm_slice_contains(column->name, "%") &&
        !name_has_word(column->name, "percent cpu"))
        return 3;
    return name_has_word(column->name, NUMBERING_WORDS) ? 1 : 2;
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

static enum tm_status choose_time(const struct table_options *options, struct layout *layout, struct tm_error *err)
{
    size_t ties;
    if (options->time_column)
        return layout_column(layout, tm_slice_of(options->time_column), &layout->time, err);
    layout->time = best_column(layout, time_rank, &ties);
    /* Of two columns that nothing else tells apart, time comes first. */
    if (layout->time == LAYOUT_NONE || (time_rank(layout, layout->time) == 1 && ties > 1))
        return fail_listing(layout, "cannot tell which column holds the time: choose it with --time-column", err);
    return TM_OK;
}

static enum tm_status choose_value(const struct table_options *options, struct layout *layout, struct tm_error *err)
{
    size_t ties;
    if (options->value_column)
        return layout_column(layout, tm_slice_of(options->value_column), &layout->value, err);
    layout->value = best_column(layout, value_rank, &ties);
    if (layout->value == LAYOUT_NONE || ties > 0)
        return fail_listing(layout, "cannot tell which column holds the memory: choose it with --value-column", err);
    return TM_OK;
}

/* Pairs a column of dates with a neighbour that holds the times of day. */
static void find_clock(const struct grid *grid, struct layout *layout)
{
    size_t row = layout->first_row + (grid->row_count - layout->first_row) / 2;
    struct moment own, other;
    if (!moment_parse(grid_cell(grid, row, layout->time), &own) || (own.has_date && own.has_clock))
        return;
    for (size_t i = layout->time ? layout->time - 1 : 0; i <= layout->time + 1; i++) {
        if (moment_parse(grid_cell(grid, row, i), &other) && other.has_date != own.has_date &&
            other.has_clock != own.has_clock) {
            layout->clock = own.has_date ? i : layout->time;
            layout->time = own.has_date ? layout->time : i;
            return;
        }
    }
}

enum tm_status layout_find(const struct grid *grid, const struct table_options *options, struct tm_arena *arena,
                           struct layout *out, struct tm_error *err)
{
    size_t needed = options->step_ms ? 1 : 2;
    *out = (struct layout){.time = LAYOUT_NONE, .clock = LAYOUT_NONE};
    TM_TRY(find_kinds(grid, needed, arena, out, err));
    TM_TRY(find_header(grid, needed, arena, out, err));
    if (out->first_row >= grid->row_count)
        return tm_fail(err, TM_INVALID, "no row holds a time and a size");
    if (!options->step_ms) {
        TM_TRY(choose_time(options, out, err));
        find_clock(grid, out);
    }
    return choose_value(options, out, err);
}
