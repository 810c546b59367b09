/* dialect_rows.h: which series to read for a question, and at which times. For the files behind fleet.h. */
#pragma once

#include "analysis/points.h"
#include "collector/fleet/question.h"
#include "collector/fleet/view.h"
#include "model/dialect.h"

/* Whether history has had that metric since start_ms. */
bool dialect_rows_exist(struct fleet *fleet, const char *metric, int64_t start_ms);

/* The rows of a dialect that history has series for: those of the quantity, then those of each stand-in. */
struct dialect_rows {
    const struct dialect *dialect;
    const struct dialect_series *rows[12];
    size_t count;
};

struct dialect_rows dialect_rows_find(struct fleet *fleet, const struct question *question,
                                      const struct dialect *dialect);

/* The times that a question asks about. */
struct history_request dialect_rows_request(const struct fleet *fleet, const struct question *question);
