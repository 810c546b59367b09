/* name_clash.h: reporters that send under one host name at the same time, so that their series are mixed. */
#pragma once

#include "collector/fleet/fleet.h"

struct name_clash {
    struct tm_slice labels;    /* of the host */
    int64_t first_ms, last_ms; /* between these, their samples take turns */
    int64_t gap_ms;            /* between the last two turns */
    bool is_one_machine;       /* known to be two reporters on one */
};

struct name_clashes {
    struct name_clash *items; /* in the reader's arena */
    size_t count;
};

/* Those with these labels, in the last span_ms. */
struct name_clashes name_clashes_read(struct fleet *fleet, struct tm_slice labels, int64_t span_ms);
