/* subject.h: the things that Tidemark watches, and the labels that tell one from another. */
#pragma once

#include "common/base/buffer.h"
#include "model/labels.h"

enum subject {
    SUBJECT_HOST,
    SUBJECT_CGROUP, /* a service, a container, or whatever else has a cgroup of its own */
    SUBJECT_PROGRAM,
    SUBJECT_PROCESS,
    SUBJECT_MAPPING,
    SUBJECT_USER,
    SUBJECT_MOUNT,
    SUBJECT_SLAB_CACHE,
    SUBJECT_ERLANG_NODE,
    SUBJECT_ERLANG_PROCESS,
    SUBJECT_DAEMON,
    SUBJECT_REPORTER,
    SUBJECT_COLLECTOR,
    SUBJECT_SOURCE,
    SUBJECTS,
};

struct subject_row {
    const char *name;
    const char *labels;  /* those that it adds to its parent's */
    enum subject parent; /* itself, at the top */
};

extern const struct subject_row subject_rows[SUBJECTS];

/* The labels that differ from one run of a thing to the next. They are evidence, and no part of a finding's name. */
#define LABELS_OF_ONE_RUN LABEL_PID "," LABEL_POD "," LABEL_TARGET

/* Those that name the service, container or workload that something runs in. */
#define LABELS_OF_A_PLACE LABEL_UNIT "," LABEL_NAMESPACE "," LABEL_WORKLOAD "," LABEL_CONTAINER

bool subject_parse(struct tm_slice name, enum subject *out);

/* Appends the packed labels that stay the same across restarts. */
void subject_lasting_labels(struct tm_slice labels, struct tm_buffer *packed);

/* Whether the cgroup at `outer` is the one at `inner`, or lies above it. */
bool cgroup_encloses(struct tm_slice outer, struct tm_slice inner);
