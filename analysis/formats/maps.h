/* maps.h: one process's memory by mapping, from pmap (plain, -x, -d, -X), smaps or smaps_rollup. No I/O. */
#pragma once

#include "common/base/error.h"
#include "common/base/map.h"

/* The most telling first. */
enum maps_measure {
    MAPS_PRIVATE,  /* Private_Dirty */
    MAPS_DIRTY,    /* written pages, whether shared or not */
    MAPS_WRITABLE, /* the size of writable private mappings, whether touched or not */
    MAPS_MEASURES,
};

struct maps_sizes {
    double bytes[MAPS_MEASURES];
};

/* Mappings of one name are summed. What an excerpt's total counts beyond its lines goes under "[not listed]". */
struct maps {
    struct tm_map names;
    struct maps_sizes *sizes; /* by the name's number */
    size_t capacity;
    struct maps_sizes total;
    bool has[MAPS_MEASURES];
};

bool maps_recognises(struct tm_slice text);
/* Fills a zeroed struct, which the caller frees either way. */
enum tm_status maps_read(struct tm_slice text, struct maps *out, struct tm_error *err);
void maps_free(struct maps *maps);

/* The most telling measure that both have, or MAPS_MEASURES. */
enum maps_measure maps_common_measure(const struct maps *a, const struct maps *b);
/* "private", "dirty" or "writable_private". */
const char *maps_measure_name(enum maps_measure measure);
