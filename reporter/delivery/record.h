/* record.h: a batch as a file of the spool. No I/O.
 *
 *     | "TMSP" | version: 1 | length | CRC-32 of the body | body: gzipped Prometheus text |
 *        4 bytes     4          4              4              numbers are little-endian
 */
#pragma once

#include "common/error.h"
#include "common/slice.h"

struct record_header {
    char bytes[16];
};

struct record_header record_header_for(struct tm_slice body);
/* *body points into the file. TM_CORRUPT when it is torn or damaged, TM_UNSUPPORTED for another version. */
enum tm_status record_open(struct tm_slice file, struct tm_slice *body, struct tm_error *err);
