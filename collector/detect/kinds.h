/* kinds.h: every kind of finding. A detector is one file that defines its descriptor, and one line here. */
#pragma once

#include "common/base/slice.h"

/* Detectors run in this order, so one may build on those above it. The database holds the names, not the numbers. */
#define FOR_EACH_DETECTOR(DO)                                   \
    DO(FINDING_HOST_SILENT, host_silent_detector)               \
    DO(FINDING_DUPLICATE_HOST, duplicate_host_detector)         \
    DO(FINDING_OOM_KILL, oom_kill_detector)                     \
    DO(FINDING_SPINNING_AT_LIMIT, spinning_at_limit_detector)   \
    DO(FINDING_PILE_UP, pile_up_detector)                       \
    DO(FINDING_DESCRIPTOR_LEAK, descriptor_leak_detector)       \
    DO(FINDING_THREAD_LEAK, thread_leak_detector)               \
    DO(FINDING_LEAK, leak_detector)                             \
    DO(FINDING_NEAR_LIMIT, near_limit_detector)                 \
    DO(FINDING_COW_GROWTH, cow_growth_detector)                 \
    DO(FINDING_IDLE_HOG, idle_hog_detector)                     \
    DO(FINDING_UPDATE_STORM, update_storm_detector)             \
    DO(FINDING_VERSION_REGRESSION, version_regression_detector) \
    DO(FINDING_COLLECTOR_TROUBLE, collector_trouble_detector)

#define DETECTOR_KIND(kind, descriptor) kind,
enum finding_kind { FOR_EACH_DETECTOR(DETECTOR_KIND) FINDING_KINDS };

struct pass;

/* The end of its name gives its unit: see evidence_unit(). */
struct evidence_field {
    const char *name;
    const char *meaning;
};

/* The API's description, the pages, the manual and --kind all walk these. */
struct detector {
    const char *name;
    const char *title;
    const char *opens_when;

    /* Findings with one cause are one row and one notification. A cause is a family of kinds, named after one of them,
     * and the few labels that are the same on every host. */
    enum finding_kind family;
    const char *cause_labels;

    const struct evidence_field *evidence; /* ended by a zeroed row */

    void (*detect)(struct pass *pass); /* NULL if history does not show it: see detect_with() */
    void (*forget)(void *memory);      /* frees what it has left in *pass->memory; NULL if it keeps nothing */
};

#define DETECTOR_DECLARATION(kind, descriptor) extern const struct detector descriptor;
FOR_EACH_DETECTOR(DETECTOR_DECLARATION)

extern const struct detector *const detectors[FINDING_KINDS];

const char *finding_kind_name(enum finding_kind kind);
bool finding_kind_parse(struct tm_slice name, enum finding_kind *out);

/* "bytes", "bytes_per_second", "per_second", "seconds", "time", "share", or "" for a count, a text or a list. */
const char *evidence_unit(const struct evidence_field *field);
