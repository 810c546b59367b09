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

#define LABEL_RUNTIME "runtime"
#define LABEL_PIDS_CGROUP "pids_cgroup"
#define LABEL_MOUNT "mount"
#define LABEL_CACHE "cache"
#define LABEL_NODE "node"
#define LABEL_PROCESS "process"
#define LABEL_DAEMON "daemon"
#define LABEL_TYPE "type"
#define LABEL_KIND "kind"
#define LABEL_COLLECTOR "collector"
#define LABEL_SOURCE "source"
#define LABEL_BOOT "boot"
#define LABELS_OF_A_REPORTERS_RUN "machine," LABEL_BOOT ",run"
/* On a finding about the collector: what is wrong, and where it forwards to. */
#define LABEL_TROUBLE "trouble"
#define LABEL_DESTINATION "destination"

/* Any other label on a reporter's series was given to it with --label. */
#define LABELS_OF_THE_MODEL                                                                                          \
    "host,program,user,version,pid,cgroup,unit,container,namespace,workload,pod,mapping,target,runtime,mount,cache," \
    "node,process,daemon,type,pool,collector,source"

/* The reporter's one program for all those past its limit of series. */
#define PROGRAM_OTHER "[other]"
