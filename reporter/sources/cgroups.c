#include "reporter/sources/cgroups.h"

#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/files.h"
#include "common/proc/fields.h"
#include "model/labels.h"

enum { VISITS_PER_REPORT = 4 };

struct queued_cgroup {
    const char *path;     /* "" for the root, else "/a/b" */
    uint64_t limit_bytes; /* its parents' tightest, or PROC_ABSENT, which is above any limit */
};

struct cgroup_walk {
    const struct cgroups_options *options;
    struct samples *samples;
    int root;
    /* Adds one cgroup's series, and says whether it has any. */
    bool (*report)(struct cgroup_walk *walk, int dir, struct queued_cgroup *cgroup);
    size_t reported;

    struct queued_cgroup *queue;
    size_t count;
    size_t capacity;
    struct tm_arena paths;
    struct tm_buffer text;
};

static struct tm_slice read_file(struct cgroup_walk *walk, int dir, const char *file)
{
    return file_read_small(dir, file, &walk->text) ? tm_buffer_slice(&walk->text) : TM_SLICE("");
}

static bool set_labels(struct cgroup_walk *walk, const struct queued_cgroup *cgroup)
{
    struct tm_slice path = tm_slice_of(cgroup->path[0] ? cgroup->path : "/");
    struct placement placement;
    if (!placements_find(walk->options->placements, path, &placement))
        return false;
    /* So that a sum by unit or container counts nothing twice. */
    if (!placement.is_whole)
        placement.unit.text[0] = placement.container.text[0] = '\0';
    SAMPLES_LABEL(walk->samples, label_of(LABEL_CGROUP, path), label_of(LABEL_UNIT, tm_slice_of(placement.unit.text)),
                  label_of(LABEL_CONTAINER, tm_slice_of(placement.container.text)),
                  label_of(LABEL_NAMESPACE, tm_slice_of(placement.namespace.text)),
                  label_of(LABEL_WORKLOAD, tm_slice_of(placement.workload.text)),
                  label_of(LABEL_POD, tm_slice_of(placement.pod.text)));
    return true;
}

static bool report_pids(struct cgroup_walk *walk, int dir, struct queued_cgroup *cgroup)
{
    uint64_t limit = cgroup_parse_limit(read_file(walk, dir, "pids.max"));
    if (limit == PROC_ABSENT || !set_labels(walk, cgroup))
        return false;
    samples_add_known(walk->samples, METRIC_CGROUP_PIDS_MAX, limit);
    samples_add_known(walk->samples, METRIC_CGROUP_PIDS, proc_parse_number(read_file(walk, dir, "pids.current")));
    return true;
}

/* Returns the usage, or PROC_ABSENT for a cgroup that is not reported. */
static uint64_t report_usage(struct cgroup_walk *walk, int dir, struct queued_cgroup *cgroup, const char *usage_file,
                             const char *limit_file)
{
    uint64_t own_limit_bytes = cgroup_parse_limit(read_file(walk, dir, limit_file));
    cgroup->limit_bytes = TM_MIN(cgroup->limit_bytes, own_limit_bytes);
    /* The root is the host itself, unless it has a limit: then we are inside a container. */
    if (!cgroup->path[0] && cgroup->limit_bytes == PROC_ABSENT)
        return PROC_ABSENT;
    uint64_t usage_bytes = proc_parse_number(read_file(walk, dir, usage_file));
    if (usage_bytes == PROC_ABSENT || !set_labels(walk, cgroup))
        return PROC_ABSENT;
    samples_add_known(walk->samples, METRIC_CGROUP_USAGE, usage_bytes);
    samples_add_known(walk->samples, METRIC_CGROUP_MAX, own_limit_bytes);
    return usage_bytes;
}

static bool report_v1(struct cgroup_walk *walk, int dir, struct queued_cgroup *cgroup)
{
    uint64_t usage_bytes = report_usage(walk, dir, cgroup, "memory.usage_in_bytes", "memory.limit_in_bytes");
    if (usage_bytes == PROC_ABSENT)
        return false;

    enum { LIMIT, ANONYMOUS, SHARED, SWAP, INACTIVE_FILE, COUNT };
    static const char *const names[COUNT] = {"hierarchical_memory_limit", "total_rss", "total_shmem", "total_swap",
                                             "total_inactive_file"};
    uint64_t stat[COUNT];
    proc_parse_fields(read_file(walk, dir, "memory.stat"), names, COUNT, stat);
    /* This one covers parents above what is mounted here. */
    uint64_t inherited_bytes = stat[LIMIT] < CGROUP_NO_LIMIT_FROM ? stat[LIMIT] : PROC_ABSENT;

    struct samples *samples = walk->samples;
    samples_add_known(samples, METRIC_CGROUP_WORKING_SET, proc_subtract(usage_bytes, stat[INACTIVE_FILE]));
    /* Not from the usage: v1 does not say how much of the kernel memory in that is cached inodes and names. */
    samples_add_known(samples, METRIC_CGROUP_UNRECLAIMABLE, proc_add(stat[ANONYMOUS], proc_or_zero(stat[SHARED])));
    samples_add_known(samples, METRIC_CGROUP_ANONYMOUS, proc_add(stat[ANONYMOUS], proc_or_zero(stat[SWAP])));
    samples_add_sizable(samples, METRIC_CGROUP_SHARED, stat[SHARED]);
    samples_add_known(samples, METRIC_CGROUP_LIMIT, TM_MIN(cgroup->limit_bytes, inherited_bytes));
    samples_add_known(samples, METRIC_CGROUP_OOM_KILLS,
                      proc_parse_field(read_file(walk, dir, "memory.oom_control"), "oom_kill"));
    return true;
}

static void report_v2_stat(struct cgroup_walk *walk, int dir, uint64_t usage_bytes)
{
    enum { ANONYMOUS, SHARED, ACTIVE_FILE, INACTIVE_FILE, CACHED_SLAB, FIRST_KERNEL, COUNT = 12 };
    static const char *const names[COUNT] = {
        "anon",       "shmem",          "active_file", "inactive_file", "slab_reclaimable",   "kernel_stack", "vmalloc",
        "pagetables", "sec_pagetables", "percpu",      "sock",          "slab_unreclaimable",
    };
    uint64_t stat[COUNT];
    proc_parse_fields(read_file(walk, dir, "memory.stat"), names, COUNT, stat);
    uint64_t kernel_bytes = 0;
    for (size_t i = FIRST_KERNEL; i < COUNT; i++)
        kernel_bytes = proc_add(kernel_bytes, proc_or_zero(stat[i]));
    /* Shared memory lies on the lists of anonymous pages, so none of it is in these. */
    uint64_t reclaimable_bytes =
        proc_add(stat[INACTIVE_FILE], proc_add(proc_or_zero(stat[ACTIVE_FILE]), proc_or_zero(stat[CACHED_SLAB])));
    uint64_t swap_bytes =
        walk->options->swap_in_use ? proc_or_zero(proc_parse_number(read_file(walk, dir, "memory.swap.current"))) : 0;

    struct samples *samples = walk->samples;
    samples_add_known(samples, METRIC_CGROUP_WORKING_SET, proc_subtract(usage_bytes, stat[INACTIVE_FILE]));
    samples_add_known(samples, METRIC_CGROUP_UNRECLAIMABLE, proc_subtract(usage_bytes, reclaimable_bytes));
    samples_add_known(samples, METRIC_CGROUP_ANONYMOUS, proc_add(stat[ANONYMOUS], swap_bytes));
    samples_add_sizable(samples, METRIC_CGROUP_SHARED, stat[SHARED]);
    samples_add_sizable(samples, METRIC_CGROUP_KERNEL, kernel_bytes);
}

static bool report_v2(struct cgroup_walk *walk, int dir, struct queued_cgroup *cgroup)
{
    bool limits_pids = report_pids(walk, dir, cgroup);
    uint64_t usage_bytes = report_usage(walk, dir, cgroup, "memory.current", "memory.max");
    if (usage_bytes == PROC_ABSENT)
        return limits_pids;
    report_v2_stat(walk, dir, usage_bytes);

    enum { THROTTLED, OUT_OF_MEMORY, KILLED, COUNT };
    static const char *const names[COUNT] = {"high", "oom", "oom_kill"};
    uint64_t events[COUNT];
    proc_parse_fields(read_file(walk, dir, "memory.events"), names, COUNT, events);
    uint64_t high_bytes = cgroup_parse_limit(read_file(walk, dir, "memory.high"));

    struct samples *samples = walk->samples;
    samples_add_known(samples, METRIC_CGROUP_LIMIT, cgroup->limit_bytes);
    samples_add_known(samples, METRIC_CGROUP_HIGH, high_bytes);
    if (high_bytes != PROC_ABSENT)
        samples_add_known(samples, METRIC_CGROUP_HIGH_EVENTS, events[THROTTLED]);
    samples_add_known(samples, METRIC_CGROUP_OOM_EVENTS, events[OUT_OF_MEMORY]);
    samples_add_known(samples, METRIC_CGROUP_OOM_KILLS, events[KILLED]);
    return true;
}

static void enqueue(struct cgroup_walk *walk, struct queued_cgroup cgroup)
{
    if (cgroup.path && TM_RESERVE(walk->queue, walk->capacity, walk->count + 1))
        walk->queue[walk->count++] = cgroup;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct queued_cgroup *)a)->path, ((const struct queued_cgroup *)b)->path);
}

static void visit(struct cgroup_walk *walk, struct queued_cgroup cgroup)
{
    DIR *folder = folder_open(walk->root, cgroup.path[0] ? cgroup.path + 1 : ".");
    if (!folder)
        return;
    walk->reported += walk->report(walk, dirfd(folder), &cgroup);

    size_t first = walk->count;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!cgroup_is_child(folder, entry))
            continue;
        if (walk->count > walk->options->max_cgroups * VISITS_PER_REPORT ||
            strlen(cgroup.path) + strlen(entry->d_name) + 1 >= CGROUP_MAX_PATH_BYTES)
            samples_omit(walk->samples, CGROUP_SERIES);
        else
            enqueue(walk, (struct queued_cgroup){tm_arena_printf(&walk->paths, "%s/%s", cgroup.path, entry->d_name),
                                                 cgroup.limit_bytes});
    }
    closedir(folder);
    qsort(walk->queue + first, walk->count - first, sizeof *walk->queue, compare_paths);
}

static size_t walk_tree(struct cgroup_walk walk)
{
    if (walk.root < 0)
        return 0;
    size_t next = 0;
    enqueue(&walk, (struct queued_cgroup){"", PROC_ABSENT});
    for (; next < walk.count && walk.reported < walk.options->max_cgroups; next++)
        visit(&walk, walk.queue[next]);
    samples_omit(walk.samples, (walk.count - next) * CGROUP_SERIES);

    free(walk.queue);
    tm_arena_free(&walk.paths);
    tm_buffer_free(&walk.text);
    return walk.reported;
}

size_t cgroups_sample(const struct cgroups_options *options, struct samples *samples)
{
    const struct cgroup_hierarchy *hierarchy = options->hierarchy;
    struct cgroup_walk walk = {.options = options, .samples = samples, .root = hierarchy->pids, .report = report_pids};
    walk_tree(walk);
    walk.root = hierarchy->memory;
    walk.report = hierarchy->version == 1 ? report_v1 : report_v2;
    return walk_tree(walk);
}
