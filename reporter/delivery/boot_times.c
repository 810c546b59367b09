#include "reporter/delivery/boot_times.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"

#define FILE_NAME "boots"

enum { IGNORED_DRIFT_MS = 10000 };

struct boot_times boot_times_load(int dir)
{
    struct boot_times times = {0};
    struct tm_buffer text = {0};
    struct tm_slice rest = dir >= 0 && file_read_small(dir, FILE_NAME, &text) ? tm_buffer_slice(&text) : TM_SLICE("");
    for (size_t i = 0; i < TM_COUNT(times.newest_first); i++) {
        struct boot_time time = {0};
        if (tm_slice_take_hex(&rest, &time.boot) && tm_slice_take_prefix(&rest, " ") &&
            tm_slice_take_i64(&rest, &time.base_ms) && tm_slice_take_prefix(&rest, "\n"))
            times.newest_first[i] = time;
    }
    tm_buffer_free(&text);
    return times;
}

bool boot_times_find(const struct boot_times *times, uint64_t boot, int64_t *base_ms)
{
    for (size_t i = 0; boot && i < TM_COUNT(times->newest_first); i++) {
        if (times->newest_first[i].boot == boot) {
            *base_ms = times->newest_first[i].base_ms;
            return true;
        }
    }
    return false;
}

void boot_times_note(struct boot_times *times, struct boot_time latest, int dir)
{
    struct boot_time *rows = times->newest_first;
    if (rows[0].boot != latest.boot)
        rows[1] = rows[0];
    else if (llabs(rows[0].base_ms - latest.base_ms) < IGNORED_DRIFT_MS)
        return;
    rows[0] = latest;

    int fd = dir < 0 ? -1 : openat(dir, FILE_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    for (size_t i = 0; i < TM_COUNT(times->newest_first) && rows[i].boot; i++)
        dprintf(fd, "%016" PRIx64 " %" PRId64 "\n", rows[i].boot, rows[i].base_ms);
    close(fd);
}
