/* series.h: what a series that comes from outside must look like, in whichever protocol it comes. */
#pragma once

#include "common/prom/labels.h"

enum {
    SERIES_MAX_LABELS = 128, /* the metric name is one of them */
    SERIES_MAX_NAME_BYTES = 1024,
    SERIES_MAX_VALUE_BYTES = 16 * 1024,
    SERIES_MAX_BYTES = 64 * 1024, /* all names and values together */
};

/* Labels as they are read, in any order. Start with count at 0. */
struct series_draft {
    struct label labels[SERIES_MAX_LABELS];
    size_t count;
};

/* Borrows the label's text. TM_LIMIT or TM_INVALID names the limit or the fault. */
enum tm_status series_add(struct series_draft *draft, struct label label, struct tm_error *err);
/* Appends the packed labels. Fails without a metric name, or with a label that is there twice. */
enum tm_status series_pack(struct series_draft *draft, struct tm_buffer *packed, struct tm_error *err);
