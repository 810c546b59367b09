/* title.h: a program's name, from the title that a process has written over its arguments. No I/O.
 *
 *     postgres: alice shop idle      postgres
 *     /usr/sbin/munin-node           munin-node
 *     payments-worker-4711           payments-worker
 *     sync-token=hunter2             sync-token
 *
 * Slices point into the input. */
#pragma once

#include "common/base/slice.h"

/* Whether the kernel's name for the process is the start of this title. Node, Perl and setproctitle set both. */
bool title_agrees(struct tm_slice title, struct tm_slice comm);
/* Up to the first blank or mark, from the byte `from` on, after which a title gives its particulars. */
struct tm_slice title_word(struct tm_slice title, size_t from);
/* A first word without its folders, and without all from its first id or serial number on. It may be empty. */
struct tm_slice title_name(struct tm_slice word);
