/* Any bytes, as any file of /proc, are read without a fault, and give names that are fit for a label. */
#include <stdlib.h>

#include "common/proc/elf.h"
#include "common/proc/jvm.h"
#include "common/proc/node.h"
#include "common/proc/pid.h"
#include "common/proc/smaps.h"
#include "model/workload.h"
#include "reporter/cgroups/path_names.h"
#include "reporter/naming/name.h"
#include "reporter/naming/naming.h"
#include "reporter/naming/origin.h"

static void check_name(struct tm_slice bytes)
{
    struct name name = name_of(bytes);
    if (!tm_utf8_valid(tm_slice_of(name.text)) || (bytes.len && !name.text[0]))
        abort();
}

static enum file_evidence find_file(void *context, struct tm_slice path, const char *suffix)
{
    (void)context, (void)suffix;
    return (enum file_evidence)(path.len % (FILE_SCRIPT + 1));
}

static void check_containers(struct tm_slice text)
{
    struct path_names names;
    path_names_parse(text, &names);
    check_name(tm_slice_of(names.unit.text));
    check_name(workload_of_pod(text));
}

static void check_naming(struct tm_slice exe, struct tm_slice comm, struct tm_slice cmdline)
{
    struct derived_name naming = naming_of(&(struct command_line){exe, comm, cmdline, .find_file = find_file});
    if (!naming.program.len)
        abort();
    check_name(naming.program);
    check_name(naming.version);
    check_name(tm_slice_of(origin_of(exe, naming.script, naming.module).text));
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
    proc_parse_limits(text);
    proc_parse_own_pid(text, 1);
    jvm_parse_heap(text, &(struct jvm_heap){0});
    node_parse_command_line(text, size);
    node_parse_environment(text, size);
    check_containers(text);
    check_name(proc_parse_cgroup(text, "memory"));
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
