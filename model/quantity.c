#include "model/quantity.h"

#define MEMORY (RESOURCE_MEMORY | RESOURCE_ADDRESS_SPACE)

const struct quantity_row quantity_rows[QUANTITIES] = {
    [QUANTITY_NONE] = {.name = ""},

    [QUANTITY_ANONYMOUS] = {"anonymous", "Anonymous", .unit = UNIT_BYTES, .stand_in = QUANTITY_RESIDENT,
                            .takes = MEMORY},
    [QUANTITY_RESIDENT] = {"resident", "Resident", .unit = UNIT_BYTES, .takes = MEMORY},
    [QUANTITY_PROPORTIONAL] = {"proportional", "Proportional", .unit = UNIT_BYTES, .stand_in = QUANTITY_ANONYMOUS,
                               .may_be_hidden = true},
    [QUANTITY_PROPORTIONAL_ANONYMOUS] = {"proportional_anonymous", "Proportional anonymous", .unit = UNIT_BYTES,
                                         .stand_in = QUANTITY_PROPORTIONAL, .may_be_hidden = true},
    [QUANTITY_PRIVATE] = {"private", "Private", .unit = UNIT_BYTES, .stand_in = QUANTITY_ANONYMOUS,
                          .may_be_hidden = true},
    [QUANTITY_SWAP] = {"swap", "Swap", .unit = UNIT_BYTES},
    [QUANTITY_VIRTUAL] = {"virtual", "Virtual", .unit = UNIT_BYTES},
    [QUANTITY_SHARED] = {"shared", "Shared", .unit = UNIT_BYTES, .takes = MEMORY | RESOURCE_TMPFS,
                         .is_of_one_member = true},
    [QUANTITY_KERNEL] = {"kernel", "Kernel", .unit = UNIT_BYTES, .takes = RESOURCE_MEMORY},
    [QUANTITY_HEAP] = {"heap", "Heap after collection", .unit = UNIT_BYTES, .takes = RESOURCE_MEMORY | RESOURCE_HEAP,
                       .is_of_one_member = true},
    [QUANTITY_HEAP_COMMITTED] = {"heap_committed", "Committed heap", .unit = UNIT_BYTES},
    [QUANTITY_LARGEST_ANONYMOUS] = {"largest_anonymous", "Anonymous memory of the largest process", .unit = UNIT_BYTES,
                                    .takes = MEMORY, .is_of_one_member = true},
    [QUANTITY_PEAK_RESIDENT] = {"peak_resident", "Peak resident", .unit = UNIT_BYTES},
    [QUANTITY_PEAK_VIRTUAL] = {"peak_virtual", "Peak virtual", .unit = UNIT_BYTES},
    [QUANTITY_MEMORY] = {"memory", "Memory", .unit = UNIT_BYTES},
    [QUANTITY_USAGE] = {"usage", "Usage with page cache", .unit = UNIT_BYTES},
    [QUANTITY_WORKING_SET] = {"working_set", "Working set", .unit = UNIT_BYTES},
    [QUANTITY_UNRECLAIMABLE] = {"unreclaimable", "Unreclaimable", .unit = UNIT_BYTES, .stand_in = QUANTITY_WORKING_SET,
                                .may_be_hidden = true, .takes = RESOURCE_MEMORY},

    [QUANTITY_TOTAL] = {"total", "Total", .unit = UNIT_BYTES},
    [QUANTITY_AVAILABLE] = {"available", "Available", .unit = UNIT_BYTES},
    [QUANTITY_FREE] = {"free", "Free", .unit = UNIT_BYTES},
    [QUANTITY_BUFFERS] = {"buffers", "Buffers", .unit = UNIT_BYTES},
    [QUANTITY_CACHED] = {"cached", "Page cache", .unit = UNIT_BYTES},
    [QUANTITY_ZFS_CACHE] = {"zfs_cache", "Reclaimable ZFS cache", .unit = UNIT_BYTES},
    [QUANTITY_SLAB] = {"slab", "Slab", .unit = UNIT_BYTES},
    [QUANTITY_SLAB_UNRECLAIMABLE] = {"slab_unreclaimable", "Unreclaimable slab", .unit = UNIT_BYTES,
                                     .takes = RESOURCE_MEMORY},
    [QUANTITY_VMALLOC] = {"vmalloc", "Vmalloc", .unit = UNIT_BYTES, .takes = RESOURCE_MEMORY},
    [QUANTITY_HUGE_PAGES] = {"huge_pages", "Huge pages", .unit = UNIT_BYTES},

    [QUANTITY_PROCESSES] = {"processes", "Processes", .unit = UNIT_COUNT},
    [QUANTITY_FORKED_PROCESSES] = {"forked_processes", "Forked processes", .unit = UNIT_COUNT},
    [QUANTITY_DESCRIPTORS] = {"descriptors", "Descriptors", .unit = UNIT_COUNT, .takes = RESOURCE_DESCRIPTORS,
                              .is_of_one_member = true},
    [QUANTITY_DESCRIPTORS_BY_TYPE] = {"descriptors_by_type", "Descriptors by type", .unit = UNIT_COUNT},
    [QUANTITY_THREADS] = {"threads", "Threads", .unit = UNIT_COUNT, .takes = RESOURCE_TASKS, .is_of_one_member = true},
    [QUANTITY_GOROUTINES] = {"goroutines", "Goroutines", .unit = UNIT_COUNT, .is_of_one_member = true},
    [QUANTITY_ZOMBIES] = {"zombies", "Zombies", .unit = UNIT_COUNT, .takes = RESOURCE_TASKS},
    [QUANTITY_RUNNABLE] = {"runnable", "Runnable", .unit = UNIT_COUNT},
    [QUANTITY_MESSAGES] = {"messages", "Messages", .unit = UNIT_COUNT},
    [QUANTITY_ENDED_BY_OOM] = {"ended_by_oom", "Last ended by the OOM killer", .unit = UNIT_COUNT},
    [QUANTITY_INFO] = {"info", "Described by its labels", .unit = UNIT_COUNT},
    [QUANTITY_RUN_INFO] = {"run_info", "Described by the labels of its run", .unit = UNIT_COUNT},

    [QUANTITY_MEMORY_LIMIT] = {"memory_limit", "Memory limit", .unit = UNIT_BYTES, .is_of_one_member = true},
    [QUANTITY_INHERITED_LIMIT] = {"inherited_limit", "Tightest memory limit", .unit = UNIT_BYTES,
                                  .stand_in = QUANTITY_MEMORY_LIMIT, .is_of_one_member = true},
    [QUANTITY_THROTTLE_LIMIT] = {"throttle_limit", "Throttling mark", .unit = UNIT_BYTES, .is_of_one_member = true},
    [QUANTITY_ADDRESS_LIMIT] = {"address_limit", "Address-space limit", .unit = UNIT_BYTES, .is_of_one_member = true},
    [QUANTITY_HEAP_LIMIT] = {"heap_limit", "Heap limit", .unit = UNIT_BYTES, .is_of_one_member = true},
    [QUANTITY_DESCRIPTOR_LIMIT] = {"descriptor_limit", "Descriptor limit", .unit = UNIT_COUNT,
                                   .is_of_one_member = true},
    [QUANTITY_THREAD_LIMIT] = {"thread_limit", "Thread limit", .unit = UNIT_COUNT, .is_of_one_member = true},

    [QUANTITY_STARTS] = {"starts", "Starts", .unit = UNIT_EVENTS},
    [QUANTITY_EXITS] = {"exits", "Exits", .unit = UNIT_EVENTS},
    [QUANTITY_FORKS] = {"forks", "Forks", .unit = UNIT_EVENTS},
    [QUANTITY_PAGE_FAULTS] = {"page_faults", "Page faults", .unit = UNIT_EVENTS},
    [QUANTITY_CPU] = {"cpu", "CPU seconds", .unit = UNIT_EVENTS},
    [QUANTITY_OOM_KILLS] = {"oom_kills", "OOM kills", .unit = UNIT_EVENTS},
    [QUANTITY_OOM_EVENTS] = {"oom_events", "Times at the limit", .unit = UNIT_EVENTS},
    [QUANTITY_THROTTLINGS] = {"throttlings", "Times throttled", .unit = UNIT_EVENTS},
    [QUANTITY_REDUCTIONS] = {"reductions", "Reductions", .unit = UNIT_EVENTS},
    [QUANTITY_UPDATES] = {"updates", "Updates", .unit = UNIT_EVENTS},
    [QUANTITY_BACKLOG] = {"backlog", "Late updates", .unit = UNIT_EVENTS},

    [QUANTITY_START_TIME] = {"start_time", "Start", .unit = UNIT_TIME, .is_of_one_member = true},
    [QUANTITY_OLDEST_START_TIME] = {"oldest_start_time", "Start of the oldest process", .unit = UNIT_TIME,
                                    .is_of_one_member = true},
    [QUANTITY_INTERVAL] = {"interval", "Interval", .unit = UNIT_SECONDS},
    [QUANTITY_CLOCK_OFFSET] = {"clock_offset", "Clock offset", .unit = UNIT_SECONDS},
};

bool quantity_parse(struct tm_slice name, enum quantity *out)
{
    for (*out = QUANTITY_NONE + 1; *out < QUANTITIES; ++*out)
        if (tm_slice_is(name, quantity_rows[*out].name))
            return true;
    return false;
}

const char *quantity_unit_name(enum quantity_unit unit)
{
    static const char *const names[] = {"bytes", "count", "events", "seconds", "time"};
    return names[unit];
}
