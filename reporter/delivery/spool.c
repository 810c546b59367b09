#include "reporter/delivery/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "reporter/delivery/record.h"

enum { ID_DIGITS = 16, MAX_RECORD_BYTES = 256 << 20 };

struct entry {
    struct entry *next;
    uint64_t id;
    uint64_t size_bytes;
    int64_t unchecked_base_ms; /* 0 for a file that was taken over */
    bool on_disk;
    char body[]; /* unless on disk */
};

struct spool {
    int dir; /* -1 for memory only */
    uint64_t boot;
    uint64_t max_bytes;
    struct entry *oldest;
    struct entry *newest;
    uint64_t next_id;
    struct spool_counts counts;
    bool disk_failing;
    bool overflowing; /* since it was last empty */
};

struct file_name {
    char text[ID_DIGITS + sizeof ".batch"];
};

static struct file_name file_name_of(uint64_t id)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ".batch", id);
    return name;
}

static void append(struct spool *spool, struct entry *entry)
{
    *(spool->newest ? &spool->newest->next : &spool->oldest) = entry;
    spool->newest = entry;
    spool->next_id = entry->id + 1;
    spool->counts.batches++;
    spool->counts.bytes += entry->size_bytes;
}

static void remove_after(struct spool *spool, struct entry *previous)
{
    struct entry **link = previous ? &previous->next : &spool->oldest;
    struct entry *entry = *link;
    if (spool->dir >= 0)
        unlinkat(spool->dir, file_name_of(entry->id).text, 0);
    *link = entry->next;
    if (spool->newest == entry)
        spool->newest = previous;
    spool->counts.batches--;
    spool->counts.bytes -= entry->size_bytes;
    free(entry);
}

static void count_overflow(struct spool *spool)
{
    if (!spool->overflowing)
        tm_log("the spool is full (--spool-size), so batches are being dropped");
    spool->overflowing = true;
    spool->counts.dropped_full++;
}

static void make_room(struct spool *spool, uint64_t bytes)
{
    while (spool->oldest && spool->counts.bytes + bytes > spool->max_bytes) {
        remove_after(spool, NULL);
        count_overflow(spool);
    }
}

static bool id_of(const char *name, uint64_t *id)
{
    struct tm_slice rest = tm_slice_of(name);
    return tm_slice_take_hex(&rest, id) && *id <= INT64_MAX && strcmp(name, file_name_of(*id).text) == 0;
}

static int is_batch_file(const struct dirent *entry)
{
    uint64_t id = 0;
    return id_of(entry->d_name, &id);
}

static bool take_over_file(struct spool *spool, const char *name)
{
    struct stat status;
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return false;
    id_of(name, &entry->id);
    entry->on_disk = true;
    entry->size_bytes = fstatat(spool->dir, name, &status, 0) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    append(spool, entry);
    return true;
}

static uint64_t identify_boot(void)
{
    struct tm_buffer id = {0};
    uint64_t boot =
        file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &id) ? tm_hash(tm_buffer_slice(&id), 0) : 0;
    tm_buffer_free(&id);
    return boot;
}

static enum tm_status take_over(struct spool *spool, const char *dir, struct tm_error *err)
{
    if (mkdir(dir, 0700) != 0 && errno != EEXIST)
        return tm_fail(err, TM_IO, "cannot make %s: %s", dir, strerror(errno));
    spool->dir = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->dir < 0 || faccessat(spool->dir, ".", W_OK, AT_EACCESS) != 0)
        return tm_fail(err, TM_IO, "cannot write to %s: %s", dir, strerror(errno));
    if (flock(spool->dir, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return tm_fail(err, TM_BUSY, "another reporter is using %s", dir);

    spool->boot = identify_boot();
    struct dirent **files = NULL;
    int count = scandirat(spool->dir, ".", &files, is_batch_file, alphasort);
    if (count < 0)
        return tm_fail(err, TM_IO, "cannot list %s: %s", dir, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && take_over_file(spool, files[i]->d_name);
        free(files[i]);
    }
    free(files);
    make_room(spool, 0);
    return ok ? TM_OK : tm_fail_memory(err);
}

enum tm_status spool_open(const char *dir, uint64_t max_bytes, struct spool **out, struct tm_error *err)
{
    struct spool *spool = calloc(1, sizeof *spool);
    if (!spool)
        return tm_fail_memory(err);
    spool->dir = -1;
    spool->max_bytes = max_bytes;
    enum tm_status status = dir ? take_over(spool, dir, err) : TM_OK;
    if (status == TM_OK)
        *out = spool;
    else
        spool_close(spool);
    return status;
}

/* A write that fails leaves the file empty. */
static bool write_file(struct spool *spool, uint64_t id, int64_t unchecked_base_ms, struct tm_slice body)
{
    if (spool->dir < 0)
        return false;
    struct record_header header = record_header_for((struct record_clock){unchecked_base_ms, spool->boot}, body);
    int fd = openat(spool->dir, file_name_of(id).text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && file_write_all(fd, (struct tm_slice){header.bytes, sizeof header}) && file_write_all(fd, body);
    if (!ok && !spool->disk_failing)
        tm_log("cannot write to the spool, so batches wait in memory: %s", strerror(errno));
    if (fd >= 0 && !ok && ftruncate(fd, 0) != 0)
        unlinkat(spool->dir, file_name_of(id).text, 0);
    if (fd >= 0 && close(fd) != 0)
        ok = false;
    spool->disk_failing = !ok;
    return ok;
}

static struct tm_slice body_in_memory(const struct entry *entry)
{
    return (struct tm_slice){entry->body, entry->size_bytes - sizeof(struct record_header)};
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    uint64_t lost = 0;
    for (struct entry *entry = spool->oldest, *next; entry; entry = next) {
        next = entry->next;
        if (!entry->on_disk && write_file(spool, entry->id, entry->unchecked_base_ms, body_in_memory(entry)))
            spool_sync(spool, entry->id);
        else
            lost += !entry->on_disk;
        free(entry);
    }
    if (lost)
        tm_log("batches that waited in memory are lost: %" PRIu64, lost);
    if (spool->dir >= 0)
        close(spool->dir);
    free(spool);
}

uint64_t spool_add(struct spool *spool, const struct batch *batch)
{
    uint64_t id = spool->next_id++;
    struct tm_slice body = tm_buffer_slice(&batch->body);
    uint64_t size_bytes = sizeof(struct record_header) + body.len;
    if (size_bytes > TM_MIN(spool->max_bytes, MAX_RECORD_BYTES)) {
        count_overflow(spool);
        return id;
    }
    make_room(spool, size_bytes);

    bool on_disk = write_file(spool, id, batch->unchecked_base_ms, body);
    struct entry *entry = malloc(sizeof *entry + (on_disk ? 0 : body.len));
    if (!entry) {
        if (spool->dir >= 0)
            unlinkat(spool->dir, file_name_of(id).text, 0);
        count_overflow(spool);
        return id;
    }
    entry->next = NULL;
    entry->id = id;
    entry->size_bytes = size_bytes;
    entry->unchecked_base_ms = batch->unchecked_base_ms;
    entry->on_disk = on_disk;
    if (!on_disk)
        memcpy(entry->body, body.ptr, body.len);
    append(spool, entry);
    return id;
}

void spool_sync(const struct spool *spool, uint64_t id)
{
    int fd = spool->dir < 0 ? -1 : openat(spool->dir, file_name_of(id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    /* A file that does not reach the disk is found by its checksum, and counted then. */
    fdatasync(fd);
    close(fd);
    fsync(spool->dir);
}

static enum tm_status load(const struct spool *spool, const struct entry *entry, struct batch *batch,
                           struct tm_error *err)
{
    struct tm_buffer *out = &batch->body;
    tm_buffer_clear(out);
    batch->unchecked_base_ms = entry->unchecked_base_ms;
    batch->earlier_boot = 0;
    if (!entry->on_disk) {
        tm_buffer_add_slice(out, body_in_memory(entry));
        return out->failed ? tm_fail_memory(err) : TM_OK;
    }

    if (!file_read(spool->dir, file_name_of(entry->id).text, MAX_RECORD_BYTES, out)) {
        bool passing = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
        return tm_fail(err, passing ? TM_UNAVAILABLE : TM_CORRUPT, "%s", strerror(errno));
    }
    struct tm_slice body;
    struct record_clock clock;
    TM_TRY(record_open(tm_buffer_slice(out), &clock, &body, err));
    if (clock.boot)
        batch->unchecked_base_ms = clock.unchecked_base_ms;
    if (clock.boot != spool->boot)
        batch->earlier_boot = clock.boot;
    memmove(out->data, body.ptr, body.len);
    out->len = body.len;
    return TM_OK;
}

enum tm_status spool_peek(struct spool *spool, struct batch *out, uint64_t *id, struct tm_error *err)
{
    while (spool->oldest) {
        *id = spool->oldest->id;
        enum tm_status status = load(spool, spool->oldest, out, err);
        if (status != TM_CORRUPT && status != TM_UNSUPPORTED)
            return status;
        tm_log("dropped %s from the spool: %s", file_name_of(*id).text, err->message);
        remove_after(spool, NULL);
        spool->counts.dropped_damaged++;
    }
    return tm_fail(err, TM_NOT_FOUND, "the spool is empty");
}

enum tm_status spool_peek_last_of_boot(struct spool *spool, uint64_t boot, struct batch *out, struct tm_error *err)
{
    const struct entry *last = NULL;
    for (const struct entry *entry = spool->oldest; entry; entry = entry->next) {
        if (load(spool, entry, out, err) != TM_OK || !out->unchecked_base_ms)
            continue;
        if (out->earlier_boot != boot)
            break;
        last = entry;
    }
    return last ? load(spool, last, out, err) : tm_fail(err, TM_NOT_FOUND, "the spool has no batch of that boot");
}

void spool_remove(struct spool *spool, uint64_t id)
{
    struct entry *previous = NULL;
    struct entry *entry = spool->oldest;
    for (; entry && entry->id < id; entry = entry->next)
        previous = entry;
    if (entry && entry->id == id)
        remove_after(spool, previous);
    spool->overflowing &= spool->oldest != NULL;
}

struct spool_counts spool_counts(const struct spool *spool)
{
    return spool->counts;
}

int spool_folder(const struct spool *spool)
{
    return spool->dir;
}

uint64_t spool_boot(const struct spool *spool)
{
    return spool->boot;
}
