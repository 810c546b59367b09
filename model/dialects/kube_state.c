/* kube-state-metrics, which tells what the API server knows of each container. */
#include "model/dialect.h"

#define CONTAINER "kube_pod_container_"

static const struct dialect_series series[] = {
    {SUBJECT_CGROUP, QUANTITY_MEMORY_LIMIT, .metric = CONTAINER "resource_limits", .matchers = "resource=\"memory\"",
     .zero_is_none = true},
    {SUBJECT_CGROUP, QUANTITY_STARTS, .metric = CONTAINER "status_restarts_total"},
    {SUBJECT_CGROUP, QUANTITY_ENDED_BY_OOM, .metric = CONTAINER "status_last_terminated_reason",
     .matchers = "reason=\"OOMKilled\"", .zero_is_none = true},
    {0},
};

static const struct dialect_label labels[] = {
    {LABEL_NAMESPACE, "namespace"}, {LABEL_POD, "pod"}, {LABEL_CONTAINER, "container"}, {0}};

const struct dialect dialect_kube_state = {.name = "kube-state-metrics",
                                           .title = "kube-state-metrics",
                                           .series = series,
                                           .labels = labels,
                                           .runs_elsewhere = true};
