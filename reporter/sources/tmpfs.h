/* tmpfs.h: the series of the host's tmpfs mounts, whose files are memory that belongs to no process. */
#pragma once

#include "common/proc/root.h"
#include "reporter/samples.h"

/* Those that are reported. A zeroed struct has none. */
struct tmpfs_mounts {
    struct tmpfs_mount *items;
    size_t count;
    size_t capacity;
};

/* Reads the lists of mounts, which are long on a host with containers, for those that have begun to hold files. */
void tmpfs_find(struct proc_root *root, struct tmpfs_mounts *mounts);
void tmpfs_sample(const struct proc_root *root, struct tmpfs_mounts *mounts, struct samples *samples);
void tmpfs_free(struct tmpfs_mounts *mounts);
