/* table_grid.h: text cut into rows and cells, at whichever separator it uses. Empty rows are left out. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { GRID_MAX_BYTES = 256 << 20, GRID_MAX_COLUMNS = 1024 };

struct grid_row {
    uint32_t first_cell, width;
    uint32_t line; /* from 1 */
};

struct grid {
    char separator; /* ' ' for runs of blanks */
    struct grid_row *rows;
    size_t row_count, row_capacity;
    uint32_t *cell_ends; /* in text, where each cell follows the one before */
    size_t cell_count, cell_capacity;
    struct tm_buffer text;
};

/* Fills a zeroed struct, which the caller frees either way. */
enum tm_status grid_read(struct tm_slice text, struct grid *out, struct tm_error *err);
/* Trimmed and unquoted. Empty past the row's end. */
struct tm_slice grid_cell(const struct grid *grid, size_t row, size_t column);
void grid_free(struct grid *grid);
