/* label_index.h: the values that a label has had, from history's index alone. */
#pragma once

#include "collector/fleet/fleet.h"

/* A zeroed struct is an empty one. */
struct label_index {
    struct tm_map values;
    unsigned *dialects; /* for each value, a bit for each of dialects[] that has it */
    size_t capacity;
    size_t enough; /* unless 0, reading may stop at that many */
};

#define DIALECTS_OWN 1U
#define DIALECTS_ALL (~0U)

/* Adds those of the question's series since start_ms, in the dialects that `asked` has a bit for. An index is coarse,
 * so a few may have no sample in that time. The question's `any_of` is not used. */
void label_index_read(struct fleet *fleet, struct question question, const char *label, int64_t start_ms,
                      unsigned asked, struct label_index *names);
bool label_index_has_enough(const struct label_index *names);
void label_index_free(struct label_index *names);
