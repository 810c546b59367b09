/* quantity.h: what can be asked of a subject. A dialect says which series give it. */
#pragma once

#include "common/base/slice.h"

enum quantity {
    QUANTITY_NONE,

    /* Memory */
    QUANTITY_ANONYMOUS,
    QUANTITY_RESIDENT,
    QUANTITY_PROPORTIONAL,
    QUANTITY_PROPORTIONAL_ANONYMOUS,
    QUANTITY_PRIVATE,
    QUANTITY_SWAP,
    QUANTITY_VIRTUAL,
    QUANTITY_SHARED,
    QUANTITY_KERNEL,
    QUANTITY_HEAP,
    QUANTITY_HEAP_COMMITTED,
    QUANTITY_LARGEST_ANONYMOUS,
    QUANTITY_PEAK_RESIDENT,
    QUANTITY_PEAK_VIRTUAL,
    QUANTITY_MEMORY, /* as a runtime counts it */
    QUANTITY_USAGE,
    QUANTITY_WORKING_SET,
    QUANTITY_UNRECLAIMABLE,

    /* The parts of a host's memory */
    QUANTITY_TOTAL,
    QUANTITY_AVAILABLE,
    QUANTITY_FREE,
    QUANTITY_BUFFERS,
    QUANTITY_CACHED,
    QUANTITY_ZFS_CACHE,
    QUANTITY_SLAB,
    QUANTITY_SLAB_UNRECLAIMABLE,
    QUANTITY_VMALLOC,
    QUANTITY_HUGE_PAGES,

    /* Counts */
    QUANTITY_PROCESSES,
    QUANTITY_FORKED_PROCESSES,
    QUANTITY_DESCRIPTORS,
    QUANTITY_DESCRIPTORS_BY_TYPE,
    QUANTITY_THREADS,
    QUANTITY_GOROUTINES,
    QUANTITY_ZOMBIES,
    QUANTITY_RUNNABLE,
    QUANTITY_MESSAGES,
    QUANTITY_ENDED_BY_OOM,
    QUANTITY_INFO,
    QUANTITY_RUN_INFO,

    /* Limits */
    QUANTITY_MEMORY_LIMIT,
    QUANTITY_INHERITED_LIMIT,
    QUANTITY_THROTTLE_LIMIT,
    QUANTITY_ADDRESS_LIMIT,
    QUANTITY_HEAP_LIMIT,
    QUANTITY_DESCRIPTOR_LIMIT,
    QUANTITY_THREAD_LIMIT,

    /* Counters */
    QUANTITY_STARTS,
    QUANTITY_EXITS,
    QUANTITY_FORKS,
    QUANTITY_PAGE_FAULTS,
    QUANTITY_CPU,
    QUANTITY_OOM_KILLS,
    QUANTITY_OOM_EVENTS,
    QUANTITY_THROTTLINGS,
    QUANTITY_REDUCTIONS,
    QUANTITY_UPDATES,
    QUANTITY_BACKLOG,

    /* Times */
    QUANTITY_START_TIME,
    QUANTITY_OLDEST_START_TIME,
    QUANTITY_INTERVAL,
    QUANTITY_CLOCK_OFFSET,

    QUANTITIES,
};

enum quantity_unit { UNIT_BYTES, UNIT_COUNT, UNIT_EVENTS /* a counter */, UNIT_SECONDS, UNIT_TIME };

/* What can run out. */
enum resource {
    RESOURCE_MEMORY = 1 << 0,
    RESOURCE_ADDRESS_SPACE = 1 << 1,
    RESOURCE_HEAP = 1 << 2,
    RESOURCE_TMPFS = 1 << 3,
    RESOURCE_DESCRIPTORS = 1 << 4,
    RESOURCE_TASKS = 1 << 5,
};

struct quantity_row {
    const char *name;
    const char *title;
    enum quantity_unit unit;
    unsigned takes;         /* the resources that its growth uses up */
    enum quantity stand_in; /* the next best, where this one is not given */
    bool may_be_hidden;     /* an exporter that has it may lack it for some subjects, as without a privilege */
    bool is_of_one_member;  /* a program's is that of its largest process, and not their sum */
};

extern const struct quantity_row quantity_rows[QUANTITIES];

bool quantity_parse(struct tm_slice name, enum quantity *out);
const char *quantity_unit_name(enum quantity_unit unit);
