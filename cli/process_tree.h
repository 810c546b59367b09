/* process_tree.h: what a process and all its descendants hold. */
#pragma once

#include "common/proc/root.h"

enum tree_measure {
    TREE_ANONYMOUS, /* and swap, with pages that forks share counted once */
    TREE_NATIVE,    /* the same without the heaps of JVMs, which fill up whether or not they leak */
    TREE_HEAP,      /* of JVMs, as the last collection left it */
    TREE_SHARED,
    TREE_DESCRIPTORS,
    TREE_THREADS,
    TREE_MEASURES,
};

/* A process, as long as it runs one program. */
struct tree_member {
    int32_t pid;
    uint64_t layout; /* which exec changes */
};

struct tree_sample {
    double values[TREE_MEASURES];
    double heap_limit_bytes;   /* 0 without a JVM */
    struct tree_member grower; /* whose memory has grown most since it was first seen */
    int32_t fullest_jvm;       /* among those that take requests; 0 without one */
};

struct tree_processes {
    struct tree_process *items; /* by pid */
    size_t count, capacity;
};

struct process_tree {
    struct proc_root root;
    int32_t top; /* is a member too, unless it is we */
    struct pid_list pids;
    struct tree_processes now, before;
    size_t listings;
    double anonymous_bytes; /* in the latest sample */
};

enum tm_status process_tree_open(int32_t top, struct process_tree *out, struct tm_error *err);
/* False if no member could be read. */
bool process_tree_sample(struct process_tree *tree, struct tree_sample *out);
void process_tree_close(struct process_tree *tree);
