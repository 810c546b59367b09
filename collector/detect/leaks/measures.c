#include "collector/detect/leaks/measures.h"

#include "collector/detect/pass.h"

#define CODE (OWNER_BIT(OWNER_PROCESS) | OWNER_BIT(OWNER_PROGRAM))
#define CGROUP OWNER_BIT(OWNER_CGROUP)
#define HOST OWNER_BIT(OWNER_HOST)

const struct measure measures[MEASURES_MAX] = {
    {FINDING_LEAK, "anonymous", "memory", QUANTITY_ANONYMOUS, CODE | CGROUP | OWNER_BIT(OWNER_WORKLOAD) | HOST, MIB / 2,
     .part = {SUBJECT_MAPPING, QUANTITY_PRIVATE, LABEL_MAPPING, "in"},
     .advice = "No one process is seen to grow. See on the host's page whether they are growing in number."},
    {FINDING_LEAK, "heap", "heap", QUANTITY_HEAP, CODE, MIB / 2,
     .advice = "Objects are still referred to after their use. Compare two heap dumps."},
    {FINDING_LEAK, "shared", "shared memory", QUANTITY_SHARED, CODE | CGROUP | OWNER_BIT(OWNER_MOUNT) | HOST, 4 * MIB,
     .part = {SUBJECT_MOUNT, QUANTITY_SHARED, LABEL_MOUNT, "in"},
     .advice = "Look for memfds and segments that are never closed, and for files left in a tmpfs: see ipcs -m and "
               "df -t tmpfs. Files and System V segments outlive a restart."},
    {FINDING_LEAK, "kernel", "kernel memory", QUANTITY_KERNEL, CGROUP | HOST, 16 * MIB,
     .part = {SUBJECT_SLAB_CACHE, QUANTITY_SLAB, LABEL_CACHE, "in the slab cache"},
     .advice = "See slabtop -s c and /proc/vmallocinfo, as root. Suspect a driver, or sockets, mounts or cgroups that "
               "are never released. If a driver holds it, only reloading that or a reboot gives it back."},
    {FINDING_DESCRIPTOR_LEAK, "descriptors", "descriptor count", QUANTITY_DESCRIPTORS, CODE | CGROUP, 32,
     .part = {SUBJECT_PROCESS, QUANTITY_DESCRIPTORS_BY_TYPE, LABEL_TYPE, "mostly of the type"},
     .advice = "Something is opened and never closed, often on a path that handles an error. A higher limit only "
               "delays the end."},
    {FINDING_THREAD_LEAK, "threads", "thread count", QUANTITY_THREADS, CODE | CGROUP, 16,
     .advice = "Threads are started and never end. Look for a pool that is made for each request, or a wait without a "
               "timeout. Their names and stacks tell which."},
    {FINDING_THREAD_LEAK, "goroutines", "goroutine count", QUANTITY_GOROUTINES, OWNER_BIT(OWNER_PROCESS), 100,
     .advice = "Goroutines are started and never end. /debug/pprof/goroutine?debug=1 shows where they wait."},
    {FINDING_THREAD_LEAK, "zombies", "zombie count", QUANTITY_ZOMBIES, CODE, 16,
     .advice = "It does not wait for its children when they end. If it is a container's first process, run it under an "
               "init, as with docker run --init."},
};

enum subject owner_subject(enum owner owner)
{
    static const enum subject subjects[OWNERS] = {
        [OWNER_PROCESS] = SUBJECT_PROCESS, [OWNER_PROGRAM] = SUBJECT_PROGRAM, [OWNER_CGROUP] = SUBJECT_CGROUP,
        [OWNER_WORKLOAD] = SUBJECT_CGROUP, [OWNER_MOUNT] = SUBJECT_MOUNT,     [OWNER_HOST] = SUBJECT_HOST,
    };
    return subjects[owner];
}

struct question measure_question(const struct measure *measure, enum owner owner)
{
    static const struct matcher in_workload = {.name = {LABEL_WORKLOAD, sizeof LABEL_WORKLOAD - 1},
                                               .op = MATCH_NOT_EQUAL};
    struct question question = {owner_subject(owner), measure->quantity, .or_stand_in = true};
    if (owner == OWNER_WORKLOAD) {
        question.match = (struct selector){&in_workload, 1};
        question.combine = COMBINE_MAX;
        question.without = LABEL_POD "," LABEL_CGROUP;
    }
    return question;
}

bool measure_is_bytes(const struct measure *measure)
{
    return quantity_rows[measure->quantity].unit == UNIT_BYTES;
}
