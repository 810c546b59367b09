/* listing.h: a table with aligned columns. Add the header's cells, then each row's. A zeroed struct is an empty one. */
#pragma once

#include "cli/terminal.h"
#include "common/base/arena.h"
#include "common/base/error.h"

enum listing_side { LISTING_LEFT, LISTING_RIGHT };

struct listing {
    struct listing_cell *cells;
    size_t count, capacity, columns;
    struct tm_arena texts;
    bool failed;
};

void listing_column(struct listing *listing, const char *title, enum listing_side side);
/* Copies the text. NULL or empty text shows as "-". */
void listing_cell(struct listing *listing, const char *text);
void listing_coloured_cell(struct listing *listing, enum colour colour, const char *text);
/* Human units, or "-" for NaN. A change also gets its sign. */
void listing_bytes(struct listing *listing, double bytes);
void listing_change(struct listing *listing, double bytes);
void listing_count(struct listing *listing, double count);
/* A paragraph below the row that was just completed. */
void listing_note(struct listing *listing, const char *text);

/* Prints and frees it. */
enum tm_status listing_print(struct listing *listing, FILE *out, struct tm_error *err);
