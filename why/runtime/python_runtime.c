/* CPython. Every object begins with its reference count and its type, at a multiple of 16 bytes, so a scan of the
 * process's memory finds them all. A freed one has a count of 0, or a pointer in its place. These fields have kept
 * their places throughout Python 3, but for the build without the global lock. */
#include "why/runtime/runtime_kind.h"

#include <stdlib.h>

#include "why/runtime/owners.h"

enum { MANY_ITEMS = 256, LINK_FLAGS = 3 };
enum { MOST_REFERENCES = 1 << 24, MOST_ITEMS = 1 << 30, COLLECTOR_HEADER_BYTES = 16, ASCII_STRING_BYTES = 48 };

static const uint64_t HEAP_TYPE = 1 << 9, READY = 1 << 12, HAS_COLLECTOR_HEADER = 1 << 14, MAKES_TYPES = 1U << 31;

/* The start of PyTypeObject. */
struct python_type {
    uint64_t references, metatype, item_count, name, fixed_bytes, item_bytes;
    uint64_t methods[15];
    uint64_t flags;
};

/* These keep their items apart from the object, or in a way that their type does not tell. */
static const struct {
    const char *name;
    uint32_t item_bytes;
} item_sizes[] = {{"str", 1}, {"bytearray", 1}, {"list", 8}, {"dict", 40}, {"set", 32}, {"int", 0}};

struct python {
    struct runtime_context context;
    uint64_t type_type;
    struct tally tally;
};

static bool recognise(void *state, const struct runtime_context *context)
{
    struct python *python = state;
    python->context = *context;
    modules_look_up(context->modules, (const char *[]){"PyType_Type"}, 1, &python->type_type);
    return python->type_type != 0;
}

static bool is_metatype(const struct python *python, uint64_t address)
{
    struct python_type type;
    for (int depth = 0; depth < 4 && address != python->type_type; depth++, address = type.metatype)
        if (!live_read(python->context.process, address, &type, sizeof type) || !(type.flags & MAKES_TYPES))
            return false;
    return address == python->type_type;
}

static bool describe_type(void *context, struct tally_kind *kind)
{
    const struct python *python = context;
    struct python_type type;
    char name[256];
    if (!live_read(python->context.process, kind->key, &type, sizeof type) || !(type.flags & READY) ||
        type.fixed_bytes < 16 || type.fixed_bytes > UINT16_MAX || type.item_bytes > UINT16_MAX ||
        !is_metatype(python, type.metatype) || !live_fetch_name(python->context.process, type.name, name, sizeof name))
        return false;

    kind->common = !(type.flags & HEAP_TYPE) || tm_slice_starts_with(tm_slice_of(name), "collections.");
    kind->fixed_bytes = strcmp(name, "str") == 0 ? ASCII_STRING_BYTES : (uint32_t)type.fixed_bytes;
    kind->header_bytes = type.flags & HAS_COLLECTOR_HEADER ? COLLECTOR_HEADER_BYTES : 0;
    kind->item_bytes = (uint32_t)type.item_bytes;
    for (size_t i = 0; kind->common && i < TM_COUNT(item_sizes); i++)
        if (strcmp(name, item_sizes[i].name) == 0)
            kind->item_bytes = item_sizes[i].item_bytes;
    return (kind->name = strdup(name));
}

/* A stray pair of words may pass for a header, which matters only if the next is taken for a vast length. So a large
 * object must be linked into the collector's lists or plainly left out, or else have a hash or a capacity next. */
static bool is_real(const struct python *python, const struct tally_kind *kind, uint64_t address, const uint64_t *words)
{
    uint64_t items = words[2], hash_or_capacity = words[3], links[2];
    if (!kind->item_bytes || items < MANY_ITEMS)
        return true;
    if (items >= MOST_ITEMS)
        return false;
    if (!kind->header_bytes)
        return hash_or_capacity >> 48 || hash_or_capacity - items <= items;
    const struct live_process *process = python->context.process;
    if (!live_read(process, address - sizeof links, links, sizeof links))
        return false;
    if (links[0] <= LINK_FLAGS)
        return links[1] <= LINK_FLAGS && live_mapping_at(process, words[4]) && !live_mapping_at(process, items);
    return (live_read_word(process, (links[0] & ~(uint64_t)LINK_FLAGS) + 8) & ~(uint64_t)LINK_FLAGS) ==
           address - sizeof links;
}

static void count_objects(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    struct python *python = context;
    for (size_t i = 0; i < count; i += 2) {
        uint64_t references = words[i], type = words[i + 1], items = words[i + 2];
        if (!references || references >= MOST_REFERENCES || type % 8 || !live_mapping_at(python->context.process, type))
            continue;
        struct tally_kind *kind = tally_kind_of(&python->tally, type, describe_type, python);
        if (!kind || !is_real(python, kind, address + i * sizeof *words, words + i))
            continue;
        uint64_t bytes = kind->header_bytes + kind->fixed_bytes + items * kind->item_bytes;
        tally_add(&python->tally, kind, 1, (double)((bytes + 15) & ~UINT64_C(15)));
        /* A tuple's length and first item look like a header, and each such pair would cost a system call. */
        i += kind->fixed_bytes > 16 ? 2 : 0;
    }
}

static void census(void *state, double seconds, bool is_last)
{
    (void)is_last;
    struct python *python = state;
    struct live_process *process = python->context.process;
    for (size_t i = 0; i < process->mapping_count; i++)
        if (live_mapping_is_anonymous(&process->mappings[i]))
            live_scan(process, process->mappings[i].start, process->mappings[i].end, count_objects, python);
    if (!live_has_ended(process))
        tally_finish_census(&python->tally, seconds);
}

static struct runtime_growth conclude(void *state, struct slope memory)
{
    struct python *python = state;
    why_answer_add_method(python->context.answer, "python_objects");
    double growth = python->tally.census_count < 3 ? 0 : owners_accuse(&python->tally, true, python->context.answer);
    if (memory.steady && !growth)
        why_answer_add_note(python->context.answer, "No class of Python objects grows, so the memory is an "
                                                    "extension's, or lies in buffers that objects point to.");
    return (struct runtime_growth){growth, RUNTIME_SEES_PART};
}

static void release(void *state)
{
    tally_free(&((struct python *)state)->tally);
}

const struct runtime_kind python_runtime = {"python", sizeof(struct python), recognise, census, conclude, release};
