/* compare.h: what one process of a version costs, and two versions side by side.
 *
 * A place is a program on one host, under one user. Places differ more than versions do, and a rollout reaches some
 * first. So two versions are compared only in the places that ran both, and each place weighs the same on both sides:
 * as many processes as the second version has there.
 *
 *     place    a: each    b: each    b's processes
 *     small     10 MiB     15 MiB         30              a = (30 * 10 + 2 * 400) / 32 = 34.4 MiB
 *     large    400 MiB    405 MiB          2              b = (30 * 15 + 2 * 405) / 32 = 39.4 MiB
 *     third    900 MiB       -             -              left out
 *
 * Mappings get the same weights. All of it lives in the reader's arena. */
#pragma once

#include "collector/fleet/versions.h"
#include "common/text/json.h"

/* Bytes a process, as they vary in time. NaN without data. */
struct version_size {
    double low, typical, high; /* the quartiles */
    double drift;              /* the last value against the first, as a share */
};

struct compared_version {
    const struct version *version;
    int64_t span_ms; /* it is judged by the later half of its life in each place, but by no more than this */
    struct version_size size;
};

struct comparison {
    struct compared_version a, b;
    enum quantity measure; /* the best that both have */
    size_t shared_places;  /* 0: no place ran both, so each is the mean of its own places */
    struct readings *weights[2];
};

/* Takes each side's version and span, and fills in the rest. Valid while the readings are. */
void compare_versions(struct fleet *fleet, struct comparison *comparison);
/* One version alone. */
struct version_size compare_size_of(struct fleet *fleet, struct compared_version side, enum quantity *measure);
/* PromQL for bytes a process, by version. */
const char *compare_expression(struct fleet *fleet, enum quantity measure, struct tm_slice labels);

struct mapping_change {
    struct tm_slice name;
    double a_bytes, b_bytes;
};

/* Mappings are read from few processes and at other moments than the sizes. This row has what they leave. */
#define MAPPING_REST "[not in these mappings]"

/* The largest difference first, and each side adds up to its typical size, rounded. A mapping that a version lacks has
 * 0 bytes. None unless both have mappings. */
struct mapping_change *compare_mappings(struct fleet *fleet, const struct comparison *comparison, size_t *count);
/* As a list of {mapping, a_bytes, b_bytes}. */
void compare_write_mappings(const struct mapping_change *mappings, size_t count, struct tm_json *json);
