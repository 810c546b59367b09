/* versions.h: a program's versions, and what one process of each costs. All of it lives in the reader's arena. */
#pragma once

#include "collector/history/reader.h"
#include "common/text/json.h"

struct version {
    struct tm_slice name;
    int64_t first_seen_ms;
    int64_t last_seen_ms;
    double hosts, processes; /* running now */
};

struct versions {
    struct tm_slice program;
    struct version *items; /* in order of first sighting */
    size_t count;
};

/* Private memory is what one more copy costs, but a reporter cannot always read it. */
enum measure { MEASURE_PRIVATE, MEASURE_ANONYMOUS, MEASURE_RESIDENT, MEASURES };

/* Bytes a process, as the mean over the fleet varies in time. NaN without data. */
struct version_size {
    double low, typical, high; /* the quartiles */
    double drift;              /* the last value against the first, as a share */
};

struct mapping_change {
    struct tm_slice name;
    double a_bytes, b_bytes;
};

struct version_comparison {
    enum measure measure;
    struct version_size a, b;
};

const char *measure_name(enum measure measure);

struct versions versions_read(struct reader *reader, struct tm_slice program, int64_t start_ms);
const struct version *versions_find(struct versions versions, struct tm_slice name);

/* Judges each by the later half of its life, but no more than its last a_span_ms or b_span_ms, and by the best
 * measure that both have. */
struct version_comparison versions_compare(struct reader *reader, struct tm_slice program, const struct version *a,
                                           int64_t a_span_ms, const struct version *b, int64_t b_span_ms);
/* The same for one. */
struct version_size versions_size(struct reader *reader, struct tm_slice program, const struct version *version,
                                  int64_t span_ms, enum measure *measure);
/* The query for bytes a process, by version. */
const char *versions_size_query(struct reader *reader, enum measure measure, const char *selector);

/* The largest difference first. A mapping that a version lacks has 0 bytes. None unless both have mappings. */
struct mapping_change *versions_compare_mappings(struct reader *reader, struct tm_slice program,
                                                 const struct version *a, const struct version *b, size_t *count);
/* As a list of {mapping, a_bytes, b_bytes}. */
void mappings_write_json(const struct mapping_change *mappings, size_t count, struct tm_json *json);
