/* The file, in the machine's byte order:
 *
 *     header  magic CA FE C0 C0, order, major, minor, ready, ... at 24: offset of the first entry, number of entries
 *     entry   length, offset of its name, vector length, type, 3 more bytes, offset of its value
 *
 * Generation 0 is the young one: its space 0 is eden, and 1 and 2 hold the survivors. Generation 1 is the old one, or
 * the whole heap under ZGC and Shenandoah. Eden fills between collections, so the heap after one is the other three. */
#include "common/proc/jvm.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/pid.h"

enum { MAX_FILE_BYTES = 2 << 20, FORMAT_VERSION = 2, FULL_PERCENT = 90 };

struct file_header {
    unsigned char magic[4];
    uint8_t byte_order, major, minor, ready;
    uint32_t unused[4];
    uint32_t first_entry, entry_count;
};

struct entry_header {
    uint32_t length, name_offset, vector_length;
    char type, unused[3];
    uint32_t value_offset;
};

enum counter {
    EDEN_USED,
    SURVIVOR_0_USED,
    SURVIVOR_1_USED,
    OLD_USED,
    YOUNG_CAPACITY,
    OLD_CAPACITY,
    YOUNG_MAX,
    OLD_MAX,
    YOUNG_COLLECTED_AT,
    ALL_COLLECTED_AT,
    COUNTER_COUNT
};

static const char *const counter_names[COUNTER_COUNT] = {
    [EDEN_USED] = "generation.0.space.0.used",         [SURVIVOR_0_USED] = "generation.0.space.1.used",
    [SURVIVOR_1_USED] = "generation.0.space.2.used",   [OLD_USED] = "generation.1.space.0.used",
    [YOUNG_CAPACITY] = "generation.0.capacity",        [OLD_CAPACITY] = "generation.1.capacity",
    [YOUNG_MAX] = "generation.0.maxCapacity",          [OLD_MAX] = "generation.1.maxCapacity",
    [YOUNG_COLLECTED_AT] = "collector.0.lastExitTime", [ALL_COLLECTED_AT] = "collector.1.lastExitTime",
};

struct counter_values {
    uint64_t of[COUNTER_COUNT];
    bool fixed_generations; /* each has a part of -Xmx; otherwise either may grow to all of it */
    bool collecting;
    bool takes_requests;
};

static void read_entry(struct tm_slice entry, const struct entry_header *header, struct counter_values *values)
{
    struct tm_slice name = entry;
    struct tm_slice value = entry;
    tm_slice_take(&name, header->name_offset);
    tm_slice_take(&value, header->value_offset);
    if (tm_slice_starts_with(name, "sun.rt.jvmCapabilities")) /* a digit for each, of which attaching is the first */
        values->takes_requests = tm_slice_starts_with(value, "1");
    if (!tm_slice_take_prefix(&name, "sun.gc."))
        return;
    name = tm_slice_take_until(&name, '\0');

    if (tm_slice_is(name, "cause"))
        values->collecting = !tm_slice_starts_with(value, "No GC");
    /* The policies with a collector for each generation: Copy:MSC, ParScav:MSC, ParNew:CMS. */
    if (tm_slice_is(name, "policy.name"))
        values->fixed_generations = tm_slice_contains(tm_slice_take_until(&value, '\0'), ":");
    for (size_t i = 0; header->type == 'J' && value.len >= sizeof(uint64_t) && i < COUNTER_COUNT; i++) {
        if (tm_slice_is(name, counter_names[i]))
            memcpy(&values->of[i], value.ptr, sizeof(uint64_t));
    }
}

static bool read_entries(struct tm_slice file, struct counter_values *values)
{
    struct file_header header;
    if (file.len < sizeof header || !tm_slice_starts_with(file, "\xca\xfe\xc0\xc0"))
        return false;
    memcpy(&header, file.ptr, sizeof header);
    if (header.major != FORMAT_VERSION || !header.ready)
        return false;

    tm_slice_take(&file, header.first_entry);
    for (uint32_t i = 0; i < header.entry_count; i++) {
        struct entry_header entry;
        if (file.len < sizeof entry)
            return false;
        memcpy(&entry, file.ptr, sizeof entry);
        if (entry.length < sizeof entry || entry.length > file.len)
            return false;
        read_entry(tm_slice_take(&file, entry.length), &entry, values);
    }
    return true;
}

bool jvm_parse_heap(struct tm_slice file, struct jvm_heap *out)
{
    struct counter_values values = {0};
    const uint64_t *of = values.of;
    if (!read_entries(file, &values) || !of[OLD_MAX])
        return false;

    /* Once the old generation is full, what lives stays in eden, and the JVM goes on until that is full too. */
    bool overflows = values.fixed_generations && of[ALL_COLLECTED_AT] > of[YOUNG_COLLECTED_AT] &&
                     of[OLD_USED] / FULL_PERCENT >= of[OLD_MAX] / 100;
    /* G1 adds a few bytes to each size. */
    const uint64_t whole_kib = ~UINT64_C(1023);
    *out = (struct jvm_heap){
        .used_bytes = of[OLD_USED] + of[SURVIVOR_0_USED] + of[SURVIVOR_1_USED] + (overflows ? of[EDEN_USED] : 0),
        .committed_bytes = (of[OLD_CAPACITY] + of[YOUNG_CAPACITY]) & whole_kib,
        .limit_bytes = (of[OLD_MAX] + (values.fixed_generations ? of[YOUNG_MAX] : 0)) & whole_kib,
        .collecting = values.collecting,
        .takes_requests = values.takes_requests,
    };
    return true;
}

/* The folder is another user's, and perhaps a container's: follow no link out of it, and open nothing but a plain
 * file that the JVM's user owns. */
static bool read_counters(struct proc_root *root, int tmp, const struct jvm_counters *counters)
{
    int folder = openat(tmp, counters->folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    char name[16];
    snprintf(name, sizeof name, "%d", counters->own_pid);
    struct stat status;
    bool ok = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
              status.st_uid == counters->uid && file_read_no_link(folder, name, MAX_FILE_BYTES, &root->scratch);
    close(folder);
    return ok;
}

bool jvm_find_counters(struct proc_root *root, int32_t pid, struct jvm_counters *out)
{
    struct tm_slice text;
    if (!proc_read_pid(root, pid, "status", &text))
        return false;
    *out =
        (struct jvm_counters){.uid = (uint32_t)proc_parse_status(text).uid, .own_pid = proc_parse_own_pid(text, pid)};

    /* The user's name is the container's idea of it, so each folder is tried. */
    DIR *tmp = folder_open(root->dir, proc_path_of(pid, "root/tmp").text);
    if (!tmp)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(tmp));) {
        struct tm_slice name = tm_slice_of(entry->d_name);
        if (tm_slice_starts_with(name, "hsperfdata_") && name.len < sizeof out->folder) {
            memcpy(out->folder, name.ptr, name.len + 1);
            found = read_counters(root, dirfd(tmp), out);
        }
    }
    closedir(tmp);
    return found;
}

bool jvm_read_heap(struct proc_root *root, int32_t pid, const struct jvm_counters *counters, struct jvm_heap *out)
{
    int tmp = openat(root->dir, proc_path_of(pid, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (tmp < 0)
        return false;
    bool ok = read_counters(root, tmp, counters) && jvm_parse_heap(tm_buffer_slice(&root->scratch), out);
    close(tmp);
    return ok;
}
