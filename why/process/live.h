/* live.h: a running process, seen from outside. Nothing here stops it or writes to it, so whatever is read may be
 * half changed, and its reader must expect any bytes. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct live_mapping {
    uint64_t start, end;
    bool writable, executable, shared;
    const char *path; /* "" without a file; else a path, or a name such as "[heap]" */
};

struct live_process {
    int32_t pid;
    int main_directory; /* /proc/PID, which never comes to mean another process */
    int32_t thread;     /* under which its memory and files show: pid, unless the main thread has ended */
    int directory;      /* /proc/THREAD */
    int memory;
    int pagemap; /* -1 if it may not be read */
    uint64_t page_bytes;
    char name[64];

    struct live_mapping *mappings; /* by rising address */
    size_t mapping_count;
    size_t mapping_capacity;
    struct tm_buffer maps_text; /* holds the paths */
    struct tm_buffer scratch;
};

/* Close it either way. */
enum tm_status live_open(int32_t pid, struct live_process *process, struct tm_error *err);
void live_close(struct live_process *process);

/* A small file below /proc/PID, borrowed until the next call. Empty on failure. */
struct tm_slice live_read_file(struct live_process *process, const char *file);
/* What follows "KEY:" in /proc/PID/status, likewise. */
struct tm_slice live_status_field(struct live_process *process, const char *key);
/* Anonymous and shared memory, resident or swapped. False once the process has ended. */
bool live_memory_bytes(struct live_process *process, double *bytes);
/* Or has become another program. */
bool live_has_ended(struct live_process *process);
/* PROC_ABSENT if that is not known. */
uint64_t live_swap_bytes(struct live_process *process);

/* False, with the old mappings kept, once the process has ended. */
bool live_reread_mappings(struct live_process *process);
const struct live_mapping *live_mapping_at(const struct live_process *process, uint64_t address);
/* Whether it lies in a file's pages that the process cannot write, where programs keep their code and constants. */
bool live_is_constant(const struct live_process *process, uint64_t address);
/* Private, writable and with no file. */
bool live_mapping_is_anonymous(const struct live_mapping *mapping);

/* These three bring in no page of a heap or stack: one that was never touched gives zeros, and one that is swapped out
 * ends the read. The first returns how many bytes it got. */
size_t live_read_some(const struct live_process *process, uint64_t address, void *out, size_t size);
bool live_read(const struct live_process *process, uint64_t address, void *out, size_t size);
/* 0 on failure. */
uint64_t live_read_word(const struct live_process *process, uint64_t address);

/* These two do bring pages back from swap. They are for the few bytes that describe a kind of object. */
bool live_fetch(const struct live_process *process, uint64_t address, void *out, size_t size);
/* A name that ends in NUL within `size` bytes. False unless it is UTF-8 without control characters. */
bool live_fetch_name(const struct live_process *process, uint64_t address, char *out, size_t size);

bool live_is_swapped(const struct live_process *process, uint64_t address);
/* The first address from `start` on that is resident, or `end`. After 16 GiB that were never touched, the range is
 * taken for a reservation, and only its last 16 GiB are still looked at. */
uint64_t live_next_resident(const struct live_process *process, uint64_t start, uint64_t end);

/* How much of a range is resident or swapped: an estimate, past 64 MiB. Without the pagemap, all that is mapped
 * counts. */
uint64_t live_touched_bytes(const struct live_process *process, uint64_t address, uint64_t size);

/* `count` words from `address`. LIVE_SCAN_MARGIN more may be read beyond them; they are 0 where the range ends. */
enum { LIVE_SCAN_MARGIN = 4 };
typedef void live_scan_visitor(void *context, uint64_t address, const uint64_t *words, size_t count);
/* Passes the resident pages of a range in pieces. Others are left alone, since reading would bring them in. */
void live_scan(const struct live_process *process, uint64_t start, uint64_t end, live_scan_visitor *visit,
               void *context);
