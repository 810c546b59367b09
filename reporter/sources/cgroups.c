#include "reporter/sources/cgroups.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/arena.h"
#include "common/base/files.h"
#include "common/proc/fields.h"

enum { MAX_PATH_BYTES = 1024, VISITS_PER_REPORT = 4 };

/* v1 writes "no limit" as a number near 2^63. */
static const uint64_t NO_LIMIT_FROM = UINT64_C(1) << 62;

static const struct layout {
    int version;
    const char *usage_file;
    const char *limit_file;
    const char *events_file;
    const char *inactive_field;
} V1 = {1, "memory.usage_in_bytes", "memory.limit_in_bytes", "memory.oom_control", "total_inactive_file"},
  V2 = {2, "memory.current", "memory.max", "memory.events", "inactive_file"};

struct cgroup {
    const char *path;     /* "" for the root, else "/a/b" */
    uint64_t limit_bytes; /* its parents' tightest, or PROC_ABSENT, which is above any limit */
};

struct walk {
    const struct layout *layout;
    int root;
    struct samples *samples;
    size_t reported;
    size_t max_reported;

    struct cgroup *queue;
    size_t count;
    size_t capacity;
    struct tm_arena paths;
    struct tm_buffer text;
};

static struct tm_slice read_file(struct walk *walk, int dir, const char *file)
{
    return file_read_small(dir, file, &walk->text) ? tm_buffer_slice(&walk->text) : TM_SLICE("");
}

static uint64_t tighter(uint64_t limit_bytes, uint64_t other_bytes)
{
    return other_bytes < NO_LIMIT_FROM ? TM_MIN(limit_bytes, other_bytes) : limit_bytes;
}

static void report(struct walk *walk, int dir, struct cgroup *cgroup)
{
    const struct layout *layout = walk->layout;
    cgroup->limit_bytes = tighter(cgroup->limit_bytes, proc_parse_number(read_file(walk, dir, layout->limit_file)));
    /* The root is the host itself, unless it has a limit: then we are inside a container. */
    if (!cgroup->path[0] && cgroup->limit_bytes == PROC_ABSENT)
        return;
    uint64_t usage_bytes = proc_parse_number(read_file(walk, dir, layout->usage_file));
    if (usage_bytes == PROC_ABSENT)
        return;

    /* The second is v1's, and covers parents above what is mounted here. */
    const char *const names[] = {layout->inactive_field, "hierarchical_memory_limit"};
    uint64_t stat[TM_COUNT(names)];
    proc_parse_fields(read_file(walk, dir, "memory.stat"), names, TM_COUNT(names), stat);

    struct samples *samples = walk->samples;
    SAMPLES_LABEL(samples, label_of("cgroup", tm_slice_of(cgroup->path[0] ? cgroup->path : "/")));
    samples_add_known(samples, METRIC_CGROUP_USAGE, usage_bytes);
    samples_add_known(samples, METRIC_CGROUP_WORKING_SET, proc_subtract(usage_bytes, stat[0]));
    samples_add_known(samples, METRIC_CGROUP_LIMIT, tighter(cgroup->limit_bytes, stat[1]));
    samples_add_known(samples, METRIC_CGROUP_OOM_KILLS,
                      proc_parse_field(read_file(walk, dir, layout->events_file), "oom_kill"));
    walk->reported++;
}

static void enqueue(struct walk *walk, struct cgroup cgroup)
{
    if (cgroup.path && TM_RESERVE(walk->queue, walk->capacity, walk->count + 1))
        walk->queue[walk->count++] = cgroup;
}

static bool is_child(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN
            ? fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode)
            : entry->d_type != DT_DIR)
        return false;
    /* systemd makes a cgroup for each of these units, in which nothing runs. */
    struct tm_slice name = tm_slice_of(entry->d_name);
    return !tm_slice_is(name, ".") && !tm_slice_is(name, "..") && !tm_slice_ends_with(name, ".mount") &&
           !tm_slice_ends_with(name, ".socket") && !tm_slice_ends_with(name, ".swap");
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct cgroup *)a)->path, ((const struct cgroup *)b)->path);
}

static void visit(struct walk *walk, struct cgroup cgroup)
{
    DIR *folder = folder_open(walk->root, cgroup.path[0] ? cgroup.path + 1 : ".");
    if (!folder)
        return;
    report(walk, dirfd(folder), &cgroup);

    size_t first = walk->count;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_child(folder, entry))
            continue;
        if (walk->count > walk->max_reported * VISITS_PER_REPORT ||
            strlen(cgroup.path) + strlen(entry->d_name) >= MAX_PATH_BYTES)
            samples_omit(walk->samples, CGROUP_SERIES);
        else
            enqueue(walk, (struct cgroup){tm_arena_printf(&walk->paths, "%s/%s", cgroup.path, entry->d_name),
                                          cgroup.limit_bytes});
    }
    closedir(folder);
    qsort(walk->queue + first, walk->count - first, sizeof *walk->queue, compare_paths);
}

/* With both versions mounted, memory is v1's. Returns the hierarchy's folder, or -1. */
static int open_hierarchy(const char *root, const struct layout **layout)
{
    int dir = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return -1;
    *layout = faccessat(dir, V1.usage_file, F_OK, 0) == 0 ? &V1 : &V2;
    if (*layout == &V1 || faccessat(dir, "cgroup.controllers", F_OK, 0) == 0)
        return dir;

    int below = openat(dir, "memory", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (below >= 0)
        *layout = &V1;
    else
        below = openat(dir, "unified", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (below < 0)
        return dir;
    close(dir);
    return below;
}

struct cgroup_census cgroups_sample(const char *root, size_t max_cgroups, struct samples *samples)
{
    struct walk walk = {.samples = samples, .max_reported = max_cgroups};
    walk.root = open_hierarchy(root, &walk.layout);
    if (walk.root < 0)
        return (struct cgroup_census){0};

    size_t next = 0;
    enqueue(&walk, (struct cgroup){"", PROC_ABSENT});
    for (; next < walk.count && walk.reported < max_cgroups; next++)
        visit(&walk, walk.queue[next]);
    samples_omit(samples, (walk.count - next) * CGROUP_SERIES);

    close(walk.root);
    free(walk.queue);
    tm_arena_free(&walk.paths);
    tm_buffer_free(&walk.text);
    return (struct cgroup_census){walk.reported || walk.layout == &V1 ? walk.layout->version : 0, walk.reported};
}
