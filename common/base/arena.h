/* arena.h: many allocations, released in one call. A zeroed struct is an empty arena with no cap.
 * Threads: one at a time. */
#pragma once

#include "common/base/slice.h"

struct tm_arena {
    size_t limit_bytes; /* 0: none */
    size_t held_bytes;
    bool over_limit; /* an allocation failed because of the cap */
    struct tm_arena_page *page;
};

/* Zeroed, and aligned for any scalar. NULL past the cap or without memory. */
void *tm_arena_alloc(struct tm_arena *arena, size_t count, size_t size);
#define TM_NEW(arena, type, count) ((type *)tm_arena_alloc((arena), (count), sizeof(type)))

/* These end in a NUL that len does not count. On failure ptr is NULL. */
struct tm_slice tm_arena_copy(struct tm_arena *arena, struct tm_slice bytes);
char *tm_arena_printf(struct tm_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Leaves it empty and usable, with its cap. */
void tm_arena_free(struct tm_arena *arena);
