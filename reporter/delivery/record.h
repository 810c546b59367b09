/* record.h: a batch as a file of the spool. No I/O.
 *
 *     | "TMSP" | version: 2 | length | CRC-32 | unchecked_base_ms | boot | body: gzipped Prometheus text |
 *        4 bytes     4          4        4              8             8
 *
 * Numbers are little-endian. The length and the CRC are of all that follows them.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/slice.h"

/* How a batch was stamped. */
struct record_clock {
    int64_t unchecked_base_ms; /* as in struct batch */
    uint64_t boot;             /* tells one boot from another; 0: unknown */
};

struct record_header {
    char bytes[32];
};

struct record_header record_header_for(struct record_clock clock, struct tm_slice body);
/* *body points into the file. TM_CORRUPT when it is torn or damaged, TM_UNSUPPORTED for an unknown version. */
enum tm_status record_open(struct tm_slice file, struct record_clock *clock, struct tm_slice *body,
                           struct tm_error *err);
