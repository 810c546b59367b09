/* node.h: the heap of a Node process and its limit, from outside. Only these numbers are kept of what is read. */
#pragma once

#include "common/proc/root.h"

/* The size of the old generation at which V8 gives up: --max-old-space-size and its kin from the command line or
 * NODE_OPTIONS, or else V8's default for `memory_bytes`, which is the lesser of the host's memory and the limit of the
 * process's cgroup. PROC_ABSENT if its environment, which could hold a limit, may not be read. */
uint64_t node_read_heap_limit(struct proc_root *root, int32_t pid, uint64_t memory_bytes);

/* The limit that the options of a command line, or of the NODE_OPTIONS in an environment, give. Both are lists of
 * texts that end in NULs. No I/O. PROC_ABSENT when they give none. */
uint64_t node_parse_command_line(struct tm_slice cmdline, uint64_t memory_bytes);
uint64_t node_parse_environment(struct tm_slice environment, uint64_t memory_bytes);

/* The pages of V8's heap, garbage and young generation included, but no Buffer or other native memory. It walks the
 * process's page tables. PROC_ABSENT for an older Node, whose heap looks like any other memory. */
uint64_t node_read_heap(struct proc_root *root, int32_t pid);

/* Node's options that take the next argument, with spaces between. */
#define NODE_VALUED_OPTIONS                                                                                 \
    "-r -C --require --import --loader --experimental-loader --conditions --title --env-file --input-type " \
    "--inspect-port --watch-path --icu-data-dir --openssl-config --redirect-warnings --diagnostic-dir "     \
    "--unhandled-rejections --dns-result-order --disable-warning --max-http-header-size --heapsnapshot-signal"
