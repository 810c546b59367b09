/* groups.h: findings as people read them, one row for many hosts. */
#pragma once

#include "collector/detect/finding.h"
#include "common/text/json.h"

struct finding_group {
    struct finding_id id;        /* of its key; stable */
    struct tm_slice labels;      /* packed: those that make the key */
    const char *match;           /* a selector for its members */
    struct finding_list members; /* the most urgent first */
    unsigned kinds;              /* a bit for each */
    struct tm_slice *hosts;      /* sorted */
    size_t host_count;
    int64_t processes;
    int64_t since_ms;
};

struct finding_groups {
    struct finding_group *items; /* the most urgent first */
    size_t count;
};

/* Groups by the comma-separated label names in `by`, or by cause if it is NULL. Sorts the findings, which *out
 * borrows from, as it does from the arena. */
enum tm_status groups_make(struct finding_list findings, const char *by, struct tm_arena *arena,
                           struct finding_groups *out, struct tm_error *err);

/* These write an object's members, without its braces. */
void finding_write_json(const struct finding *finding, struct tm_json *json);
void group_write_json(const struct finding_group *group, struct tm_json *json);
/* host_count, and the first `most` hosts. */
void group_write_hosts(const struct finding_group *group, size_t most, struct tm_json *json);
