#include "common/proc/elf.h"

#include <elf.h>

struct elf_segment {
    uint64_t type;
    uint64_t offset;
    uint64_t size;
};

static bool copy_from(struct tm_slice bytes, uint64_t offset, void *out, size_t size)
{
    if (offset > bytes.len || size > bytes.len - offset)
        return false;
    memcpy(out, bytes.ptr + offset, size);
    return true;
}

static bool read_segment_64(struct tm_slice head, size_t index, struct elf_segment *out)
{
    Elf64_Ehdr file;
    Elf64_Phdr header;
    if (!copy_from(head, 0, &file, sizeof file) || index >= file.e_phnum ||
        !copy_from(head, file.e_phoff + index * sizeof header, &header, sizeof header))
        return false;
    *out = (struct elf_segment){header.p_type, header.p_offset, header.p_filesz};
    return true;
}

static bool read_segment_32(struct tm_slice head, size_t index, struct elf_segment *out)
{
    Elf32_Ehdr file;
    Elf32_Phdr header;
    if (!copy_from(head, 0, &file, sizeof file) || index >= file.e_phnum ||
        !copy_from(head, file.e_phoff + index * sizeof header, &header, sizeof header))
        return false;
    *out = (struct elf_segment){header.p_type, header.p_offset, header.p_filesz};
    return true;
}

static struct tm_slice take_padded(struct tm_slice *rest, uint32_t size)
{
    struct tm_slice taken = tm_slice_take(rest, size);
    tm_slice_take(rest, -size & 3);
    return taken;
}

static struct tm_slice find_in_notes(struct tm_slice notes, const char *wanted_owner, uint32_t type)
{
    /* A note's header is the same in both classes. */
    for (Elf32_Nhdr note; copy_from(notes, 0, &note, sizeof note);) {
        tm_slice_take(&notes, sizeof note);
        struct tm_slice owner = take_padded(&notes, note.n_namesz);
        struct tm_slice content = take_padded(&notes, note.n_descsz);
        if (note.n_type == type && tm_slice_is(tm_slice_take_until(&owner, '\0'), wanted_owner))
            return content;
    }
    return TM_SLICE("");
}

static struct tm_slice find_note(struct tm_slice head, const char *owner, uint32_t type)
{
    if (head.len < EI_NIDENT || !tm_slice_starts_with(head, ELFMAG))
        return TM_SLICE("");

    bool wide = head.ptr[EI_CLASS] == ELFCLASS64;
    struct elf_segment segment;
    for (size_t i = 0; wide ? read_segment_64(head, i, &segment) : read_segment_32(head, i, &segment); i++) {
        if (segment.type != PT_NOTE || segment.offset >= head.len)
            continue;
        struct tm_slice notes = {head.ptr + segment.offset, (size_t)TM_MIN(segment.size, head.len - segment.offset)};
        struct tm_slice id = find_in_notes(notes, owner, type);
        if (id.len)
            return id;
    }
    return TM_SLICE("");
}

struct tm_slice elf_build_id(struct tm_slice head)
{
    return find_note(head, "GNU", NT_GNU_BUILD_ID);
}

struct tm_slice elf_go_build_id(struct tm_slice head)
{
    enum { GO_BUILD_ID = 4 };
    return find_note(head, "Go", GO_BUILD_ID);
}

bool elf_is_32_bit(struct tm_slice head)
{
    return head.len >= EI_NIDENT && tm_slice_starts_with(head, ELFMAG) && head.ptr[EI_CLASS] == ELFCLASS32;
}
