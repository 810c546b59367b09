#include "why/process/live.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/pid.h"
#include "common/proc/root.h"

enum { MOST_MAPS_BYTES = 256 << 20, SCAN_BYTES = 256 << 10, PAGEMAP_BATCH = 512, MOST_BATCHES = 32 };

static const uint64_t PAGE_PRESENT = UINT64_C(1) << 63, PAGE_SWAPPED = UINT64_C(1) << 62;
static const uint64_t LONGEST_GAP_BYTES = UINT64_C(16) << 30;

struct tm_slice live_read_file(struct live_process *process, const char *file)
{
    return file_read_small(process->directory, file, &process->scratch) ? tm_buffer_slice(&process->scratch)
                                                                        : TM_SLICE("");
}

static struct tm_slice field_of(struct tm_slice status, const char *key)
{
    for (struct tm_slice line; tm_slice_take_line(&status, &line);)
        if (tm_slice_is(tm_slice_take_until(&line, ':'), key))
            return tm_slice_trim(line);
    return TM_SLICE("");
}

struct tm_slice live_status_field(struct live_process *process, const char *key)
{
    return field_of(live_read_file(process, "status"), key);
}

static int open_directory(int32_t id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRId32, id);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The status of a thread that lives. When ours has ended, another takes its place. */
static struct tm_slice read_status(struct live_process *process)
{
    struct tm_slice status = live_read_file(process, "status");
    if (field_of(status, "RssAnon").len)
        return status;
    int32_t thread = proc_other_thread(process->main_directory, "task", process->pid);
    int directory = thread ? open_directory(thread) : -1;
    if (directory < 0)
        return TM_SLICE("");
    close(process->directory);
    process->directory = directory;
    process->thread = thread;
    return live_read_file(process, "status");
}

uint64_t live_swap_bytes(struct live_process *process)
{
    return proc_parse_status(read_status(process)).swap_bytes;
}

bool live_memory_bytes(struct live_process *process, double *bytes)
{
    static const char *const keys[] = {"RssAnon", "RssShmem", "VmSwap"};
    struct tm_slice status = read_status(process);
    *bytes = 0;
    for (size_t i = 0; i < TM_COUNT(keys); i++) {
        struct tm_slice field = field_of(status, keys[i]);
        uint64_t kibibytes = 0;
        if (!tm_slice_take_u64(&field, &kibibytes))
            return false;
        *bytes += (double)kibibytes * 1024;
    }
    return !live_has_ended(process);
}

bool live_has_ended(struct live_process *process)
{
    /* While the address space lasts, reading at 0 fails. Afterwards it is the end of the file. */
    char byte = 0;
    return pread(process->memory, &byte, 1, 0) == 0;
}

/* "START-END rwxp OFFSET DEVICE INODE   PATH". The line ends in NUL. */
static bool parse_mapping(struct tm_slice line, struct live_mapping *out)
{
    if (!tm_slice_take_hex(&line, &out->start) || !tm_slice_take_prefix(&line, "-") ||
        !tm_slice_take_hex(&line, &out->end))
        return false;
    struct tm_slice rights = tm_slice_take_word(&line);
    if (rights.len != 4)
        return false;
    out->writable = rights.ptr[1] == 'w';
    out->executable = rights.ptr[2] == 'x';
    out->shared = rights.ptr[3] == 's';
    for (int skipped = 0; skipped < 3; skipped++)
        tm_slice_take_word(&line);
    tm_slice_skip_blanks(&line);
    out->path = line.len ? line.ptr : "";
    return true;
}

bool live_reread_mappings(struct live_process *process)
{
    struct tm_buffer text = {0};
    if (!file_read(process->directory, "maps", MOST_MAPS_BYTES, &text) || !text.len) {
        tm_buffer_free(&text);
        return false;
    }
    tm_buffer_free(&process->maps_text);
    process->maps_text = text;
    process->mapping_count = 0;

    for (char *line = text.data, *end; (end = memchr(line, '\n', (size_t)(text.data + text.len - line)));) {
        *end = '\0';
        if (TM_RESERVE(process->mappings, process->mapping_capacity, process->mapping_count + 1))
            process->mapping_count += parse_mapping(tm_slice_of(line), &process->mappings[process->mapping_count]);
        line = end + 1;
    }
    return process->mapping_count > 0;
}

static int order_address_to_mapping(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct live_mapping *mapping = item;
    return (address >= mapping->end) - (address < mapping->start);
}

const struct live_mapping *live_mapping_at(const struct live_process *process, uint64_t address)
{
    return bsearch(&address, process->mappings, process->mapping_count, sizeof *process->mappings,
                   order_address_to_mapping);
}

bool live_is_constant(const struct live_process *process, uint64_t address)
{
    const struct live_mapping *mapping = live_mapping_at(process, address);
    return mapping && mapping->path[0] == '/' && !mapping->writable && !mapping->shared;
}

bool live_mapping_is_anonymous(const struct live_mapping *mapping)
{
    struct tm_slice path = tm_slice_of(mapping->path);
    return mapping->writable && !mapping->shared &&
           (!path.len || tm_slice_is(path, "[heap]") || tm_slice_starts_with(path, "[anon:"));
}

/* At most PAGEMAP_BATCH entries. */
static bool read_pagemap(const struct live_process *process, uint64_t page, size_t count, uint64_t *entries)
{
    ssize_t size = (ssize_t)(count * sizeof *entries);
    return pread(process->pagemap, entries, (size_t)size, (off_t)(page * sizeof *entries)) == size;
}

/* Not process_vm_readv: it pins each page, and so makes a forked process copy all that it shared. */
static size_t read_memory(const struct live_process *process, uint64_t address, void *out, size_t size)
{
    /* We follow stray pointers, and a read of a device's memory can act on the device. */
    const struct live_mapping *mapping = live_mapping_at(process, address);
    if (mapping && (mapping->shared || tm_slice_starts_with(tm_slice_of(mapping->path), "/dev/")))
        return 0;
    ssize_t got = pread(process->memory, out, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

/* Of the first run of pages that are alike: all resident, all swapped out or all untouched. */
static size_t read_run(const struct live_process *process, uint64_t address, char *out, size_t size)
{
    uint64_t entries[PAGEMAP_BATCH], page_bytes = process->page_bytes, offset = address % page_bytes;
    size_t count = TM_MIN((offset + size + page_bytes - 1) / page_bytes, PAGEMAP_BATCH), alike = 1;
    const struct live_mapping *mapping = live_mapping_at(process, address);
    /* A program's constants and tables are few, and need not be resident. */
    if ((mapping && mapping->path[0] == '/') || !read_pagemap(process, address / page_bytes, count, entries))
        return read_memory(process, address, out, mapping ? TM_MIN(size, mapping->end - address) : size);

    while (alike < count && !((entries[alike] ^ entries[0]) & (PAGE_PRESENT | PAGE_SWAPPED)))
        alike++;
    size = TM_MIN(size, alike * page_bytes - offset);
    if (entries[0] & PAGE_PRESENT)
        return read_memory(process, address, out, size);
    if (entries[0] & PAGE_SWAPPED || !mapping || mapping->shared)
        return 0;
    size = TM_MIN(size, mapping->end - address);
    memset(out, 0, size);
    return size;
}

size_t live_read_some(const struct live_process *process, uint64_t address, void *out, size_t size)
{
    size_t got = 0;
    for (size_t more = 1; more && got < size; got += more)
        more = read_run(process, address + got, (char *)out + got, size - got);
    return got;
}

bool live_read(const struct live_process *process, uint64_t address, void *out, size_t size)
{
    return live_read_some(process, address, out, size) == size;
}

uint64_t live_read_word(const struct live_process *process, uint64_t address)
{
    uint64_t word = 0;
    return live_read(process, address, &word, sizeof word) ? word : 0;
}

bool live_fetch(const struct live_process *process, uint64_t address, void *out, size_t size)
{
    return read_memory(process, address, out, size) == size;
}

bool live_fetch_name(const struct live_process *process, uint64_t address, char *out, size_t size)
{
    size_t got = read_memory(process, address, out, size), length = 0;
    while (length < got && (unsigned char)out[length] >= ' ')
        length++;
    return length && length < got && !out[length] && tm_utf8_valid((struct tm_slice){out, length});
}

bool live_is_swapped(const struct live_process *process, uint64_t address)
{
    uint64_t entry = 0;
    return read_pagemap(process, address / process->page_bytes, 1, &entry) && entry & PAGE_SWAPPED;
}

uint64_t live_next_resident(const struct live_process *process, uint64_t start, uint64_t end)
{
    uint64_t entries[PAGEMAP_BATCH], page_bytes = process->page_bytes, longest_gap = LONGEST_GAP_BYTES / page_bytes;
    uint64_t page = start / page_bytes, end_page = (end + page_bytes - 1) / page_bytes, gap_start = page;
    while (page < end_page) {
        size_t count = TM_MIN(end_page - page, PAGEMAP_BATCH);
        bool known = read_pagemap(process, page, count, entries);
        for (size_t i = 0; i < count; i++, page++) {
            if (!known || entries[i] & PAGE_PRESENT)
                return TM_MAX(start, page * page_bytes);
            gap_start = entries[i] & PAGE_SWAPPED ? page : gap_start;
        }
        /* The kernel may have joined the next mapping to it. */
        if (page - gap_start >= longest_gap)
            page = TM_MAX(page, end_page - longest_gap);
    }
    return end;
}

uint64_t live_touched_bytes(const struct live_process *process, uint64_t address, uint64_t size)
{
    uint64_t entries[PAGEMAP_BATCH], touched = 0;
    uint64_t end_page = (address + size + process->page_bytes - 1) / process->page_bytes;
    uint64_t stride = 1 + size / process->page_bytes / PAGEMAP_BATCH / MOST_BATCHES;
    for (uint64_t page = address / process->page_bytes; page < end_page; page += stride * PAGEMAP_BATCH) {
        size_t count = TM_MIN(end_page - page, PAGEMAP_BATCH);
        if (!read_pagemap(process, page, count, entries))
            return live_mapping_at(process, address) ? size : 0;
        for (size_t i = 0; i < count; i++)
            touched += entries[i] & (PAGE_PRESENT | PAGE_SWAPPED) ? stride * process->page_bytes : 0;
    }
    return TM_MIN(touched, size);
}

void live_scan(const struct live_process *process, uint64_t start, uint64_t end, live_scan_visitor *visit,
               void *context)
{
    uint64_t *words = malloc(SCAN_BYTES + LIVE_SCAN_MARGIN * sizeof *words);
    uint64_t entries[PAGEMAP_BATCH], page_bytes = process->page_bytes;
    for (uint64_t at = start; words && (at = live_next_resident(process, at, end)) < end; at += SCAN_BYTES) {
        size_t pages = TM_MIN(end - at, SCAN_BYTES) / page_bytes;
        bool known = read_pagemap(process, at / page_bytes, pages, entries);
        for (size_t first = 0, after; first < pages; first = after + 1) {
            for (after = first; after < pages && (!known || entries[after] & PAGE_PRESENT);)
                after++;
            uint64_t address = at + first * page_bytes;
            size_t size = (after - first) * page_bytes, margin = LIVE_SCAN_MARGIN * sizeof *words;
            size_t got = size ? live_read_some(process, address, words, size + (after == pages ? margin : 0)) : 0;
            if (!got)
                continue;
            memset((char *)words + got, 0, TM_MIN(margin, size + margin - got));
            visit(context, address, words, TM_MIN(got, size) / sizeof *words);
        }
    }
    free(words);
}

static enum tm_status refusal(int32_t pid, struct tm_error *err)
{
    return tm_fail(err, TM_DENIED,
                   "may not read the memory of process %" PRId32
                   ": run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or as the process's own user where "
                   "kernel.yama.ptrace_scope is 0",
                   pid);
}

enum tm_status live_open(int32_t pid, struct live_process *process, struct tm_error *err)
{
    *process = (struct live_process){
        .pid = pid, .thread = pid, .memory = -1, .pagemap = -1, .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE)};
    process->main_directory = open_directory(pid);
    process->directory = fcntl(process->main_directory, F_DUPFD_CLOEXEC, 0);
    if (process->directory < 0)
        return tm_fail(err, TM_NOT_FOUND, "there is no process %" PRId32, pid);

    snprintf(process->name, sizeof process->name, "%.*s", TM_SLICE_ARG(tm_slice_trim(live_read_file(process, "comm"))));
    if (!field_of(read_status(process), "RssAnon").len)
        return tm_fail(err, TM_NOT_FOUND, "process %" PRId32 " has ended, or is a thread of the kernel", pid);

    process->memory = openat(process->directory, "mem", O_RDONLY | O_CLOEXEC);
    if (process->memory < 0 || !live_reread_mappings(process))
        return refusal(pid, err);
    process->pagemap = openat(process->directory, "pagemap", O_RDONLY | O_CLOEXEC);
    return TM_OK;
}

void live_close(struct live_process *process)
{
    if (process->main_directory >= 0)
        close(process->main_directory);
    if (process->directory >= 0)
        close(process->directory);
    if (process->memory >= 0)
        close(process->memory);
    if (process->pagemap >= 0)
        close(process->pagemap);
    free(process->mappings);
    tm_buffer_free(&process->maps_text);
    tm_buffer_free(&process->scratch);
}
