#include "model/subject.h"

#include "common/prom/label_filter.h"
#include "common/prom/labels.h"

const struct subject_row subject_rows[SUBJECTS] = {
    [SUBJECT_HOST] = {"host", LABEL_HOST, SUBJECT_HOST},
    [SUBJECT_CGROUP] = {"cgroup", LABEL_CGROUP "," LABELS_OF_A_PLACE "," LABEL_POD, SUBJECT_HOST},
    [SUBJECT_PROGRAM] = {"program", LABEL_PROGRAM "," LABEL_USER "," LABEL_VERSION "," LABELS_OF_A_PLACE, SUBJECT_HOST},
    [SUBJECT_PROCESS] = {"process", LABELS_OF_ONE_RUN, SUBJECT_PROGRAM},
    [SUBJECT_MAPPING] = {"mapping", LABEL_MAPPING, SUBJECT_PROGRAM},
    [SUBJECT_USER] = {"user", LABEL_USER, SUBJECT_HOST},
    [SUBJECT_MOUNT] = {"mount", LABEL_MOUNT, SUBJECT_HOST},
    [SUBJECT_SLAB_CACHE] = {"slab_cache", LABEL_CACHE, SUBJECT_HOST},
    [SUBJECT_ERLANG_NODE] = {"erlang_node", LABEL_NODE, SUBJECT_HOST},
    [SUBJECT_ERLANG_PROCESS] = {"erlang_process", LABEL_PROCESS, SUBJECT_ERLANG_NODE},
    [SUBJECT_DAEMON] = {"daemon", LABEL_DAEMON, SUBJECT_HOST},
    [SUBJECT_REPORTER] = {"reporter", "", SUBJECT_HOST},
    [SUBJECT_COLLECTOR] = {"collector", LABEL_COLLECTOR, SUBJECT_COLLECTOR},
    [SUBJECT_SOURCE] = {"source", LABEL_SOURCE, SUBJECT_COLLECTOR},
};

bool subject_parse(struct tm_slice name, enum subject *out)
{
    for (*out = 0; *out < SUBJECTS; ++*out)
        if (tm_slice_is(name, subject_rows[*out].name))
            return true;
    return false;
}

void subject_lasting_labels(struct tm_slice labels, struct tm_buffer *packed)
{
    /* The path of a pod's cgroup holds the ids of that pod and that container. */
    bool in_pod = labels_get(labels, TM_SLICE(LABEL_WORKLOAD)).len > 0;
    labels_filter(labels, LABELS_WITHOUT, in_pod ? LABELS_OF_ONE_RUN "," LABEL_CGROUP : LABELS_OF_ONE_RUN, packed);
}

bool cgroup_encloses(struct tm_slice outer, struct tm_slice inner)
{
    return outer.len && tm_slice_equal(tm_slice_take(&inner, outer.len), outer) &&
           (inner.len == 0 || outer.len == 1 || inner.ptr[0] == '/');
}
