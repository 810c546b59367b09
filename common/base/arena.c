#include "common/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 8, FIRST_PAGE_BYTES = 2048, LARGEST_PAGE_BYTES = 256 * 1024 };

struct tm_arena_page {
    struct tm_arena_page *older;
    size_t used;
    size_t capacity;
    alignas(ALIGNMENT) char bytes[];
};

static struct tm_arena_page *add_page(struct tm_arena *arena, size_t needed)
{
    size_t usual = TM_MIN(TM_MAX(arena->held_bytes, FIRST_PAGE_BYTES), LARGEST_PAGE_BYTES);
    bool alone = needed > usual / 4;
    size_t capacity = alone ? needed : usual;
    if (arena->limit_bytes) {
        size_t room = arena->limit_bytes - TM_MIN(arena->held_bytes, arena->limit_bytes);
        if (needed > room) {
            arena->over_limit = true;
            return NULL;
        }
        capacity = TM_MIN(capacity, room);
    }
    struct tm_arena_page *page = malloc(sizeof *page + capacity);
    if (!page)
        return NULL;
    /* A large allocation goes behind the current page, whose room would otherwise be lost. */
    struct tm_arena_page **link = alone && arena->page ? &arena->page->older : &arena->page;
    *page = (struct tm_arena_page){.older = *link, .capacity = capacity};
    *link = page;
    arena->held_bytes += capacity;
    return page;
}

void *tm_arena_alloc(struct tm_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->over_limit = true;
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct tm_arena_page *page = arena->page;
    if (!page || page->capacity - page->used < bytes)
        page = add_page(arena, bytes);
    if (!page)
        return NULL;
    char *start = page->bytes + page->used;
    page->used += bytes;
    return memset(start, 0, bytes);
}

struct tm_slice tm_arena_copy(struct tm_arena *arena, struct tm_slice bytes)
{
    char *copy = tm_arena_alloc(arena, bytes.len + 1, 1);
    if (copy && bytes.len)
        memcpy(copy, bytes.ptr, bytes.len);
    return (struct tm_slice){copy, copy ? bytes.len : 0};
}

char *tm_arena_printf(struct tm_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : tm_arena_alloc(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void tm_arena_free(struct tm_arena *arena)
{
    for (struct tm_arena_page *page = arena->page, *older; page; page = older) {
        older = page->older;
        free(page);
    }
    *arena = (struct tm_arena){.limit_bytes = arena->limit_bytes};
}
