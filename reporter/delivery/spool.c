#include "reporter/delivery/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/map.h"
#include "reporter/delivery/record.h"
#include "reporter/files.h"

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

static void remove_oldest(struct spool *spool)
{
    struct entry *entry = spool->oldest;
    if (entry->on_disk)
        unlinkat(spool->dir, file_name_of(entry->id).text, 0);
    spool->oldest = entry->next;
    if (!spool->oldest)
        spool->newest = NULL;
    spool->counts.batches--;
    spool->counts.bytes -= entry->size_bytes;
    free(entry);
}

static void make_room(struct spool *spool, uint64_t bytes)
{
    while (spool->oldest && spool->counts.bytes + bytes > spool->max_bytes) {
        remove_oldest(spool);
        spool->counts.dropped_full++;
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

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    for (struct entry *entry = spool->oldest, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    if (spool->dir >= 0)
        close(spool->dir);
    free(spool);
}

/* Not synced: a host in trouble should not wait for its disk, and a file that a power cut tears costs only itself. */
static bool write_file(struct spool *spool, uint64_t id, const struct batch *batch)
{
    struct file_name name = file_name_of(id);
    struct tm_slice body = tm_buffer_slice(&batch->body);
    struct record_header header = record_header_for((struct record_clock){batch->unchecked_base_ms, spool->boot}, body);
    int fd = openat(spool->dir, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && file_write_all(fd, (struct tm_slice){header.bytes, sizeof header}) && file_write_all(fd, body);
    if (fd >= 0 && close(fd) != 0)
        ok = false;
    if (!ok && !spool->disk_failing)
        tm_log("cannot write to the spool, so batches wait in memory: %s", strerror(errno));
    if (!ok && fd >= 0)
        unlinkat(spool->dir, name.text, 0);
    spool->disk_failing = !ok;
    return ok;
}

void spool_add(struct spool *spool, const struct batch *batch)
{
    struct tm_slice body = tm_buffer_slice(&batch->body);
    uint64_t size_bytes = sizeof(struct record_header) + body.len;
    if (size_bytes > TM_MIN(spool->max_bytes, MAX_RECORD_BYTES)) {
        spool->counts.dropped_full++;
        return;
    }
    make_room(spool, size_bytes);

    uint64_t id = spool->next_id++;
    bool on_disk = spool->dir >= 0 && write_file(spool, id, batch);
    struct entry *entry = malloc(sizeof *entry + (on_disk ? 0 : body.len));
    if (!entry) {
        if (on_disk)
            unlinkat(spool->dir, file_name_of(id).text, 0);
        spool->counts.dropped_full++;
        return;
    }
    entry->next = NULL;
    entry->id = id;
    entry->size_bytes = size_bytes;
    entry->unchecked_base_ms = batch->unchecked_base_ms;
    entry->on_disk = on_disk;
    if (!on_disk)
        memcpy(entry->body, body.ptr, body.len);
    append(spool, entry);
}

static enum tm_status load(const struct spool *spool, const struct entry *entry, struct batch *batch,
                           struct tm_error *err)
{
    struct tm_buffer *out = &batch->body;
    tm_buffer_clear(out);
    batch->unchecked_base_ms = entry->unchecked_base_ms;
    if (!entry->on_disk) {
        tm_buffer_add(out, entry->body, entry->size_bytes - sizeof(struct record_header));
        return out->failed ? tm_fail_memory(err) : TM_OK;
    }

    if (!file_read(spool->dir, file_name_of(entry->id).text, MAX_RECORD_BYTES, out)) {
        bool passing = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
        return tm_fail(err, passing ? TM_UNAVAILABLE : TM_CORRUPT, "%s", strerror(errno));
    }
    struct tm_slice body;
    struct record_clock clock;
    TM_TRY(record_open(tm_buffer_slice(out), &clock, &body, err));
    if (clock.boot && clock.boot == spool->boot)
        batch->unchecked_base_ms = clock.unchecked_base_ms;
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
        remove_oldest(spool);
        spool->counts.dropped_damaged++;
    }
    return tm_fail(err, TM_NOT_FOUND, "the spool is empty");
}

void spool_remove(struct spool *spool, uint64_t id)
{
    if (spool->oldest && spool->oldest->id == id)
        remove_oldest(spool);
}

struct spool_counts spool_counts(const struct spool *spool)
{
    return spool->counts;
}
