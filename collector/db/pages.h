/* pages.h: a database's pages as its last commit left them, read from the file and its WAL without SQLite.
 * The layouts are those of SQLite's "Database File Format". */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { DB_PAGE_BYTES = 4096 };

struct db_pages {
    int fd;
    uint32_t count;
    struct tm_buffer wal;
    size_t *wal_offsets; /* by page number: where its newest copy is in `wal`, or 0 */
};

/* Borrows both. `wal_fd` is -1 without a WAL. While a collector runs, the caller must hold a read transaction, which
 * keeps checkpoints from changing what is read. Free the pages also after a failure. */
enum tm_status db_pages_open(struct db_pages *pages, int fd, int wal_fd, struct tm_error *err);
void db_pages_free(struct db_pages *pages);
/* Pages count from 1. One that the disk does not give, or that is not in the file, reads as zeros. */
void db_pages_read(const struct db_pages *pages, uint32_t number, unsigned char *out);

static inline uint32_t big_endian_16(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

static inline uint32_t big_endian_32(const unsigned char *bytes)
{
    return big_endian_16(bytes) << 16 | big_endian_16(bytes + 2);
}
