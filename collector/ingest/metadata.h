/* metadata.h: the type, help and unit that senders last gave for each metric family. It survives a restart.
 * Threads: any. */
#pragma once

#include "collector/db/db.h"
#include "common/base/arena.h"
#include "common/prom/promtext.h"

/* Past these, a new name is ignored and a text is cut. */
enum { METADATA_MAX_NAMES = 20000, METADATA_MAX_TEXT_BYTES = 1024 };

struct metadata;

struct metadata_entry {
    struct tm_slice name; /* as the sender gave it: OpenMetrics leaves _total out of a counter's */
    enum promtext_type type;
    struct tm_slice help;
    struct tm_slice unit;
};

enum tm_status metadata_open(struct db *db, struct metadata **out, struct tm_error *err);
void metadata_close(struct metadata *metadata); /* Accepts NULL. */

/* An unknown type, and an empty help or unit, leave what is known as it is. */
void metadata_set(struct metadata *metadata, const struct metadata_entry *entry);
/* A count that grows with each change. */
uint64_t metadata_changes(struct metadata *metadata);
/* Writes what has changed to the file. */
enum tm_status metadata_save(struct metadata *metadata, struct tm_error *err);

/* Both copy into the arena. The first gives TM_NOT_FOUND for an unknown name; the second sorts by name. */
enum tm_status metadata_find(struct metadata *metadata, struct tm_slice name, struct tm_arena *arena,
                             struct metadata_entry *out, struct tm_error *err);
enum tm_status metadata_list(struct metadata *metadata, struct tm_arena *arena, struct metadata_entry **out,
                             size_t *count, struct tm_error *err);
