/* check.h: reads a whole database, and says what is wrong with it. */
#pragma once

#include "collector/db/db.h"

struct check_totals {
    int64_t segments;
    int64_t blocks;
    int64_t journal_rows;
    int64_t samples; /* in blocks and in journal rows not yet sealed; one that is in two of them counts twice */
    int64_t faults;
};

typedef void check_report(void *context, const char *fault);

/* Damage is reported and counted; a failure means that the check itself could not go on. The db should be read-only. */
enum tm_status store_check(struct db *db, check_report *report, void *context, struct check_totals *totals,
                           struct tm_error *err);
