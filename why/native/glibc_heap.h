/* glibc_heap.h: reads the heaps of glibc's malloc, while they change.
 *
 *        chunk                  block, as malloc returns it             next chunk
 *          | (of the previous) | size, flags | ..................... | (still ours) | size, flags | ...
 *          0                   8             16                     size
 *
 * The lowest flag says whether the previous chunk is in use. Chunks in a thread's cache count as in use. */
#pragma once

#include "why/process/live.h"
#include "why/process/tally.h"

/* Small chunks have a class for each size, and then eight for each doubling. From 128 KiB they may have a mapping of
 * their own, which no walk finds: those have the class of all that is not counted. */
enum { SIZE_CLASS_UNCOUNTED = 0, SIZE_CLASSES = 89, SIZE_CLASS_LIMIT_BYTES = 128 << 10 };
size_t glibc_heap_size_class(uint64_t chunk_bytes);

uint64_t glibc_heap_chunk_bytes(uint64_t requested_bytes);
/* The size of the chunk of a block, or 0 if that is not in use, or this if its header is out of reach. */
#define GLIBC_HEAP_SWAPPED UINT64_MAX
uint64_t glibc_heap_used_bytes(const struct live_process *process, uint64_t block);

/* Counts the resident chunks in use, by size class and by C++ class. The caller finishes the census of each. */
void glibc_heap_census(const struct live_process *process, struct tally *by_size, struct tally *by_class);
