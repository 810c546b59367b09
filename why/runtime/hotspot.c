#include "why/runtime/hotspot.h"

#include <stdlib.h>

enum { MOST_FIELDS = 4000, MOST_NAME_BYTES = 512 };
/* An array this large may be put straight among the old objects, and then never gets an age. */
enum { LARGE_ARRAY_BYTES = 512 << 10 };

enum table_symbol { TABLE, STRIDE, TYPE_NAME, FIELD_NAME, IS_STATIC, OFFSET, ADDRESS, TABLE_SYMBOLS };

static const char *const table_symbols[TABLE_SYMBOLS] = {
    "gHotSpotVMStructs",
    "gHotSpotVMStructEntryArrayStride",
    "gHotSpotVMStructEntryTypeNameOffset",
    "gHotSpotVMStructEntryFieldNameOffset",
    "gHotSpotVMStructEntryIsStaticOffset",
    "gHotSpotVMStructEntryOffsetOffset",
    "gHotSpotVMStructEntryAddressOffset",
};

enum vm_field { HEAP, RESERVED, COLLECTIONS, CLASS_BASE, CLASS_SHIFT, LAYOUT, NAME, NAME_LENGTH, NAME_TEXT, VM_FIELDS };

/* Some have moved between versions. */
static const struct {
    enum vm_field field;
    const char *type, *name;
} field_names[] = {
    {HEAP, "Universe", "_collectedHeap"},
    {RESERVED, "CollectedHeap", "_reserved"},
    {COLLECTIONS, "CollectedHeap", "_total_collections"},
    {CLASS_BASE, "Universe", "_narrow_klass._base"},
    {CLASS_BASE, "CompressedKlassPointers", "_narrow_klass._base"},
    {CLASS_BASE, "CompressedKlassPointers", "_base"},
    {CLASS_SHIFT, "Universe", "_narrow_klass._shift"},
    {CLASS_SHIFT, "CompressedKlassPointers", "_narrow_klass._shift"},
    {CLASS_SHIFT, "CompressedKlassPointers", "_shift"},
    {LAYOUT, "Klass", "_layout_helper"},
    {NAME, "Klass", "_name"},
    {NAME_LENGTH, "Symbol", "_length"},
    {NAME_TEXT, "Symbol", "_body"},
};

struct survivor_scan {
    const struct hotspot *jvm;
    struct tally *tally;
};

static uint32_t read_u32(const struct live_process *process, uint64_t address)
{
    uint32_t value = 0;
    return live_read(process, address, &value, sizeof value) ? value : 0;
}

/* A static field's address, or another's offset. False unless all were found. */
static bool read_fields(const struct live_process *process, const uint64_t *table, uint64_t *places)
{
    unsigned found = 0;
    for (uint64_t i = 0, entry = table[TABLE]; i < MOST_FIELDS; i++, entry += table[STRIDE]) {
        char type[256], name[256];
        if (!live_fetch_name(process, live_read_word(process, entry + table[TYPE_NAME]), type, sizeof type) ||
            !live_fetch_name(process, live_read_word(process, entry + table[FIELD_NAME]), name, sizeof name))
            break;
        for (size_t known = 0; known < TM_COUNT(field_names); known++) {
            if (strcmp(type, field_names[known].type) != 0 || strcmp(name, field_names[known].name) != 0)
                continue;
            bool is_static = read_u32(process, entry + table[IS_STATIC]);
            places[field_names[known].field] = live_read_word(process, entry + table[is_static ? ADDRESS : OFFSET]);
            found |= 1U << field_names[known].field;
        }
    }
    return found == (1U << VM_FIELDS) - 1;
}

bool hotspot_find(const struct live_process *process, struct modules *modules, struct hotspot *jvm)
{
    uint64_t table[TABLE_SYMBOLS], places[VM_FIELDS];
    modules_look_up(modules, table_symbols, TABLE_SYMBOLS, table);
    if (!table[TABLE])
        return false;
    *jvm = (struct hotspot){.process = process, .modules = modules, .library = modules_at(modules, table[TABLE])};
    for (size_t i = 0; i < TABLE_SYMBOLS; i++)
        table[i] = live_read_word(process, table[i]);
    if (!read_fields(process, table, places))
        return true;

    uint64_t heap = live_read_word(process, places[HEAP]);
    jvm->heap_start = live_read_word(process, heap + places[RESERVED]);
    jvm->heap_end = jvm->heap_start + 8 * live_read_word(process, heap + places[RESERVED] + 8);
    jvm->collections_address = heap + places[COLLECTIONS];
    jvm->class_base = live_read_word(process, places[CLASS_BASE]);
    jvm->class_shift = read_u32(process, places[CLASS_SHIFT]) % 32;
    jvm->layout_offset = places[LAYOUT];
    jvm->name_offset = places[NAME];
    jvm->name_length_offset = places[NAME_LENGTH];
    jvm->name_text_offset = places[NAME_TEXT];
    jvm->readable = jvm->heap_end > jvm->heap_start;
    return true;
}

uint32_t hotspot_collections(const struct hotspot *jvm)
{
    return read_u32(jvm->process, jvm->collections_address);
}

bool hotspot_name_class(struct tm_slice spelling, struct tally_kind *kind)
{
    static const char *const primitives[] = {"Bbyte", "Cchar", "Ddouble", "Ffloat",
                                             "Iint",  "Jlong", "Sshort",  "Zboolean"};
    static const char *const platform[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "scala.", "kotlin."};
    size_t dimensions = 0;
    while (tm_slice_take_prefix(&spelling, "["))
        dimensions++;
    if (dimensions && tm_slice_take_prefix(&spelling, "L"))
        spelling = tm_slice_take_until(&spelling, ';');
    else
        for (size_t i = 0; dimensions && i < TM_COUNT(primitives); i++)
            if (spelling.len == 1 && spelling.ptr[0] == primitives[i][0])
                spelling = tm_slice_of(primitives[i] + 1);

    struct tm_buffer name = {0};
    for (size_t i = 0; i < spelling.len; i++)
        tm_buffer_add_char(&name, spelling.ptr[i] == '/' ? '.' : spelling.ptr[i]);
    kind->common = dimensions > 0;
    for (size_t i = 0; i < TM_COUNT(platform); i++)
        kind->common |= tm_slice_starts_with(tm_buffer_slice(&name), platform[i]);
    while (dimensions--)
        tm_buffer_add_text(&name, "[]");
    kind->name = name.failed ? NULL : tm_slice_copy(tm_buffer_slice(&name));
    tm_buffer_free(&name);
    return kind->name != NULL;
}

/* Words that merely look like a header must not have some text of the program's taken for a name. A class is a C++
 * object whose virtual functions are the JVM's. */
static bool describe_class(void *context, struct tally_kind *kind)
{
    const struct hotspot *jvm = context;
    const struct live_process *process = jvm->process;
    const struct live_mapping *mapping = live_mapping_at(process, kind->key);
    if (kind->key % 8 || !mapping || (kind->key >= jvm->heap_start && kind->key < jvm->heap_end) ||
        modules_at(jvm->modules, live_read_word(process, live_read_word(process, kind->key))) != jvm->library)
        return false;

    /* An instance's size, or for an array a tag, its header's size, its items' type and the logarithm of their size. */
    uint32_t layout = read_u32(process, kind->key + jvm->layout_offset);
    bool is_array = layout >> 31;
    kind->fixed_bytes = is_array ? layout >> 16 & 0xFF : layout & ~7U;
    kind->item_bytes = is_array ? 1U << (layout & 3) : 0;

    char text[MOST_NAME_BYTES];
    uint64_t name = live_read_word(process, kind->key + jvm->name_offset);
    uint16_t length = 0;
    return kind->fixed_bytes >= 16 && kind->fixed_bytes <= UINT16_MAX &&
           (name < jvm->heap_start || name >= jvm->heap_end) &&
           live_fetch(process, name + jvm->name_length_offset, &length, sizeof length) && length &&
           length <= sizeof text && live_fetch(process, name + jvm->name_text_offset, text, length) &&
           !memchr(text, 0, length) && tm_utf8_valid((struct tm_slice){text, length}) &&
           hotspot_name_class((struct tm_slice){text, length}, kind);
}

/* From the lowest bit, a mark has 01 unless it is locked or forwarded, a bit for a biased lock, and four of age. Above
 * those lies a hash, or the thread of the bias. */
static void count_headers(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    (void)address;
    const struct survivor_scan *scan = context;
    const struct hotspot *jvm = scan->jvm;
    for (size_t i = 0; i < count; i++) {
        uint64_t mark = words[i], narrow_class = words[i + 1] & UINT32_MAX, length = words[i + 1] >> 32;
        bool has_age = mark >> 3 & 15;
        if ((mark & 3) != 1 || mark >> (mark & 4 ? 48 : 42) || !narrow_class ||
            (!has_age && (length < LARGE_ARRAY_BYTES / 8 || mark > 7)))
            continue;
        uint64_t class = jvm->class_base + (narrow_class << jvm->class_shift);
        struct tally_kind *kind = tally_kind_of(scan->tally, class, describe_class, (void *)jvm);
        uint64_t bytes = kind ? (kind->fixed_bytes + length * kind->item_bytes + 7) / 8 * 8 : 0;
        if (kind && (has_age || bytes >= LARGE_ARRAY_BYTES) &&
            length * kind->item_bytes < jvm->heap_end - jvm->heap_start)
            tally_add(scan->tally, kind, 1, (double)bytes);
    }
}

void hotspot_count_survivors(const struct hotspot *jvm, struct tally *tally)
{
    for (size_t i = 0; i < jvm->process->mapping_count; i++) {
        const struct live_mapping *mapping = &jvm->process->mappings[i];
        uint64_t start = TM_MAX(mapping->start, jvm->heap_start), end = TM_MIN(mapping->end, jvm->heap_end);
        if (mapping->writable && start < end)
            live_scan(jvm->process, start, end, count_headers, &(struct survivor_scan){jvm, tally});
    }
}
