#include "reporter/cgroups/hierarchy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/pid.h"

enum { MAX_PROCS_BYTES = 1 << 20, MAX_SEARCHED = 20000 };

uint64_t cgroup_parse_limit(struct tm_slice text)
{
    uint64_t limit = proc_parse_number(text);
    return limit < CGROUP_NO_LIMIT_FROM ? limit : PROC_ABSENT;
}

bool cgroup_is_child(DIR *folder, const struct dirent *entry)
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

/* Empty if it cannot be read. */
static struct tm_slice read_file(struct cgroup_hierarchy *hierarchy, struct tm_slice path, const char *file)
{
    char whole[CGROUP_MAX_PATH_BYTES + 32];
    snprintf(whole, sizeof whole, ".%.*s/%s", TM_SLICE_ARG(path), file);
    bool ok = file_read(hierarchy->memory, whole, MAX_PROCS_BYTES, &hierarchy->text);
    return ok ? tm_buffer_slice(&hierarchy->text) : TM_SLICE("");
}

static bool has_process(struct cgroup_hierarchy *hierarchy, struct tm_slice path, int32_t pid)
{
    for (struct tm_slice rest = read_file(hierarchy, path, "cgroup.procs"), line; tm_slice_take_line(&rest, &line);) {
        if (proc_parse_number(line) == (uint64_t)pid)
            return true;
    }
    return false;
}

/* For the cgroup of a process, among those whose path has a known end. */
struct cgroup_search {
    const char *ending;
    int32_t pid;
    struct cgroup_path at;
    size_t visits;
    size_t candidates;
    struct cgroup_path last_candidate;
};

/* True when the last candidate holds the process. */
static bool search_below(struct cgroup_hierarchy *hierarchy, struct cgroup_search *search)
{
    struct tm_slice at = tm_slice_of(search->at.text);
    if (tm_slice_ends_with(at, search->ending)) {
        search->candidates++;
        search->last_candidate = search->at;
        if (has_process(hierarchy, at, search->pid))
            return true;
    }
    DIR *folder = search->visits++ < MAX_SEARCHED ? folder_open(hierarchy->memory, at.len ? at.ptr + 1 : ".") : NULL;
    if (!folder)
        return false;
    bool found = false;
    size_t room = sizeof search->at.text - at.len;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        found = cgroup_is_child(folder, entry) &&
                (size_t)snprintf(search->at.text + at.len, room, "/%s", entry->d_name) < room &&
                search_below(hierarchy, search);
    }
    closedir(folder);
    return found;
}

static struct cgroup_path path_of(struct tm_slice front, struct tm_slice back)
{
    struct cgroup_path path;
    snprintf(path.text, sizeof path.text, "%.*s%.*s", TM_SLICE_ARG(front), TM_SLICE_ARG(back));
    return path;
}

static void find_self(struct cgroup_hierarchy *hierarchy)
{
    if (!file_read_small(AT_FDCWD, "/proc/self/cgroup", &hierarchy->text))
        return;
    struct tm_slice line = proc_parse_cgroup(tm_buffer_slice(&hierarchy->text), "memory");
    struct cgroup_path shown = path_of(TM_SLICE(""), tm_slice_is(line, "/") ? TM_SLICE("") : line);
    hierarchy->found_self = has_process(hierarchy, tm_slice_of(shown.text), getpid());
    struct cgroup_search search = {.ending = "", .pid = getpid()};
    if (hierarchy->found_self || !search_below(hierarchy, &search))
        return;

    hierarchy->found_self = true;
    struct tm_slice mounted = tm_slice_of(search.last_candidate.text);
    size_t shown_len = strlen(shown.text);
    if (tm_slice_ends_with(mounted, shown.text))
        memcpy(hierarchy->namespace_root.text, mounted.ptr, mounted.len - shown_len);
    else if (tm_slice_ends_with(tm_slice_of(shown.text), mounted.ptr))
        memcpy(hierarchy->mount_root.text, shown.text, shown_len - mounted.len);
}

static int open_folder(int dir, const char *path)
{
    return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void cgroup_hierarchy_open(const char *root, struct cgroup_hierarchy *out)
{
    int dir = open_folder(AT_FDCWD, root);
    *out = (struct cgroup_hierarchy){.version = 2, .memory = dir, .pids = -1};
    if (dir < 0)
        return;
    if (faccessat(dir, "memory.usage_in_bytes", F_OK, 0) == 0) {
        out->version = 1;
    } else if (faccessat(dir, "cgroup.controllers", F_OK, 0) != 0) {
        /* With both versions mounted, memory is v1's. */
        out->pids = open_folder(dir, "pids");
        int below = open_folder(dir, "memory");
        if (below >= 0)
            out->version = 1;
        else
            below = open_folder(dir, "unified");
        if (below >= 0) {
            close(dir);
            out->memory = below;
        }
    }
    find_self(out);
    tm_buffer_free(&out->text);
}

void cgroup_hierarchy_close(struct cgroup_hierarchy *hierarchy)
{
    if (hierarchy->memory >= 0)
        close(hierarchy->memory);
    if (hierarchy->pids >= 0)
        close(hierarchy->pids);
    tm_buffer_free(&hierarchy->text);
}

static bool take_folders(struct tm_slice *path, const char *folders)
{
    struct tm_slice rest = *path;
    if (!tm_slice_take_prefix(&rest, folders) || (rest.len && rest.ptr[0] != '/'))
        return false;
    *path = rest;
    return true;
}

struct cgroup_path cgroup_hierarchy_resolve(struct cgroup_hierarchy *hierarchy, struct tm_slice shown, int32_t pid)
{
    struct tm_slice front = tm_slice_of(hierarchy->namespace_root.text);
    struct tm_slice back = tm_slice_is(shown, "/") ? TM_SLICE("") : shown;
    take_folders(&back, hierarchy->mount_root.text);
    bool outside = false;
    while (take_folders(&back, "/..")) {
        const char *slash = memrchr(front.ptr, '/', front.len);
        outside |= !slash;
        front.len = slash ? (size_t)(slash - front.ptr) : 0;
    }

    struct cgroup_path path = path_of(front, back);
    if (outside && !hierarchy->found_self) {
        struct cgroup_search search = {.ending = path.text, .pid = pid};
        outside = !search_below(hierarchy, &search) && search.candidates != 1;
        path = search.last_candidate;
    }
    hierarchy->unmounted_paths += outside;
    if (outside || !shown.len)
        return path_of(TM_SLICE(""), shown);
    return path.text[0] ? path : (struct cgroup_path){"/"};
}

uint64_t cgroup_hierarchy_own_limit(struct cgroup_hierarchy *hierarchy, const char *path)
{
    static const char *const files[] = {"memory.max", "memory.high", "memory.limit_in_bytes",
                                        "memory.soft_limit_in_bytes"};
    uint64_t lowest = PROC_ABSENT;
    for (size_t i = 0; i < TM_COUNT(files); i++) {
        uint64_t limit = cgroup_parse_limit(read_file(hierarchy, tm_slice_of(path), files[i]));
        lowest = TM_MIN(lowest, limit);
    }
    return lowest;
}
