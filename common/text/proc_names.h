/* proc_names.h: the names of files and mappings, as /proc writes them. No I/O; slices point into the text. */
#pragma once

#include "common/base/slice.h"

/* Whether this line of smaps begins a mapping. If so, *name is the file's name without its folder, "[heap]",
 * "[stack]", or "[anon]" for memory with no file. */
bool proc_parse_mapping_header(struct tm_slice line, struct tm_slice *name);

/* Without the " (deleted)" that the kernel adds once a file is removed or replaced. */
struct tm_slice proc_path_undeleted(struct tm_slice path);
struct tm_slice proc_path_basename(struct tm_slice path);
