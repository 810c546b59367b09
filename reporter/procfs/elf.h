/* elf.h: the build id of an executable. No I/O. */
#pragma once

#include "common/base/slice.h"

/* The id's raw bytes, from the first few kilobytes of a file of this machine's byte order, where linkers put it.
 * Empty when there is none. */
struct tm_slice elf_build_id(struct tm_slice head);
