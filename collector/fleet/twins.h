/* twins.h: reporters that send under one host name at the same time, so that their series are mixed. */
#pragma once

#include "collector/fleet/fleet.h"

struct twins {
    struct tm_slice labels;    /* of the host */
    int64_t first_ms, last_ms; /* between these, their samples take turns */
    int64_t gap_ms;            /* between the last two turns */
    bool is_one_machine;       /* known to be two reporters on one */
};

struct twins_list {
    struct twins *items; /* in the reader's arena */
    size_t count;
};

/* Those with these labels, in the last span_ms. */
struct twins_list twins_read(struct fleet *fleet, struct tm_slice labels, int64_t span_ms);
