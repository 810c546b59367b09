#include "reporter/naming/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/proc/elf.h"
#include "common/proc/smaps.h"

enum { ELF_HEAD_BYTES = 4096, MAPS_HEAD_BYTES = 2048 };

struct tm_slice lookup_link(const struct file_search *search, const char *name, char path[static PATH_MAX])
{
    ssize_t len = readlinkat(search->root->dir, proc_path_of(search->pid, name).text, path, PATH_MAX - 1);
    return proc_path_undeleted((struct tm_slice){path, len > 0 ? (size_t)len : 0});
}

static void send_errand(struct file_search *search, uint64_t place, errand_work *work, void *job, size_t job_bytes)
{
    enum errand_outcome outcome = errand_run(search->errands, place, work, job, job_bytes);
    search->stalled |= outcome != ERRAND_DONE;
    if (outcome == ERRAND_OVERDUE)
        tm_log("a file system of process %d does not answer, so new programs there may lack their name or version",
               search->pid);
}

struct executable_job {
    int dir;
    int32_t pid;
    struct executable found;
};

/* The link opens the file that is running, also after another has taken its place on disk. */
static void read_executable(void *argument)
{
    struct executable_job *job = argument;
    struct executable *found = &job->found;
    struct tm_buffer bytes = {0};
    if (!file_read(job->dir, proc_path_of(job->pid, "exe").text, ELF_HEAD_BYTES, &bytes))
        found->failure = errno;

    struct tm_slice head = tm_buffer_slice(&bytes), id = elf_build_id(head), go_id = elf_go_build_id(head);
    found->is_32_bit = elf_is_32_bit(head);
    found->is_go = go_id.len > 0;
    for (size_t i = 0; i < id.len && i < sizeof found->build_id / 2; i++)
        snprintf(found->build_id + 2 * i, 3, "%02x", (unsigned char)id.ptr[i]);
    if (!id.len)
        snprintf(found->build_id, sizeof found->build_id, "%.*s", TM_SLICE_ARG(go_id));
    tm_buffer_free(&bytes);
}

/* Unlike stat, maps tells a file's device without asking it. An executable is among the first of its lines:
 * START-END RIGHTS OFFSET MAJOR:MINOR INODE PATH. 0 if it is not. */
static dev_t device_of(const struct file_search *search, struct tm_slice exe)
{
    struct proc_root *root = search->root;
    file_read(root->dir, proc_path_of(search->pid, "maps").text, MAPS_HEAD_BYTES, &root->scratch);
    for (struct tm_slice rest = tm_buffer_slice(&root->scratch), line; tm_slice_take_line(&rest, &line);) {
        struct tm_slice words[5];
        for (size_t i = 0; i < TM_COUNT(words); i++)
            words[i] = tm_slice_take_word(&line);
        uint64_t high = 0, low = 0;
        if (tm_slice_equal(proc_path_undeleted(tm_slice_trim(line)), exe) && tm_slice_take_hex(&words[3], &high) &&
            tm_slice_take_prefix(&words[3], ":") && tm_slice_take_hex(&words[3], &low))
            return makedev((unsigned)high, (unsigned)low);
    }
    return 0;
}

struct executable lookup_executable(struct file_search *search, struct tm_slice exe)
{
    struct executable_job job = {search->root->dir, search->pid, .found = {0}};
    /* Only a disk has a major number. */
    dev_t device = device_of(search, exe);
    if (major(device))
        read_executable(&job);
    else
        send_errand(search, device, read_executable, &job, sizeof job);
    return job.found;
}

struct file_job {
    int dir;
    bool absolute;
    enum file_evidence evidence;
    struct proc_path start;
    char whole[PATH_MAX]; /* begins with start */
};

static enum file_evidence look_at(int dir, const char *path)
{
    /* A container's absolute link leads astray from here, but the link itself is evidence. */
    struct stat status;
    if (fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0)
        return errno == EACCES || errno == EPERM ? FILE_UNKNOWN : FILE_MISSING;
    struct tm_buffer head = {0};
    bool is_script = S_ISREG(status.st_mode) && status.st_size > 0 && file_read_no_link(dir, path, 2, &head) &&
                     tm_slice_is(tm_buffer_slice(&head), "#!");
    tm_buffer_free(&head);
    return is_script ? FILE_SCRIPT : FILE_PRESENT;
}

static void find_file(void *argument)
{
    struct file_job *job = argument;
    job->evidence = look_at(job->dir, job->whole);
    if (job->evidence >= FILE_PRESENT || faccessat(job->dir, job->start.text, F_OK, AT_EACCESS) == 0)
        return;

    /* Its view of the files is hidden, and probably the same as ours. */
    enum file_evidence ours = job->absolute ? look_at(job->dir, job->whole + strlen(job->start.text)) : FILE_UNKNOWN;
    job->evidence = ours == FILE_MISSING ? FILE_UNKNOWN : ours;
}

/* Only walking a path would tell its file system, so its first folder stands for that. */
static uint64_t place_of(const struct file_search *search, struct tm_slice path)
{
    char cwd[PATH_MAX];
    if (!tm_slice_starts_with(path, "/"))
        path = lookup_link(search, "cwd", cwd);
    tm_slice_take(&path, 1);
    return tm_hash(tm_slice_take_until(&path, '/'), 0);
}

enum file_evidence lookup_file(void *context, struct tm_slice path, const char *suffix)
{
    struct file_search *search = context;
    struct file_job job = {search->root->dir, tm_slice_starts_with(path, "/"), .evidence = FILE_UNKNOWN};
    job.start = proc_path_of(search->pid, job.absolute ? "root" : "cwd/");
    if ((size_t)snprintf(job.whole, sizeof job.whole, "%s%.*s%s", job.start.text, TM_SLICE_ARG(path), suffix) >=
        sizeof job.whole)
        return FILE_MISSING;
    send_errand(search, place_of(search, path), find_file, &job, sizeof job);
    return job.evidence;
}
