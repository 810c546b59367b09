/* rebuild.h: makes whole segments from the parts and rows that a salvage has copied.
 *
 * A segment that lacks anything is written anew from its blocks, which need nothing else to be read. Parts with neither
 * a row nor a description are garbage, unless damage may have taken both: then they are adopted as a segment. */
#pragma once

#include "collector/db/db.h"

/* In which tables the source had lost rows. */
struct rebuild_damage {
    bool in_segments;
    bool in_parts;
};

/* Each loss is recorded, and reported in a sentence. */
enum tm_status rebuild_segments(struct db *db, struct rebuild_damage damage,
                                void (*report)(void *context, const char *loss), void *context, struct tm_error *err);
