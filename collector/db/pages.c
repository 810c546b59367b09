/*     WAL:    | magic | version | page size | checkpoint | two salts | two sums | frame | frame | ...
 *     frame:  | page number | if it ends a commit, the file's count of pages | the salts | two sums | the page |
 *
 * Each field has 32 bits. The sums run on from frame to frame, so the WAL ends where they first fail. */
#include "collector/db/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WAL_HEADER_BYTES = 32,
    WAL_SUMS_OFFSET = 24,
    WAL_MAGIC = 0x377F0682, /* plus 1 if the sums are of big-endian words */
    FRAME_HEADER_BYTES = 24,
    FRAME_SUMS_OFFSET = 16,
    FRAME_BYTES = FRAME_HEADER_BYTES + DB_PAGE_BYTES,
};

struct wal_sums {
    bool is_big_endian;
    uint32_t pair[2];
};

static void add_to_sums(struct wal_sums *sums, const unsigned char *bytes, size_t count)
{
    for (size_t word = 0; word < count / 4; word++) {
        uint32_t value = big_endian_32(bytes + 4 * word);
        sums->pair[word % 2] += (sums->is_big_endian ? value : __builtin_bswap32(value)) + sums->pair[1 - word % 2];
    }
}

static bool sums_match(const struct wal_sums *sums, const unsigned char *stored)
{
    return sums->pair[0] == big_endian_32(stored) && sums->pair[1] == big_endian_32(stored + 4);
}

/* Where the last whole commit ends, or 0. */
static size_t committed_bytes(const unsigned char *wal, size_t length)
{
    if (length < WAL_HEADER_BYTES || (big_endian_32(wal) & ~1U) != WAL_MAGIC || big_endian_32(wal + 8) != DB_PAGE_BYTES)
        return 0;
    struct wal_sums sums = {.is_big_endian = big_endian_32(wal) & 1};
    add_to_sums(&sums, wal, WAL_SUMS_OFFSET);
    size_t committed = 0;
    for (size_t at = WAL_HEADER_BYTES; length - at >= FRAME_BYTES; at += FRAME_BYTES) {
        add_to_sums(&sums, wal + at, 8);
        add_to_sums(&sums, wal + at + FRAME_HEADER_BYTES, DB_PAGE_BYTES);
        if (!sums_match(&sums, wal + at + FRAME_SUMS_OFFSET))
            break;
        if (big_endian_32(wal + at + 4))
            committed = at + FRAME_BYTES;
    }
    return committed;
}

/* A collector may start the WAL over meanwhile, which changes its header. */
static enum tm_status copy_wal(int fd, struct tm_buffer *wal, struct tm_error *err)
{
    for (bool is_settled = false; !is_settled;) {
        wal->len = 0;
        for (ssize_t length = 1; length > 0; wal->len += (size_t)length) {
            if (!tm_buffer_reserve(wal, 64 * FRAME_BYTES))
                return tm_fail_memory(err);
            if ((length = pread(fd, wal->data + wal->len, 64 * FRAME_BYTES, (off_t)wal->len)) < 0)
                return tm_fail(err, TM_IO, "its WAL: %s", strerror(errno));
        }
        char header[WAL_HEADER_BYTES];
        is_settled = wal->len < sizeof header || (pread(fd, header, sizeof header, 0) == sizeof header &&
                                                  !memcmp(header, wal->data, sizeof header));
    }
    return TM_OK;
}

enum tm_status db_pages_open(struct db_pages *pages, int fd, int wal_fd, struct tm_error *err)
{
    *pages = (struct db_pages){.fd = fd};
    if (wal_fd >= 0)
        TM_TRY(copy_wal(wal_fd, &pages->wal, err));
    struct stat file;
    if (fstat(fd, &file) != 0)
        return tm_fail(err, TM_IO, "%s", strerror(errno));
    const unsigned char *wal = (const unsigned char *)pages->wal.data;
    size_t end = committed_bytes(wal, pages->wal.len);
    uint64_t count = ((uint64_t)file.st_size + DB_PAGE_BYTES - 1) / DB_PAGE_BYTES;
    if (end)
        count = big_endian_32(wal + end - FRAME_BYTES + 4);
    pages->count = (uint32_t)TM_MIN(count, UINT32_MAX - 1);
    if (!(pages->wal_offsets = calloc((size_t)pages->count + 1, sizeof *pages->wal_offsets)))
        return tm_fail_memory(err);
    for (size_t at = WAL_HEADER_BYTES; at < end; at += FRAME_BYTES)
        if (big_endian_32(wal + at) <= pages->count)
            pages->wal_offsets[big_endian_32(wal + at)] = at + FRAME_HEADER_BYTES;
    return TM_OK;
}

void db_pages_free(struct db_pages *pages)
{
    tm_buffer_free(&pages->wal);
    free(pages->wal_offsets);
}

void db_pages_read(const struct db_pages *pages, uint32_t number, unsigned char *out)
{
    bool exists = number >= 1 && number <= pages->count;
    if (exists && pages->wal_offsets[number]) {
        memcpy(out, pages->wal.data + pages->wal_offsets[number], DB_PAGE_BYTES);
        return;
    }
    ssize_t length = exists ? pread(pages->fd, out, DB_PAGE_BYTES, (off_t)(number - 1) * DB_PAGE_BYTES) : 0;
    memset(out + TM_MAX(length, 0), 0, DB_PAGE_BYTES - (size_t)TM_MAX(length, 0));
}
