#include "cli/listing.h"

#include "common/text/number.h"
#include "common/text/units.h"

#include <math.h>
#include <stdlib.h>

struct listing_cell {
    struct tm_slice text, note;
    size_t width;
    enum colour colour;
    /* In the header's cells: */
    enum listing_side side;
    size_t column_width;
};

void listing_coloured_cell(struct listing *listing, enum colour colour, const char *text)
{
    struct tm_slice copy = tm_arena_copy(&listing->texts, tm_slice_of(text && text[0] ? text : "-"));
    listing->failed |= !copy.ptr || !TM_RESERVE(listing->cells, listing->capacity, listing->count + 1);
    if (listing->failed)
        return;
    size_t width = terminal_width(copy);
    listing->cells[listing->count] = (struct listing_cell){.text = copy, .width = width, .colour = colour};
    struct listing_cell *header = &listing->cells[listing->count++ % listing->columns];
    header->column_width = TM_MAX(header->column_width, width);
}

void listing_column(struct listing *listing, const char *title, enum listing_side side)
{
    listing->columns++;
    listing_coloured_cell(listing, COLOUR_BOLD, title);
    if (!listing->failed)
        listing->cells[listing->count - 1].side = side;
}

void listing_cell(struct listing *listing, const char *text)
{
    listing_coloured_cell(listing, COLOUR_NONE, text);
}

void listing_bytes(struct listing *listing, double bytes)
{
    listing_cell(listing, isnan(bytes) ? NULL : tm_human_bytes(bytes).text);
}

void listing_change(struct listing *listing, double bytes)
{
    struct tm_text change;
    (void)snprintf(change.text, sizeof change.text, "%s%s", bytes > 0 ? "+" : "", tm_human_bytes(bytes).text);
    listing_cell(listing, isnan(bytes) ? NULL : change.text);
}

void listing_count(struct listing *listing, double count)
{
    char text[TM_NUMBER_SIZE];
    tm_format_double(round(count), text);
    listing_cell(listing, isnan(count) ? NULL : text);
}

void listing_note(struct listing *listing, const char *text)
{
    struct tm_slice copy = tm_arena_copy(&listing->texts, tm_slice_of(text));
    listing->failed |= !copy.ptr;
    if (!listing->failed)
        listing->cells[listing->count - 1].note = copy;
}

static void print_cell(const struct listing *listing, size_t index, FILE *out)
{
    const struct listing_cell *cell = &listing->cells[index], *header = &listing->cells[index % listing->columns];
    int padding = (int)(header->column_width - cell->width);
    fprintf(out, "%*s", header->side == LISTING_RIGHT ? padding : 0, "");
    terminal_write(out, cell->colour, cell->text);
    if ((index + 1) % listing->columns)
        fprintf(out, "%*s", (header->side == LISTING_LEFT ? padding : 0) + 2, "");
    else
        fputc('\n', out);
    if (cell->note.len)
        terminal_paragraph(out, 4, cell->note);
}

enum tm_status listing_print(struct listing *listing, FILE *out, struct tm_error *err)
{
    bool failed = listing->failed;
    for (size_t i = 0; i < listing->count && !failed; i++)
        print_cell(listing, i, out);
    free(listing->cells);
    tm_arena_free(&listing->texts);
    *listing = (struct listing){0};
    return failed ? tm_fail_memory(err) : TM_OK;
}
