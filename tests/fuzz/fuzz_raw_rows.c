/* Any bytes are read as a database's pages, and as its WAL, without a fault or a hang. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/db/raw_rows.h"
#include "common/base/map.h"
#include "common/base/varint.h"

static enum tm_status touch_row(void *context, const struct raw_row *row, struct tm_error *err)
{
    (void)err;
    for (size_t i = 0; i < row->count; i++)
        *(uint64_t *)context ^= tm_hash(row->values[i].bytes, 0);
    return TM_OK;
}

/* The input is a list of pages, each after its length, so that a short one can reach many. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("pages", 0);
    struct tm_slice rest = {(const char *)data, size};
    off_t offset = 0;
    for (struct tm_slice page; offset < 64 * DB_PAGE_BYTES && tm_slice_take_sized(&rest, &page);
         offset += DB_PAGE_BYTES)
        if (pwrite(fd, page.ptr, page.len, offset) < 0)
            abort();
    struct db_pages pages;
    struct raw_rows *rows = db_pages_open(&pages, fd, fd, NULL) == TM_OK ? raw_rows_new(&pages) : NULL;
    struct raw_visitor visitor = {touch_row, &(uint64_t){0}, 0};
    for (uint32_t root = 1; rows && root < 4; root++)
        raw_rows_visit_tree(rows, root, &visitor, NULL);
    if (rows)
        raw_rows_visit_strays(rows, &visitor, NULL);
    raw_rows_free(rows);
    db_pages_free(&pages);
    close(fd);
    return 0;
}
