/* cAdvisor, inside the kubelet or on its own beside Docker. */
#include "model/dialect.h"

/* The working set holds active page cache, so it is container_memory_rss that counts against the limit. */
static const struct dialect_series series[] = {
    {SUBJECT_CGROUP, QUANTITY_ANONYMOUS, .metric = "container_memory_rss"},
    {SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, .metric = "container_memory_rss"},
    {SUBJECT_CGROUP, QUANTITY_USAGE, .metric = "container_memory_usage_bytes"},
    {SUBJECT_CGROUP, QUANTITY_SWAP, .metric = "container_memory_swap"},
    {SUBJECT_CGROUP, QUANTITY_MEMORY_LIMIT, .metric = "container_spec_memory_limit_bytes", .zero_is_none = true},
    {SUBJECT_CGROUP, QUANTITY_OOM_KILLS, .metric = "container_oom_events_total"},
    {SUBJECT_CGROUP, QUANTITY_DESCRIPTORS, .metric = "container_file_descriptors", .zero_is_none = true},
    {SUBJECT_CGROUP, QUANTITY_THREADS, .metric = "container_threads", .zero_is_none = true},
    {SUBJECT_CGROUP, QUANTITY_THREAD_LIMIT, .metric = "container_threads_max", .zero_is_none = true},
    {SUBJECT_CGROUP, QUANTITY_START_TIME, .metric = "container_start_time_seconds"},
    {0},
};

static const struct dialect_label pod_labels[] = {
    {LABEL_NAMESPACE, "namespace"}, {LABEL_POD, "pod"}, {LABEL_CONTAINER, "container"}, {0}};
static const struct dialect_label docker_labels[] = {{LABEL_CONTAINER, "name"}, {0}};

/* The pod's own cgroup has no container's name, and the pause container has none or "POD". */
const struct dialect dialect_kubelet = {.name = "kubelet",
                                        .title = "the kubelet",
                                        .series = series,
                                        .labels = pod_labels,
                                        .matchers = "pod!=\"\",container!=\"\",container!=\"POD\"",
                                        .restarts_overlap = true};

const struct dialect dialect_cadvisor = {.name = "cadvisor",
                                         .title = "cAdvisor",
                                         .series = series,
                                         .labels = docker_labels,
                                         .matchers = "pod=\"\",name!=\"\"",
                                         .restarts_overlap = true};
