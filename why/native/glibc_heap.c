#include "why/native/glibc_heap.h"

#include <stdlib.h>

#include "why/process/frame_names.h"

enum { PREVIOUS_IN_USE = 1, HAS_OWN_MAPPING = 2, FLAGS = 7, ALIGNMENT = 16, SMALLEST_CHUNK = 32 };
enum { THREAD_HEAP_BYTES = 64 << 20, WINDOW_BYTES = 128 << 10 };
/* So many headers in a row show that a walk has found its footing. */
enum { TRUSTED_CHAIN = 4 };

struct chunk_head {
    uint64_t previous_bytes, size_and_flags, first_word;
};

struct heap_walk {
    const struct live_process *process;
    struct tally *by_size, *by_class;
    uint64_t end;
    char *window;
    uint64_t window_start, window_bytes;
};

size_t glibc_heap_size_class(uint64_t chunk_bytes)
{
    if (chunk_bytes >= SIZE_CLASS_LIMIT_BYTES)
        return SIZE_CLASS_UNCOUNTED;
    if (chunk_bytes < 256)
        return chunk_bytes / ALIGNMENT;
    int doublings = 63 - __builtin_clzll(chunk_bytes);
    return 16 + (size_t)(doublings - 8) * 8 + (chunk_bytes >> (doublings - 3) & 7);
}

uint64_t glibc_heap_chunk_bytes(uint64_t requested_bytes)
{
    return TM_MAX((requested_bytes + 8 + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, SMALLEST_CHUNK);
}

uint64_t glibc_heap_used_bytes(const struct live_process *process, uint64_t block)
{
    uint64_t header = live_read_word(process, block - 8), bytes = header & ~(uint64_t)FLAGS;
    if (!header && live_is_swapped(process, block - 8))
        return GLIBC_HEAP_SWAPPED;
    if (bytes < SMALLEST_CHUNK || bytes % ALIGNMENT)
        return 0;
    if (header & HAS_OWN_MAPPING)
        return (block - ALIGNMENT + bytes) % process->page_bytes == 0 ? bytes : 0;
    /* To free it would have brought the next header in. */
    uint64_t next = block - 8 + bytes;
    return live_read_word(process, next) & PREVIOUS_IN_USE || live_is_swapped(process, next) ? bytes : 0;
}

/* After a small chunk more are likely, and reading ahead pays. */
static bool read_head(struct heap_walk *walk, uint64_t chunk, bool read_ahead, struct chunk_head *head)
{
    if (chunk < walk->window_start || chunk + sizeof *head > walk->window_start + walk->window_bytes) {
        if (!read_ahead)
            return live_read(walk->process, chunk, head, sizeof *head);
        walk->window_start = chunk;
        walk->window_bytes =
            live_read_some(walk->process, chunk, walk->window, TM_MIN(walk->end - chunk, WINDOW_BYTES));
        if (walk->window_bytes < sizeof *head)
            return false;
    }
    memcpy(head, walk->window + (chunk - walk->window_start), sizeof *head);
    return true;
}

/* 0 if no chunk can have that header there. */
static uint64_t plausible_bytes(const struct heap_walk *walk, uint64_t chunk, const struct chunk_head *head)
{
    uint64_t bytes = head->size_and_flags & ~(uint64_t)FLAGS;
    bool fits = bytes >= SMALLEST_CHUNK && bytes % ALIGNMENT == 0 && bytes <= walk->end - chunk;
    return fits && !(head->size_and_flags & HAS_OWN_MAPPING) ? bytes : 0;
}

static bool begins_chain(struct heap_walk *walk, uint64_t chunk)
{
    struct chunk_head head;
    uint64_t bytes = 0;
    for (int link = 0; link < TRUSTED_CHAIN && chunk != walk->end; link++, chunk += bytes) {
        uint64_t previous_bytes = bytes;
        if (!read_head(walk, chunk, link == 0, &head) || !(bytes = plausible_bytes(walk, chunk, &head)))
            return false;
        if (!(head.size_and_flags & PREVIOUS_IN_USE) && (link == 0 || head.previous_bytes != previous_bytes))
            return false;
    }
    return true;
}

static bool describe_class(void *context, struct tally_kind *kind)
{
    return (kind->name = frame_names_class(context, kind->key));
}

static void count_chunk(struct heap_walk *walk, uint64_t bytes, uint64_t first_word)
{
    size_t size_class = glibc_heap_size_class(bytes);
    if (size_class == SIZE_CLASS_UNCOUNTED)
        return;
    struct tally_kind *kind = tally_kind_of(walk->by_size, size_class, NULL, NULL);
    if (kind)
        tally_add(walk->by_size, kind, 1, (double)bytes);
    if (first_word && first_word % 8 == 0 && live_is_constant(walk->process, first_word) &&
        (kind = tally_kind_of(walk->by_class, first_word, describe_class, (void *)walk->process)))
        tally_add(walk->by_class, kind, 1, (double)bytes);
}

/* The walk has to find its footing after an arena's own record, wherever chunks were merged under it, and after pages
 * that are swapped out. */
static void walk_heap(struct heap_walk *walk, uint64_t chunk, uint64_t end)
{
    struct chunk_head head = {0};
    uint64_t previous_bytes = 0, previous_word = 0;
    walk->end = end;
    walk->window_bytes = 0;
    while (chunk + SMALLEST_CHUNK <= end) {
        if (!read_head(walk, chunk, previous_bytes < SIZE_CLASS_LIMIT_BYTES, &head)) {
            if (!live_is_swapped(walk->process, chunk) && !live_is_swapped(walk->process, chunk + sizeof head))
                return;
            chunk = live_next_resident(walk->process, chunk + ALIGNMENT, end);
            previous_bytes = 0;
            continue;
        }
        uint64_t bytes = plausible_bytes(walk, chunk, &head);
        /* The last chunk, which is free, may have grown past the end that we know. */
        bool is_last = previous_bytes && !bytes && head.size_and_flags > end - chunk && end - chunk < (1 << 20);
        if (!previous_bytes && bytes && !begins_chain(walk, chunk))
            bytes = 0;
        if (previous_bytes && (bytes || is_last) && head.size_and_flags & PREVIOUS_IN_USE)
            count_chunk(walk, previous_bytes, previous_word);
        previous_bytes = bytes;
        previous_word = head.first_word;
        chunk += bytes ? bytes : ALIGNMENT;
    }
}

/* Other threads' heaps are aligned to their greatest size, and begin with their arena, a link and their size. */
static void walk_thread_heaps(struct heap_walk *walk, const struct live_mapping *mapping)
{
    uint64_t first = (mapping->start + THREAD_HEAP_BYTES - 1) / THREAD_HEAP_BYTES * THREAD_HEAP_BYTES;
    for (uint64_t heap = first; heap < mapping->end; heap += THREAD_HEAP_BYTES) {
        struct {
            uint64_t arena, previous_heap, bytes;
        } info;
        if (!live_touched_bytes(walk->process, heap, 1) || !live_read(walk->process, heap, &info, sizeof info))
            continue;
        uint64_t info_bytes = info.arena % THREAD_HEAP_BYTES;
        if ((info_bytes == 32 || info_bytes == 48) && info.previous_heap % THREAD_HEAP_BYTES == 0 &&
            info.bytes <= THREAD_HEAP_BYTES)
            walk_heap(walk, heap + info_bytes, heap + info.bytes);
    }
}

void glibc_heap_census(const struct live_process *process, struct tally *by_size, struct tally *by_class)
{
    struct heap_walk walk = {process, by_size, by_class, .window = malloc(WINDOW_BYTES)};
    uint64_t main_start = 0, main_end = 0; /* after a fork, the main heap is several mappings */
    for (size_t i = 0; walk.window && i < process->mapping_count; i++) {
        const struct live_mapping *mapping = &process->mappings[i];
        if (strcmp(mapping->path, "[heap]") == 0) {
            main_start = main_start ? main_start : mapping->start;
            main_end = mapping->end;
        } else if (live_mapping_is_anonymous(mapping)) {
            walk_thread_heaps(&walk, mapping);
        }
    }
    walk_heap(&walk, main_start, main_end);
    free(walk.window);
}
