/* faulty_vfs.h: a SQLite VFS over the real one that fails the Nth change to a file, or cuts the power there. */
#pragma once

#include <pthread.h>
#include <sqlite3.h>

#include "common/base/buffer.h"

#define FAULTY_VFS "faulty"

enum fault {
    FAULT_IO_ERROR,  /* that call alone fails */
    FAULT_DISK_FULL, /* every write from then on fails */
    FAULT_POWER_CUT, /* every change from then on fails, and what was not synced is at risk */
};

struct faulty_vfs {
    sqlite3_vfs vfs;
    sqlite3_vfs *real;
    pthread_mutex_t lock;
    enum fault fault;
    int countdown; /* changes until the fault; 0 for none */
    bool struck;
    struct unsynced *changes;
    size_t change_count, change_capacity;
};

void faulty_vfs_register(struct faulty_vfs *faulty);
void faulty_vfs_unregister(struct faulty_vfs *faulty);
void faulty_vfs_arm(struct faulty_vfs *faulty, enum fault fault, int nth);
/* Returns whether the fault struck. */
bool faulty_vfs_disarm(struct faulty_vfs *faulty);
/* With all files closed: undoes the changes that were never synced; with a seed other than 0, a random half of them. */
void faulty_vfs_drop_unsynced(struct faulty_vfs *faulty, uint64_t seed);
