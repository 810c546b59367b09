/* suspects.h: from single processes to findings, which have no pid. */
#pragma once

#include "collector/detect/pass.h"

/* The first member of a detector's own struct. */
struct suspect {
    struct tm_slice labels; /* of its series, in the reader's arena */
    struct tm_slice key;    /* of its finding */
    double score;           /* the highest speaks for its finding */
    size_t peers;           /* in the one that is reported: how many its finding has. They lie in a row from it on */
};

/* A zeroed struct with item_size set is an empty list. */
struct suspects {
    size_t item_size;
    struct tm_buffer items;
};

/* Copies the item, whose labels and score are set. */
void suspects_add(struct pass *pass, struct suspects *suspects, struct suspect *item);

/* Calls report with the worst suspect of each finding, once their pids and pods are in the evidence. `processes` counts
 * the pids, and `pids` lists the first few for a sentence. Frees the list. */
void suspects_report(struct pass *pass, struct suspects *suspects,
                     void (*report)(struct pass *pass, const void *worst, size_t processes, const char *pids));
