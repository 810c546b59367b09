/* groups.h: findings as people read them, one row for many hosts. No I/O. */
#pragma once

#include "collector/detect/finding.h"

struct finding_group {
    struct finding_id id;          /* of its key; stable */
    struct tm_slice labels;        /* packed: those that make the key */
    struct finding_list members;   /* the most urgent first */
    const struct finding *speaker; /* the member whose words stand for all */
    unsigned kinds;                /* a bit for each */
    struct tm_slice *hosts;        /* sorted */
    size_t host_count;
    bool has_hostless_member;
    int64_t processes;
    int64_t since_ms;

    bool is_cause;
    bool is_about_hosts; /* a cause that names no program, cgroup or the like */
    /* Names, separated by commas, of labels that it lacks and by which other groups' findings differ from its own. */
    const char *absent_labels;
};

struct finding_groups {
    struct finding_group *items; /* the most urgent first */
    size_t count;
};

/* These two sort the findings. *out borrows from them, as it does from the arena. Names are separated by commas. */

/* A cause is a family of kinds, the labels that its detector names, a reporter's --labels, and those in `also_by`,
 * which may be NULL. */
enum tm_status groups_by_cause(struct finding_list findings, const char *also_by, struct tm_arena *arena,
                               struct finding_groups *out, struct tm_error *err);
/* `kind`, `severity` and `id` count as labels. */
enum tm_status groups_by_labels(struct finding_list findings, const char *names, struct tm_arena *arena,
                                struct finding_groups *out, struct tm_error *err);

/* Whether a label is the user's own, such as `team`, and not one that Tidemark gives. */
bool groups_is_extra_label(struct tm_slice name);
/* For --alert-group-by: TM_INVALID names a label that cannot tell causes apart. */
enum tm_status groups_check_names(const char *names, struct tm_error *err);
