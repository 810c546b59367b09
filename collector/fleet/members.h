/* members.h: the values that a label has within each row of a ranking, such as a program's users. */
#pragma once

#include "collector/fleet/ranking.h"
#include "common/text/json.h"

enum { MEMBERS_LISTED = 10 };

struct members {
    size_t count;
    struct tm_slice first[MEMBERS_LISTED]; /* in order */
};

/* The live series of a question, told apart by a ranking's labels and by these. */
const struct readings *members_read(struct ranking *ranking, struct question question, const char *labels);
/* For one of those labels. One for each row, in the reader's arena; NULL on failure. */
struct members *members_count(struct ranking *ranking, const struct readings *live, const char *label);
/* Those listed, as an array. */
void members_write(const struct members *members, struct tm_json *json);
