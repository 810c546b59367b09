/* samples_table.h: the store as a SQLite virtual table, samples(name, labels, time_ms, value).
 *
 * `labels` is a JSON object without the name. NaN is NULL, as everywhere in SQLite, and staleness markers are left out.
 * A condition on `name` or `time_ms` narrows what is read. */
#pragma once

#include "collector/store/store.h"

/* The store must outlive the connection's statements. */
enum tm_status samples_table_register(sqlite3 *sql, struct store *store, struct tm_error *err);
