/* Prometheus's node exporter, with its default collectors. */
#include "model/dialect.h"

#define TMPFS "fstype=\"tmpfs\""

static const struct dialect_series series[] = {
    {SUBJECT_HOST, QUANTITY_TOTAL, .metric = "node_memory_MemTotal_bytes"},
    {SUBJECT_HOST, QUANTITY_AVAILABLE, .metric = "node_memory_MemAvailable_bytes"},
    {SUBJECT_HOST, QUANTITY_FREE, .metric = "node_memory_MemFree_bytes"},
    {SUBJECT_HOST, QUANTITY_BUFFERS, .metric = "node_memory_Buffers_bytes"},
    {SUBJECT_HOST, QUANTITY_CACHED, .metric = "node_memory_Cached_bytes"},
    {SUBJECT_HOST, QUANTITY_ZFS_CACHE, .metric = "node_zfs_arc_size"},
    {SUBJECT_HOST, QUANTITY_ZFS_CACHE, .metric = "node_zfs_arc_c_min", .is_subtracted = true},
    {SUBJECT_HOST, QUANTITY_ANONYMOUS, .metric = "node_memory_AnonPages_bytes"},
    {SUBJECT_HOST, QUANTITY_SHARED, .metric = "node_memory_Shmem_bytes"},
    {SUBJECT_HOST, QUANTITY_KERNEL, .metric = "node_memory_SUnreclaim_bytes"},
    {SUBJECT_HOST, QUANTITY_KERNEL, .metric = "node_memory_PageTables_bytes"},
    {SUBJECT_HOST, QUANTITY_KERNEL, .metric = "node_memory_VmallocUsed_bytes"},
    {SUBJECT_HOST, QUANTITY_KERNEL, .metric = "node_memory_Percpu_bytes"},
    {SUBJECT_HOST, QUANTITY_SLAB, .metric = "node_memory_Slab_bytes"},
    {SUBJECT_HOST, QUANTITY_SLAB_UNRECLAIMABLE, .metric = "node_memory_SUnreclaim_bytes"},
    {SUBJECT_HOST, QUANTITY_VMALLOC, .metric = "node_memory_VmallocUsed_bytes"},
    {SUBJECT_HOST, QUANTITY_HUGE_PAGES, .metric = "node_memory_Hugetlb_bytes"},
    {SUBJECT_HOST, QUANTITY_SWAP, .metric = "node_memory_SwapTotal_bytes"},
    {SUBJECT_HOST, QUANTITY_SWAP, .metric = "node_memory_SwapFree_bytes", .is_subtracted = true},
    {SUBJECT_HOST, QUANTITY_FORKS, .metric = "node_forks_total"},
    {SUBJECT_HOST, QUANTITY_PAGE_FAULTS, .metric = "node_vmstat_pgfault"},
    {SUBJECT_HOST, QUANTITY_OOM_KILLS, .metric = "node_vmstat_oom_kill"},
    {SUBJECT_HOST, QUANTITY_START_TIME, .metric = "node_boot_time_seconds"},
    {SUBJECT_MOUNT, QUANTITY_TOTAL, .metric = "node_filesystem_size_bytes", .matchers = TMPFS},
    {SUBJECT_MOUNT, QUANTITY_SHARED, .metric = "node_filesystem_size_bytes", .matchers = TMPFS},
    {SUBJECT_MOUNT, QUANTITY_SHARED, .metric = "node_filesystem_free_bytes", .matchers = TMPFS, .is_subtracted = true},
    {0},
};

static const struct dialect_label labels[] = {{LABEL_MOUNT, "mountpoint"}, {0}};

const struct dialect dialect_node_exporter = {
    .name = "node-exporter", .title = "the node exporter", .series = series, .labels = labels};
