/* losses.h: the record of samples that damage has cost.
 *
 * Damage shows only while it is in the file. A seal or a merge leaves it behind, and the history would then look
 * whole. So the transaction that does that also records a loss, which stays until its span of time has expired.
 * Threads: no locking inside. */
#pragma once

#include "collector/db/statement.h"
#include "collector/store/format/range.h"

struct loss {
    int64_t found_ms;
    struct store_range span; /* in which the samples lay */
    char what[96];           /* such as "row 7 of the journal" */
    bool is_accepted;        /* by making a salvaged copy: it is still listed, but nothing fails or warns for it */
    int64_t unsealed_head;   /* if this run found it in the journal: the head whose seal stores it */
};

/* A zeroed struct is an empty one. The owner frees the items. */
struct losses {
    struct loss *items;
    size_t count, capacity;
};

bool losses_add(struct losses *losses, struct loss loss);
enum tm_status losses_load(struct losses *losses, sqlite3 *sql, struct tm_error *err);
/* How many that were not accepted overlap the range. */
size_t losses_within(const struct losses *losses, struct store_range range);
enum tm_status loss_insert(sqlite3 *sql, const struct loss *loss, struct tm_error *err);
