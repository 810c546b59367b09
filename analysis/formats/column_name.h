/* column_name.h: what the name of a column or of a label says, as in "RSS (MB)", "time_ms" and "heapUsedKB". */
#pragma once

#include "common/base/slice.h"

#define COLUMN_TIME_WORDS \
    "time timestamp timestamps datetime date elapsed uptime runtime etime etimes epoch unix ts t zeit"
/* The columns that ps, top and /proc give in KiB, mostly without saying so. */
#define COLUMN_KIBIBYTE_WORDS "rss rsz vsz vsize res virt pss uss vmrss vmsize vmdata vmhwm rssanon"

/* Words end at anything but a letter, and where a capital follows two small letters. Empty when none is left. */
struct tm_slice column_name_take_word(struct tm_slice *rest);
/* Whether one of a name's words is among the space-separated `words`, in any letter case. */
bool column_name_has(struct tm_slice name, const char *words);
/* What unit_of() makes of the last word that it knows; else 0. */
double column_name_unit(struct tm_slice name, double (*unit_of)(struct tm_slice word));
/* Whether it is the wanted name, in any letter case, with or without a unit in brackets. */
bool column_name_is(struct tm_slice name, struct tm_slice wanted);
