/* elf.h: what the first few kilobytes of an executable say. No I/O. */
#pragma once

#include "common/base/slice.h"

/* The id's raw bytes, from the first few kilobytes of a file of this machine's byte order, where linkers put it.
 * Empty when there is none. */
struct tm_slice elf_build_id(struct tm_slice head);
/* Go's own, which is text. Every Go program has one, and before Go 1.24 mostly no other. */
struct tm_slice elf_go_build_id(struct tm_slice head);
bool elf_is_32_bit(struct tm_slice head);
