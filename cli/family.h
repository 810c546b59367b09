/* family.h: the memory of all of this process's descendants. */
#pragma once

#include "common/base/buffer.h"

/* Scratch space that successive measurements share. A zeroed struct is ready. */
struct family {
    struct relative *processes;
    size_t count, capacity;
    struct tm_buffer file;
};

/* Anonymous memory and swap, with pages that forks share counted once. False if no descendant could be read. */
bool family_measure(struct family *family, double *bytes);
void family_free(struct family *family);
