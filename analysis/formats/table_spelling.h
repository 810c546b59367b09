/* table_spelling.h: how a table writes its numbers and dates, which only its cells together can tell. */
#pragma once

#include "analysis/formats/table_layout.h"
#include "analysis/formats/timeline.h"

struct table_spelling {
    enum decimal_mark time_mark, value_mark;
    /* Reads a cell of the column of times; NULL where they are numbers. */
    bool (*parse_moment)(struct tm_slice text, struct moment *out);
    struct timeline timeline; /* for those moments, before the first */
    enum recording_axis axis; /* of numbers */
    double time_unit_ms;      /* of a number without a unit of its own */
    double epoch_ms;          /* what such a number counts from */
    double clock_scale;       /* 1/60 where "12:30" is minutes and seconds */
    double unit_bytes;        /* of a size without a unit of its own; 0 if nothing says */
};

enum tm_status spelling_find(const struct grid *grid, const struct layout *layout, const struct format_options *options,
                             struct table_spelling *out, struct tm_error *err);
