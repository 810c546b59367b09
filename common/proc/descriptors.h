/* descriptors.h: how many descriptors a process holds, and of what types. No path or address is kept. */
#pragma once

#include "common/proc/root.h"

enum descriptor_type {
    DESCRIPTOR_FILE,
    DESCRIPTOR_DELETED,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_MEMFD,
    DESCRIPTOR_DEVICE,
    DESCRIPTOR_EVENTFD,
    DESCRIPTOR_EPOLL,
    DESCRIPTOR_TIMER,
    DESCRIPTOR_INOTIFY,
    DESCRIPTOR_OTHER,
    DESCRIPTOR_TYPE_COUNT
};

const char *descriptor_type_name(enum descriptor_type type);

/* From Linux 6.2 this is one system call, open to any user. Before, it lists them, if `may_list`.
 * PROC_ABSENT when they cannot be counted. */
uint64_t descriptors_count(const struct proc_root *root, int32_t pid, bool may_list);

struct descriptor_survey {
    uint64_t by_type[DESCRIPTOR_TYPE_COUNT];
    uint64_t shared_bytes; /* in memfds and deleted files of /dev/shm, mapped or not */
};

/* Looks at about 2,000 at most, and scales what it finds to `count`, which is what descriptors_count() gave.
 * Another user's process needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH. */
bool descriptors_survey(const struct proc_root *root, int32_t pid, uint64_t count, struct descriptor_survey *out);
