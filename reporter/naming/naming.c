#include "reporter/naming/naming.h"

#include "common/proc/smaps.h"
#include "reporter/naming/interpreters.h"

enum { MAX_COMM_BYTES = 15 };

static bool digit_at(struct tm_slice text, size_t at)
{
    return at < text.len && text.ptr[at] >= '0' && text.ptr[at] <= '9';
}

struct tm_slice naming_version_in(struct tm_slice path)
{
    struct tm_slice version = TM_SLICE("");
    for (size_t at = 0; at < path.len; at++) {
        size_t start = at;
        bool dotted = false;
        while (digit_at(path, at)) {
            at++;
            if (at < path.len && path.ptr[at] == '.' && digit_at(path, at + 1)) {
                dotted = true;
                at++;
            }
        }
        bool v_folder = at > start && start >= 2 && memcmp(path.ptr + start - 2, "/v", 2) == 0 && at < path.len &&
                        path.ptr[at] == '/';
        if (dotted || v_folder)
            version = (struct tm_slice){path.ptr + start, at - start};
    }
    return version;
}

/* Servers write titles such as "postgres: alice shop idle" over their arguments. */
static struct tm_slice without_title(struct tm_slice text, size_t from)
{
    size_t len = from;
    while (len < text.len && text.ptr[len] != ' ' && text.ptr[len] != ':')
        len++;
    return (struct tm_slice){text.ptr, len};
}

/* The first argument is whatever the process says, so it stands for the executable only where the kernel's name for
 * the process agrees, or where that is a script's. */
static struct tm_slice guess_exe(struct tm_slice comm, struct tm_slice first_argument)
{
    struct tm_slice file = proc_path_basename(first_argument);
    if (tm_slice_equal(file, comm) || interpreter_find(file))
        return first_argument;
    if (comm.len == MAX_COMM_BYTES && file.len > comm.len && memcmp(file.ptr, comm.ptr, comm.len) == 0)
        return without_title(first_argument, first_argument.len - file.len + comm.len);
    return TM_SLICE("");
}

struct naming naming_of(struct tm_slice exe, struct tm_slice comm, struct tm_slice cmdline)
{
    struct tm_slice first_argument = tm_slice_take_until(&cmdline, '\0');
    if (!exe.len)
        exe = guess_exe(comm, first_argument);
    struct naming naming = {exe.len ? proc_path_basename(exe) : comm, naming_version_in(exe)};

    const struct interpreter *interpreter = interpreter_find(naming.program);
    if (interpreter && interpreter_find(proc_path_basename(first_argument))) {
        struct tm_slice subject = interpreter_subject(interpreter, cmdline);
        struct tm_slice version = naming_version_in(subject);
        if (proc_path_basename(subject).len)
            naming.program = proc_path_basename(subject);
        if (version.len)
            naming.version = version;
    } else if (interpreter && without_title(comm, 0).len) {
        /* The script has replaced its arguments with a title. */
        naming.program = without_title(comm, 0);
    }
    if (!naming.program.len)
        naming.program = TM_SLICE("[unnamed]");
    return naming;
}
