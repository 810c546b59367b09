/* boot_times.h: when this boot and the one before it began, by the collector's clock. The spool's folder keeps them in
 * the file `boots`, as a line for each: the boot's hash in hex, a space, and the time in milliseconds.
 *
 * With them a reporter that restarts still notices a jump of the collector's clock, and one that has rebooted still
 * corrects old batches exactly. Without the file it only knows less, so a failure to read or write it is ignored. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct boot_times {
    struct boot_time {
        uint64_t boot; /* 0: none */
        int64_t base_ms;
    } newest_first[2];
};

/* `dir` is the open folder, or -1 for none. */
struct boot_times boot_times_load(int dir);
bool boot_times_find(const struct boot_times *times, uint64_t boot, int64_t *base_ms);
/* Writes the file only when this is news. */
void boot_times_note(struct boot_times *times, struct boot_time latest, int dir);
