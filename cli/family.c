#include "cli/family.h"

#include "common/base/files.h"
#include "common/proc/pid.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct relative {
    uint64_t pid, parent;
    enum { KIN_UNKNOWN, KIN_OURS, KIN_OTHER } kin;
};

static bool read_process_file(struct family *family, int proc, uint64_t pid, const char *name)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%" PRIu64 "/%s", pid, name);
    return file_read_small(proc, path, &family->file);
}

static int by_pid(const void *left, const void *right)
{
    const struct relative *a = left, *b = right;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static void list_processes(struct family *family, DIR *proc)
{
    family->count = 0;
    for (struct dirent *entry; (entry = readdir(proc));) {
        struct tm_slice name = tm_slice_of(entry->d_name);
        struct proc_stat stat;
        uint64_t pid;
        if (tm_slice_take_u64(&name, &pid) && read_process_file(family, dirfd(proc), pid, "stat") &&
            proc_parse_stat(tm_buffer_slice(&family->file), &stat) &&
            TM_RESERVE(family->processes, family->capacity, family->count + 1))
            family->processes[family->count++] = (struct relative){pid, stat.parent, KIN_UNKNOWN};
    }
    if (family->count)
        qsort(family->processes, family->count, sizeof *family->processes, by_pid);
}

static struct relative *parent_of(const struct family *family, const struct relative *child)
{
    return bsearch(&(struct relative){.pid = child->parent}, family->processes, family->count, sizeof *child, by_pid);
}

/* Climbs to the first ancestor whose side is known. The climb is marked as it goes, since a listing made while pids are
 * reused can hold a loop. */
static bool is_ours(const struct family *family, struct relative *process, uint64_t self)
{
    struct relative *top = process;
    for (; top && top->kin == KIN_UNKNOWN; top = parent_of(family, top)) {
        top->kin = top->parent == self ? KIN_OURS : KIN_OTHER;
        if (top->kin == KIN_OURS)
            break;
    }
    if (!top || top->kin != KIN_OURS)
        return false;
    for (; process != top; process = parent_of(family, process))
        process->kin = KIN_OURS;
    return true;
}

static uint64_t anonymous_bytes(struct family *family, int proc, uint64_t pid, bool may_share)
{
    static const char *const names[] = {"Pss_Anon", "SwapPss"};
    uint64_t shares[] = {PROC_ABSENT, PROC_ABSENT};
    /* Shares cost a walk of the page tables, and a set-uid child hides them. */
    if (may_share && read_process_file(family, proc, pid, "smaps_rollup"))
        proc_parse_fields(tm_buffer_slice(&family->file), names, TM_COUNT(names), shares);
    if (shares[0] != PROC_ABSENT)
        return shares[0] + proc_or_zero(shares[1]);
    if (!read_process_file(family, proc, pid, "status"))
        return PROC_ABSENT;
    return proc_parse_status(tm_buffer_slice(&family->file)).anonymous_bytes;
}

bool family_measure(struct family *family, double *bytes)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return false;
    list_processes(family, proc);
    size_t members = 0, measured = 0;
    uint64_t self = (uint64_t)getpid();
    for (size_t i = 0; i < family->count; i++)
        members += is_ours(family, &family->processes[i], self);

    *bytes = 0;
    for (size_t i = 0; i < family->count; i++) {
        if (family->processes[i].kin != KIN_OURS)
            continue;
        uint64_t own = anonymous_bytes(family, dirfd(proc), family->processes[i].pid, members > 1);
        measured += own != PROC_ABSENT;
        *bytes += (double)proc_or_zero(own);
    }
    closedir(proc);
    return measured > 0;
}

void family_free(struct family *family)
{
    free(family->processes);
    tm_buffer_free(&family->file);
    *family = (struct family){0};
}
