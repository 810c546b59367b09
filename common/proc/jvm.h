/* jvm.h: a HotSpot JVM's heap, from the counters that it keeps in /tmp/hsperfdata_USER/PID. It does not disturb the
 * JVM, and works across pid and mount namespaces. Another user's JVM needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.
 *
 *     struct jvm_counters counters;
 *     struct jvm_heap heap;
 *     if (jvm_find_counters(root, pid, &counters))             once
 *         while (jvm_read_heap(root, pid, &counters, &heap))   as often as wanted
 *             ...
 */
#pragma once

#include "common/proc/root.h"

struct jvm_heap {
    /* What the last collection left. Until an old collection, that includes garbage which was promoted. */
    uint64_t used_bytes;
    uint64_t committed_bytes;
    uint64_t limit_bytes; /* -Xmx, given or not */
    bool collecting;      /* then `used_bytes` may be from before the collection, with all its garbage */
    bool takes_requests;  /* as from jcmd; false under -XX:+DisableAttachMechanism */
};

/* Where one JVM's file is. */
struct jvm_counters {
    char folder[48];
    uint32_t uid;
    int32_t own_pid; /* in its own namespace */
};

/* False for any other process, and for a JVM run with -XX:-UsePerfData or -XX:+PerfDisableSharedMem. */
bool jvm_find_counters(struct proc_root *root, int32_t pid, struct jvm_counters *out);
bool jvm_read_heap(struct proc_root *root, int32_t pid, const struct jvm_counters *counters, struct jvm_heap *out);

/* From the file's content. No I/O. False if it is damaged, or the JVM has not set up its heap yet. */
bool jvm_parse_heap(struct tm_slice file, struct jvm_heap *out);
