#include "analysis/formats/table_grid.h"

#include "analysis/formats/amount.h"
#include "analysis/formats/moment.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>

enum { SAMPLED_LINES = 500, MAX_MOMENT_WORDS = 7 };

struct grid_builder {
    struct grid *grid;
    size_t row_first_cell;
    uint32_t line;
    bool row_has_text, too_wide;
};

static bool has_digit(struct tm_slice text)
{
    for (size_t i = 0; i < text.len; i++)
        if (isdigit((unsigned char)text.ptr[i]))
            return true;
    return false;
}

/* In "1 10,960 4,290,024" the commas are inside numbers: cut at them, it gives fields such as "960 4". */
static bool commas_are_in_numbers(struct tm_slice line)
{
    struct moment moment;
    if (tm_slice_contains(line, "\""))
        return false;
    while (line.len) {
        struct tm_slice field = tm_slice_trim(tm_slice_take_until(&line, ','));
        if (field.len && isdigit((unsigned char)field.ptr[0]) && isdigit((unsigned char)field.ptr[field.len - 1]) &&
            tm_slice_contains(field, " ") && !moment_parse(field, &moment))
            return true;
    }
    return false;
}

static bool has_unquoted(struct tm_slice line, char separator)
{
    bool quoted = false;
    for (size_t i = 0; i < line.len; i++) {
        quoted ^= line.ptr[i] == '"';
        if (line.ptr[i] == separator && !quoted)
            return true;
    }
    return false;
}

static size_t count_of(struct tm_slice line, char wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < line.len; i++)
        count += line.ptr[i] == wanted;
    return count;
}

/* Each line with a digit votes for the first of these that it holds. */
static char choose_separator(struct tm_slice text)
{
    static const char separators[] = {';', '|', '\t', ',', ' '};
    enum { TAB = 2, COMMA, BLANKS };
    size_t votes[TM_COUNT(separators)] = {0}, header_commas = 0, best = BLANKS;
    struct tm_slice line;
    for (size_t sampled = 0; sampled < SAMPLED_LINES && tm_slice_take_line(&text, &line);) {
        size_t choice = 0, commas = count_of(line, ',');
        line = tm_slice_trim(line);
        if (!has_digit(line)) {
            header_commas = TM_MAX(header_commas, commas);
            continue;
        }
        while (choice < BLANKS && !has_unquoted(line, separators[choice]))
            choice++;
        if (choice == TAB && commas && commas == header_commas)
            choice = COMMA;
        else if (choice == COMMA && commas != header_commas && commas_are_in_numbers(line))
            choice = BLANKS;
        votes[choice]++;
        sampled++;
    }
    for (size_t i = BLANKS; i-- > 0;)
        if (votes[i] && votes[i] >= votes[best])
            best = i;
    return separators[best];
}

static void add_cell(struct grid_builder *builder, struct tm_slice cell)
{
    struct grid *grid = builder->grid;
    cell = tm_slice_trim(cell);
    if (grid->cell_count - builder->row_first_cell == GRID_MAX_COLUMNS) {
        builder->too_wide |= cell.len > 0;
        return;
    }
    tm_buffer_add_slice(&grid->text, cell);
    builder->row_has_text |= cell.len > 0;
    if (TM_RESERVE(grid->cell_ends, grid->cell_capacity, grid->cell_count + 1))
        grid->cell_ends[grid->cell_count++] = (uint32_t)grid->text.len;
    else
        grid->text.failed = true;
}

static void end_row(struct grid_builder *builder)
{
    struct grid *grid = builder->grid;
    size_t first = builder->row_first_cell;
    if (!builder->row_has_text)
        grid->cell_count = first;
    else if (TM_RESERVE(grid->rows, grid->row_capacity, grid->row_count + 1))
        grid->rows[grid->row_count++] =
            (struct grid_row){(uint32_t)first, (uint32_t)(grid->cell_count - first), builder->line};
    else
        grid->text.failed = true;
    builder->row_first_cell = grid->cell_count;
    builder->row_has_text = false;
}

static void on_csv_cell(void *cell, size_t length, void *builder)
{
    add_cell(builder, (struct tm_slice){cell, length});
}

static void on_csv_row(int terminator, void *builder)
{
    (void)terminator;
    end_row(builder);
}

static enum tm_status split_separated(struct tm_slice text, struct grid_builder *builder, struct tm_error *err)
{
    struct csv_parser parser;
    struct tm_slice line;
    if (csv_init(&parser, 0) != 0)
        return tm_fail_memory(err);
    csv_set_delim(&parser, (unsigned char)builder->grid->separator);
    csv_set_blk_size(&parser, text.len / 16 + 128); /* it grows a cell's buffer by this much at a time */
    while (!builder->too_wide && !csv_error(&parser) && tm_slice_take_line(&text, &line)) {
        builder->line++;
        csv_parse(&parser, line.ptr, line.len, on_csv_cell, on_csv_row, builder);
        csv_parse(&parser, "\n", 1, on_csv_cell, on_csv_row, builder);
    }
    bool failed = csv_error(&parser) != 0;
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    bool quote_open = !failed && csv_fini(&parser, on_csv_cell, on_csv_row, builder) != 0;
    csv_free(&parser);
    if (quote_open && !builder->too_wide) {
        const struct grid *grid = builder->grid;
        return tm_fail(err, TM_INVALID, "a quote that opens after line %u is never closed",
                       grid->row_count ? grid->rows[grid->row_count - 1].line : 0);
    }
    return failed ? tm_fail_memory(err) : TM_OK;
}

static struct tm_slice spanning(struct tm_slice first, struct tm_slice last)
{
    return (struct tm_slice){first.ptr, (size_t)(last.ptr + last.len - first.ptr)};
}

/* A cell may hold blanks: "2024-03-01 00:30", "12 MB", "RSS (MB)". */
static struct tm_slice take_blank_separated(struct tm_slice *rest)
{
    struct tm_slice first = tm_slice_take_word(rest), cell = first, ahead = *rest;
    struct tm_slice next = tm_slice_take_word(&ahead);
    struct amount amount;
    struct moment moment;
    if (next.len == 0)
        return cell;
    if (next.ptr[0] == '(' || next.ptr[0] == '[' ||
        (isalpha((unsigned char)next.ptr[0]) && amount_parse(spanning(first, next), &amount))) {
        *rest = ahead;
        return spanning(first, next);
    }
    if (amount_parse(first, &amount) && !isalpha((unsigned char)next.ptr[0]))
        return cell;
    for (int words = 2; words <= MAX_MOMENT_WORDS && next.len; words++, next = tm_slice_take_word(&ahead)) {
        /* A size after "Mar 1 00:30" could pass for its year, so the line's last word is none. */
        bool may_be_size = tm_slice_trim(ahead).len == 0 && amount_parse(next, &amount);
        if (!may_be_size && moment_parse(spanning(first, next), &moment)) {
            cell = spanning(first, next);
            *rest = ahead;
        }
    }
    return cell;
}

static void split_at_blanks(struct tm_slice text, struct grid_builder *builder)
{
    struct tm_slice line;
    while (!builder->too_wide && tm_slice_take_line(&text, &line)) {
        builder->line++;
        line = tm_slice_trim(line);
        /* gnuplot's users write the header as a comment. Other comments must not pass for data. */
        if (tm_slice_take_prefix(&line, "#") && has_digit(line))
            continue;
        while (line.len && !builder->too_wide)
            add_cell(builder, take_blank_separated(&line));
        end_row(builder);
    }
}

enum tm_status grid_read(struct tm_slice text, struct grid *out, struct tm_error *err)
{
    if (text.len > GRID_MAX_BYTES)
        return tm_fail(err, TM_LIMIT, "the table is larger than the limit of %d MiB", GRID_MAX_BYTES >> 20);
    struct grid_builder builder = {.grid = out};
    out->separator = choose_separator(text);
    if (out->separator == ' ')
        split_at_blanks(text, &builder);
    else
        TM_TRY(split_separated(text, &builder, err));
    if (builder.too_wide)
        return tm_fail(err, TM_LIMIT, "line %u has more than the limit of %d columns", builder.line, GRID_MAX_COLUMNS);
    return out->text.failed ? tm_fail_memory(err) : TM_OK;
}

struct tm_slice grid_cell(const struct grid *grid, size_t row, size_t column)
{
    if (column >= grid->rows[row].width)
        return TM_SLICE("");
    size_t cell = grid->rows[row].first_cell + column, start = cell ? grid->cell_ends[cell - 1] : 0;
    return (struct tm_slice){grid->text.data + start, grid->cell_ends[cell] - start};
}

void grid_free(struct grid *grid)
{
    free(grid->rows);
    free(grid->cell_ends);
    tm_buffer_free(&grid->text);
    *grid = (struct grid){0};
}
