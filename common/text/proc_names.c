#include "common/text/proc_names.h"

struct tm_slice proc_path_undeleted(struct tm_slice path)
{
    if (tm_slice_ends_with(path, " (deleted)"))
        path.len -= strlen(" (deleted)");
    return path;
}

struct tm_slice proc_path_basename(struct tm_slice path)
{
    const char *slash = path.len ? memrchr(path.ptr, '/', path.len) : NULL;
    if (slash)
        tm_slice_take(&path, (size_t)(slash + 1 - path.ptr));
    return path;
}

bool proc_parse_mapping_header(struct tm_slice line, struct tm_slice *name)
{
    /* 7f3a1c000000-7f3a1c021000 rw-p 00000000 fe:00 1234    /usr/lib/libc.so.6 */
    uint64_t start = 0;
    if (!tm_slice_take_hex(&line, &start) || !tm_slice_take_prefix(&line, "-"))
        return false;
    for (int word = 0; word < 5; word++)
        tm_slice_take_word(&line);

    struct tm_slice path = proc_path_undeleted(tm_slice_trim(line));
    if (tm_slice_starts_with(path, "[stack"))
        *name = TM_SLICE("[stack]");
    else if (tm_slice_starts_with(path, "[anon") || tm_slice_is(path, "/dev/zero"))
        *name = TM_SLICE("[anon]");
    else
        *name = proc_path_basename(path);
    if (!name->len)
        *name = TM_SLICE("[anon]");
    return true;
}
