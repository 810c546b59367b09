#include "common/proc/pid.h"

/* Fields of stat, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_THREADS = 20,
    STAT_START_TICKS = 22,
    STAT_VIRTUAL_BYTES = 23,
    STAT_CODE_START = 26,
    STAT_STACK_START = 28,
};

/* From the kernel's sched.h. */
enum { PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

bool proc_parse_stat(struct tm_slice text, struct proc_stat *out)
{
    /* A process may put ')' in its own name, so search from the right. */
    const char *open = text.len ? memchr(text.ptr, '(', text.len) : NULL;
    const char *close = open ? memrchr(text.ptr, ')', text.len) : NULL;
    if (!close || close < open)
        return false;
    tm_slice_take(&text, (size_t)(close + 1 - text.ptr));
    struct tm_slice state = tm_slice_take_word(&text);
    if (state.len != 1)
        return false;

    uint64_t field[STAT_STACK_START + 1] = {0};
    int number = STAT_PARENT;
    for (; number <= STAT_STACK_START; number++) {
        tm_slice_skip_blanks(&text);
        /* Only fields that we pass over can be negative. */
        if (text.len && text.ptr[0] == '-')
            tm_slice_take(&text, 1);
        if (!tm_slice_take_u64(&text, &field[number]))
            break;
    }
    if (number <= STAT_VIRTUAL_BYTES)
        return false;

    *out = (struct proc_stat){
        .comm = {open + 1, (size_t)(close - open - 1)},
        .state = state.ptr[0],
        .kernel_thread = field[STAT_FLAGS] & PF_KTHREAD,
        .forked = field[STAT_FLAGS] & PF_FORKNOEXEC,
        .parent = field[STAT_PARENT],
        .threads = field[STAT_THREADS],
        .faults = field[STAT_MINOR_FAULTS] + field[STAT_MAJOR_FAULTS],
        .cpu_ticks = field[STAT_USER_TICKS] + field[STAT_SYSTEM_TICKS],
        .start_ticks = field[STAT_START_TICKS],
        .virtual_bytes = field[STAT_VIRTUAL_BYTES],
        .stack_start = field[STAT_STACK_START],
        .layout = field[STAT_CODE_START] * 31 + field[STAT_STACK_START],
    };
    return true;
}

bool proc_parse_statm(struct tm_slice text, struct proc_statm *out)
{
    enum { SIZE, RESIDENT, FILE_AND_SHARED, COUNT };
    uint64_t pages[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        tm_slice_skip_blanks(&text);
        if (!tm_slice_take_u64(&text, &pages[i]))
            return false;
    }
    out->virtual_pages = pages[SIZE];
    out->resident_pages = pages[RESIDENT];
    out->anonymous_pages = proc_subtract(pages[RESIDENT], pages[FILE_AND_SHARED]);
    return true;
}

static struct tm_slice line_after(struct tm_slice text, const char *prefix)
{
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        if (tm_slice_take_prefix(&line, prefix))
            return line;
    }
    return TM_SLICE("");
}

struct proc_status proc_parse_status(struct tm_slice text)
{
    enum { PEAK, SIZE, HIGH_WATER, RESIDENT, ANONYMOUS, SHARED, SWAP, COUNT };
    static const char *const names[COUNT] = {"VmPeak", "VmSize", "VmHWM", "VmRSS", "RssAnon", "RssShmem", "VmSwap"};
    uint64_t bytes[COUNT];
    proc_parse_fields(text, names, COUNT, bytes);

    struct tm_slice uids = line_after(text, "Uid:");
    tm_slice_take_word(&uids); /* the real one */
    return (struct proc_status){
        .uid = proc_parse_number(uids),
        .resident_bytes = bytes[RESIDENT],
        .anonymous_bytes = proc_add(bytes[ANONYMOUS], proc_or_zero(bytes[SWAP])),
        .shared_bytes = bytes[SHARED],
        .swap_bytes = bytes[SWAP],
        .virtual_bytes = bytes[SIZE],
        .peak_resident_bytes = bytes[HIGH_WATER],
        .peak_virtual_bytes = bytes[PEAK],
    };
}

int32_t proc_parse_own_pid(struct tm_slice text, int32_t pid)
{
    struct tm_slice pids = line_after(text, "NSpid:");
    for (uint64_t inner; (inner = proc_parse_number(tm_slice_take_word(&pids))) <= INT32_MAX;)
        pid = (int32_t)inner;
    return pid;
}

struct proc_limits proc_parse_limits(struct tm_slice text)
{
    return (struct proc_limits){
        .address_bytes = proc_parse_number(line_after(text, "Max address space")),
        .descriptors = proc_parse_number(line_after(text, "Max open files")),
        .threads = proc_parse_number(line_after(text, "Max processes")),
    };
}

struct tm_slice proc_parse_cgroup(struct tm_slice text, const char *controller)
{
    /* Lines read "ID:controller,controller:path", and v2's has no controllers. */
    struct tm_slice unified = TM_SLICE("");
    for (struct tm_slice line; tm_slice_take_line(&text, &line);) {
        tm_slice_take_until(&line, ':');
        struct tm_slice controllers = tm_slice_take_until(&line, ':');
        if (!controllers.len && line.len)
            unified = line;
        while (controllers.len) {
            if (tm_slice_is(tm_slice_take_until(&controllers, ','), controller))
                return line;
        }
    }
    return unified;
}
