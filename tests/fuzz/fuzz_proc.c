/* Any bytes, as any file of /proc, are read without a fault, and give names that are fit for a label. */
#include <stdlib.h>

#include "common/proc/elf.h"
#include "common/proc/pid.h"
#include "common/proc/smaps.h"
#include "reporter/naming/name.h"
#include "reporter/naming/naming.h"

static void check_name(struct tm_slice bytes)
{
    struct name name = name_of(bytes);
    if (!tm_utf8_valid(tm_slice_of(name.text)) || (bytes.len && !name.text[0]))
        abort();
}

static void check_naming(struct tm_slice exe, struct tm_slice comm, struct tm_slice cmdline)
{
    struct naming naming = naming_of(exe, comm, cmdline);
    if (!naming.program.len)
        abort();
    check_name(naming.program);
    check_name(naming.version);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice text = {(const char *)data, size};
    struct proc_stat stat;
    struct proc_statm statm;
    struct proc_rollup rollup;
    if (proc_parse_stat(text, &stat))
        check_name(stat.comm);
    if (proc_parse_statm(text, &statm) && statm.anonymous_pages != PROC_ABSENT &&
        statm.anonymous_pages > statm.resident_pages)
        abort();
    proc_parse_status(text);
    proc_parse_rollup(text, &rollup);
    proc_parse_address_limit(text);
    check_name(proc_parse_cgroup(text));
    check_name(elf_build_id(text));

    for (struct tm_slice rest = text, line, name; tm_slice_take_line(&rest, &line);) {
        if (proc_parse_mapping_header(line, &name))
            check_name(name);
    }

    struct tm_slice exe = tm_slice_take_until(&text, '\n');
    struct tm_slice comm = tm_slice_take_until(&text, '\n');
    check_naming(exe, comm, text);
    check_naming(TM_SLICE(""), comm, text);
    return 0;
}
