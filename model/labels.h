/* labels.h: the names of the labels that say who something is. Lists of them are joined by commas. */
#pragma once

#define LABEL_HOST "host"
#define LABEL_PROGRAM "program"
#define LABEL_USER "user"
#define LABEL_VERSION "version"
#define LABEL_PID "pid"
#define LABEL_CGROUP "cgroup"
#define LABEL_UNIT "unit"
#define LABEL_CONTAINER "container"
#define LABEL_NAMESPACE "namespace"
#define LABEL_WORKLOAD "workload"
#define LABEL_POD "pod"
#define LABEL_MAPPING "mapping"
/* The address at which a process is scraped. It stands in for the pid, which a client library does not give. */
#define LABEL_TARGET "target"
