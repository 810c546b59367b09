/* allocator.h: the functions through which a process gets and returns memory. */
#pragma once

#include "why/process/modules.h"

/* A block goes back through a function of the family that gave it. */
enum allocator_family {
    ALLOCATOR_MALLOC,
    ALLOCATOR_NEW, /* this and the next only where the allocator has its own operator new */
    ALLOCATOR_NEW_ARRAY,
    ALLOCATOR_MALLOCX,
    ALLOCATOR_MMAP,
    ALLOCATOR_FAMILIES,
};

enum allocator_role {
    ALLOCATOR_GIVES,
    ALLOCATOR_TAKES,    /* the block is its first argument */
    ALLOCATOR_FORWARDS, /* it returns the very block that it gets from one that gives */
};

struct allocator_function {
    const char *name;
    enum allocator_role role;
    enum allocator_family family;
    uint8_t size_argument;
    bool times_next_argument; /* as calloc */
    bool result_in_argument;  /* as posix_memalign */
    uint64_t address, code_bytes;
};

enum { ALLOCATOR_MAX_FUNCTIONS = 32 };

struct allocator {
    struct allocator_function functions[ALLOCATOR_MAX_FUNCTIONS]; /* those that the process has; malloc is first */
    size_t function_count;
    bool has_malloc; /* false in a program that is static and stripped */
    bool is_glibc;
    uint64_t library_start, library_end; /* of a library that is nothing but an allocator, else 0 */
};

void allocator_find(struct modules *modules, struct allocator *allocator);

/* Drops the allocator's own frames, so that the stack begins with the call for memory. Returns the outermost of them
 * that gives memory, or NULL. */
const struct allocator_function *allocator_strip(const struct allocator *allocator, struct call_stack *stack);
/* The memory that a call with these arguments takes, as far as it can be known. */
uint64_t allocator_block_bytes(const struct allocator *allocator, const struct allocator_function *function,
                               const uint64_t *arguments);
