/* What an application says of itself through a client library: Prometheus's for Go, Java, Python and Node, or
 * Micrometer. */
#include "model/dialect.h"

#define HEAP "area=\"heap\""

static const struct dialect_series prometheus[] = {
    {SUBJECT_PROCESS, QUANTITY_RESIDENT, .metric = "process_resident_memory_bytes"},
    {SUBJECT_PROCESS, QUANTITY_VIRTUAL, .metric = "process_virtual_memory_bytes"},
    {SUBJECT_PROCESS, QUANTITY_ADDRESS_LIMIT, .metric = "process_virtual_memory_max_bytes", .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_DESCRIPTORS, .metric = "process_open_fds"},
    {SUBJECT_PROCESS, QUANTITY_DESCRIPTOR_LIMIT, .metric = "process_max_fds", .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_CPU, .metric = "process_cpu_seconds_total"},
    {SUBJECT_PROCESS, QUANTITY_START_TIME, .metric = "process_start_time_seconds"},
    {SUBJECT_PROCESS, QUANTITY_PROCESSES, .metric = "process_start_time_seconds", .is_counted = true},

    /* Go and Node give the heap as it stands. Its floor is what a collection leaves. */
    {SUBJECT_PROCESS, QUANTITY_HEAP, .metric = "go_memstats_heap_alloc_bytes"},
    {SUBJECT_PROCESS, QUANTITY_THREADS, .metric = "go_threads"},
    {SUBJECT_PROCESS, QUANTITY_GOROUTINES, .metric = "go_goroutines"},
    {SUBJECT_PROCESS, QUANTITY_INFO, .metric = "go_info", .runtime = "go"},
    {SUBJECT_PROCESS, QUANTITY_HEAP, .metric = "nodejs_heap_size_used_bytes"},
    {SUBJECT_PROCESS, QUANTITY_INFO, .metric = "nodejs_version_info", .runtime = "node"},
    {SUBJECT_PROCESS, QUANTITY_INFO, .metric = "python_info", .runtime = "python"},

    /* The Java client renamed some series in 1.0. Micrometer has the new names too, for each pool by `id`. */
    {SUBJECT_PROCESS, QUANTITY_HEAP, .metric = "jvm_memory_pool_collection_used_bytes", .parts = "pool",
     .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT, .metric = "jvm_memory_max_bytes", .matchers = HEAP ",id=\"\"",
     .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT, .metric = "jvm_memory_bytes_max", .matchers = HEAP, .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, .metric = "jvm_memory_committed_bytes", .matchers = HEAP ",id=\"\""},
    {SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, .metric = "jvm_memory_bytes_committed", .matchers = HEAP},
    {SUBJECT_PROCESS, QUANTITY_THREADS, .metric = "jvm_threads_current"},
    {SUBJECT_PROCESS, QUANTITY_INFO, .metric = "jvm_threads_current", .is_counted = true, .runtime = "jvm"},
    {0},
};

/* The heap and its limit are the old generation's, and the first is 0 until that has been collected. */
static const struct dialect_series micrometer[] = {
    {SUBJECT_PROCESS, QUANTITY_HEAP, .metric = "jvm_gc_live_data_size_bytes", .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_HEAP_LIMIT, .metric = "jvm_gc_max_data_size_bytes", .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, .metric = "jvm_memory_committed_bytes", .matchers = HEAP ",id!=\"\"",
     .parts = "id"},
    {SUBJECT_PROCESS, QUANTITY_THREADS, .metric = "jvm_threads_live_threads"},
    {SUBJECT_PROCESS, QUANTITY_DESCRIPTORS, .metric = "process_files_open_files"},
    {SUBJECT_PROCESS, QUANTITY_DESCRIPTOR_LIMIT, .metric = "process_files_max_files", .zero_is_none = true},
    {SUBJECT_PROCESS, QUANTITY_INFO, .metric = "jvm_threads_live_threads", .is_counted = true, .runtime = "jvm"},
    {0},
};

static const struct dialect_label labels[] = {
    {LABEL_PROGRAM, DIALECT_JOB}, {LABEL_TARGET, DIALECT_INSTANCE}, {LABEL_NAMESPACE, "namespace"},
    {LABEL_POD, "pod"},           {LABEL_CONTAINER, "container"},   {0},
};

const struct dialect dialect_client_library = {.name = "client-library",
                                               .title = "a Prometheus client library",
                                               .series = prometheus,
                                               .labels = labels,
                                               .adds_up_to_programs = true};

const struct dialect dialect_micrometer = {
    .name = "micrometer", .title = "Micrometer", .series = micrometer, .labels = labels, .adds_up_to_programs = true};
