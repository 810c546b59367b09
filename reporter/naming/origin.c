#include "reporter/naming/origin.h"

#include <ctype.h>

#include "common/proc/fields.h"
#include "reporter/naming/naming.h"

enum { MAX_DEPTH = 32, SERIAL_DIGITS = 3, COMMIT_DIGITS = 7 };

#define COMMON_FOLDERS "bin sbin .bin lib libs src dist build out target current releases venv .venv node_modules"

/* A date, a job's number, a commit or a temporary name. */
static bool is_passing(struct tm_slice folder)
{
    size_t digits = 0;
    size_t longest_number = 0;
    size_t hex_digits = 0;
    for (size_t i = 0; i < folder.len; i++) {
        digits = isdigit((unsigned char)folder.ptr[i]) ? digits + 1 : 0;
        longest_number = TM_MAX(longest_number, digits);
        hex_digits += isxdigit((unsigned char)folder.ptr[i]) != 0;
    }
    bool numbered = longest_number && longest_number + (folder.ptr[0] == 'v') == folder.len;
    return numbered || longest_number >= SERIAL_DIGITS || (hex_digits == folder.len && hex_digits >= COMMIT_DIGITS) ||
           tm_slice_starts_with(folder, "tmp");
}

static struct tm_slice without_version(struct tm_slice folder)
{
    struct tm_slice version = naming_version_in(folder);
    if (!version.len)
        return folder;
    folder.len = (size_t)(version.ptr - folder.ptr);
    if (tm_slice_is(folder, "v") || tm_slice_ends_with(folder, "-v"))
        folder.len--;
    if (tm_slice_ends_with(folder, "-") || tm_slice_ends_with(folder, "_"))
        folder.len--;
    return folder;
}

static size_t descend(struct tm_slice folders[MAX_DEPTH], size_t depth, struct tm_slice path)
{
    while (path.len) {
        struct tm_slice folder = tm_slice_take_until(&path, '/');
        if (tm_slice_is(folder, ".."))
            depth -= depth > 0;
        else if (folder.len && !tm_slice_is(folder, ".") && depth < MAX_DEPTH)
            folders[depth++] = folder;
    }
    return depth;
}

struct name origin_of(struct tm_slice cwd, struct tm_slice folder, struct tm_slice module)
{
    struct tm_slice folders[MAX_DEPTH + 1];
    size_t depth = descend(folders, tm_slice_starts_with(folder, "/") ? 0 : descend(folders, 0, cwd), folder);
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++) {
        struct tm_slice name = without_version(folders[i]);
        if (name.len && !is_passing(name) && !proc_words_have(COMMON_FOLDERS, name))
            folders[kept++] = name;
    }
    if (module.len)
        folders[kept++] = module;

    /* From the end, which is what counts where not all fit. */
    char text[sizeof(struct name) / 2];
    size_t start = sizeof text;
    while (kept && folders[kept - 1].len < start) {
        struct tm_slice name = folders[--kept];
        if (start < sizeof text)
            text[--start] = '/';
        start -= name.len;
        memcpy(text + start, name.ptr, name.len);
    }
    return name_of((struct tm_slice){text + start, sizeof text - start});
}
