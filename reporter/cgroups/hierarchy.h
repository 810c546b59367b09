/* hierarchy.h: the mounted tree of cgroups, and where in it a process's path lies. Threads: one at a time.
 *
 * /proc/PID/cgroup gives paths from the root of the reader's cgroup namespace. In a container whose own cgroup is
 * /system.slice/docker-1.scope, the service /system.slice/db.service reads /../db.service. So the reporter looks for
 * itself in the mounted tree, and learns from that where its namespace begins. */
#pragma once

#include <dirent.h>

#include "common/base/buffer.h"

enum { CGROUP_MAX_PATH_BYTES = 1024 };

/* v1 writes "no limit" as a number near 2^63. */
#define CGROUP_NO_LIMIT_FROM (UINT64_C(1) << 62)

/* "/" for the root, else "/a/b". */
struct cgroup_path {
    char text[CGROUP_MAX_PATH_BYTES];
};

struct cgroup_hierarchy {
    int version;
    int memory; /* the folder of the tree that accounts for memory, or -1 */
    int pids;   /* that of v1's separate tree for pids, or -1 */

    bool found_self;
    struct cgroup_path namespace_root; /* where paths begin in the tree; empty at its root */
    struct cgroup_path mount_root;     /* or, when only a branch is mounted, the path of that */
    size_t unmounted_paths;            /* how often a path led out of the mounted tree */
    struct tm_buffer text;
};

/* `root` is where the hierarchies are mounted, or the one that has the memory controller. It need not exist. */
void cgroup_hierarchy_open(const char *root, struct cgroup_hierarchy *out);
void cgroup_hierarchy_close(struct cgroup_hierarchy *hierarchy);

/* The place in the mounted tree of a path that process `pid` shows. A path outside the tree stays as it is. */
struct cgroup_path cgroup_hierarchy_resolve(struct cgroup_hierarchy *hierarchy, struct tm_slice shown, int32_t pid);

/* The lowest limit on memory that this cgroup sets itself, or PROC_ABSENT. */
uint64_t cgroup_hierarchy_own_limit(struct cgroup_hierarchy *hierarchy, const char *path);

/* A limit as a file has it. PROC_ABSENT for none. */
uint64_t cgroup_parse_limit(struct tm_slice text);
/* Whether a folder's entry is a cgroup in which something can run. */
bool cgroup_is_child(DIR *folder, const struct dirent *entry);
