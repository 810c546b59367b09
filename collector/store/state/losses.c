#include "collector/store/state/losses.h"

#include <stdio.h>

bool losses_add(struct losses *losses, struct loss loss)
{
    if (!TM_RESERVE(losses->items, losses->capacity, losses->count + 1))
        return false;
    losses->items[losses->count++] = loss;
    return true;
}

enum tm_status losses_load(struct losses *losses, sqlite3 *sql, struct tm_error *err)
{
    bool has_table = false;
    TM_TRY(db_has_table(sql, "loss", &has_table, err));
    if (!has_table)
        return TM_OK;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status =
        db_prepare(sql, &stmt, err, "SELECT found_ms, from_ms, to_ms, what, is_accepted FROM loss", "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct loss loss = {.found_ms = sqlite3_column_int64(stmt, 0),
                            .span = {sqlite3_column_int64(stmt, 1), sqlite3_column_int64(stmt, 2)},
                            .is_accepted = sqlite3_column_int(stmt, 4)};
        snprintf(loss.what, sizeof loss.what, "%.*s", TM_SLICE_ARG(db_column(stmt, 3)));
        status = losses_add(losses, loss) ? TM_OK : tm_fail_memory(err);
    }
    return db_finish(stmt, status);
}

size_t losses_within(const struct losses *losses, struct store_range range)
{
    size_t count = 0;
    for (size_t i = 0; i < losses->count; i++)
        count += !losses->items[i].is_accepted && range_overlaps(losses->items[i].span, range);
    return count;
}

enum tm_status loss_insert(sqlite3 *sql, const struct loss *loss, struct tm_error *err)
{
    return db_run(sql, err, "INSERT INTO loss VALUES (NULL, ?, ?, ?, ?, ?)", "iiiti", loss->found_ms,
                  loss->span.from_ms, loss->span.to_ms, loss->what, (int64_t)loss->is_accepted);
}
