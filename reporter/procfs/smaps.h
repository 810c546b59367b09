/* smaps.h: /proc/PID/smaps and smaps_rollup. No I/O; slices point into the text. */
#pragma once

#include "reporter/procfs/fields.h"

struct proc_rollup {
    uint64_t proportional_bytes; /* Pss */
    uint64_t private_bytes;      /* Private_Dirty */
};

/* False unless both figures are there. */
bool proc_parse_rollup(struct tm_slice text, struct proc_rollup *out);

/* Whether this line of smaps begins a mapping. If so, *name is the file's name without its folder, "[heap]",
 * "[stack]", or "[anon]" for memory with no file. */
bool proc_parse_mapping_header(struct tm_slice line, struct tm_slice *name);

/* Without the " (deleted)" that the kernel adds once a file is removed or replaced. */
struct tm_slice proc_path_undeleted(struct tm_slice path);
struct tm_slice proc_path_basename(struct tm_slice path);
