/* table_layout.h: where in a grid the header, the data, the times and the sizes are. */
#pragma once

#include "analysis/formats/format.h"
#include "analysis/formats/table_grid.h"
#include "common/base/arena.h"

#define LAYOUT_NONE SIZE_MAX

enum cell_kind { CELL_TEXT, CELL_AMOUNT, CELL_MOMENT };

struct layout_column {
    enum cell_kind kind;  /* of most of its cells */
    struct tm_slice name; /* with what a row of units adds; empty without a header */
};

struct layout {
    struct layout_column *columns;
    size_t width;
    size_t first_row;     /* of the data */
    size_t time, value;   /* time is LAYOUT_NONE with a fixed step */
    size_t clock;         /* the times of day, if they are apart from their dates; else LAYOUT_NONE */
    bool is_time_assumed; /* from its place alone */
};

/* *out lasts as long as the grid and the arena. */
enum tm_status layout_find(const struct grid *grid, const struct format_options *options, struct tm_arena *arena,
                           struct layout *out, struct tm_error *err);
/* A column by its name, with or without its unit, or by its number from 1. */
enum tm_status layout_find_column(const struct layout *layout, struct tm_slice wanted, size_t *out,
                                  struct tm_error *err);
