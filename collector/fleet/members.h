/* members.h: the values that a label has within each row of a ranking, such as a program's users. */
#pragma once

#include "collector/fleet/ranking.h"
#include "common/text/json.h"

enum { MEMBERS_LISTED = 10 };

struct members {
    size_t count;
    struct tm_slice first[MEMBERS_LISTED]; /* in order */
};

/* Among the live series of a question. One for each row, in the reader's arena; NULL on failure. */
struct members *members_read(struct ranking *ranking, struct question question, const char *label);
/* Those listed, as an array. */
void members_write(const struct members *members, struct tm_json *json);
