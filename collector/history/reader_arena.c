/* The memory, labels and text that a reader gives out. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/history/reader.h"

void *reader_alloc(struct reader *reader, size_t count, size_t size)
{
    void *memory = tm_arena_alloc(&reader->arena, TM_MAX(count, 1), size);
    reader_check_memory(reader, memory != NULL);
    return memory;
}

struct tm_slice reader_copy(struct reader *reader, struct tm_slice bytes)
{
    struct tm_slice copy = tm_arena_copy(&reader->arena, bytes);
    reader_check_memory(reader, copy.ptr != NULL);
    return copy.ptr ? copy : TM_SLICE("");
}

struct tm_slice reader_take(struct reader *reader, struct tm_buffer *buffer)
{
    reader_check_memory(reader, !buffer->failed);
    struct tm_slice copy = reader_copy(reader, tm_buffer_slice(buffer));
    tm_buffer_clear(buffer);
    return copy;
}

const char *reader_text(struct reader *reader, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        reader_check(reader, TM_NO_MEMORY, NULL);
        return "";
    }
    const char *copy = reader_copy(reader, tm_slice_of(text)).ptr;
    free(text);
    return copy;
}

const char *reader_label(struct reader *reader, struct tm_slice labels, const char *name)
{
    return reader_copy(reader, labels_get(labels, tm_slice_of(name))).ptr;
}

struct tm_slice reader_filter(struct reader *reader, struct tm_slice labels, enum labels_choice choice,
                              const char *names)
{
    labels_filter(labels, choice, names, &reader->scratch);
    return reader_take(reader, &reader->scratch);
}

struct tm_slice reader_set_label(struct reader *reader, struct tm_slice labels, const char *name, struct tm_slice value)
{
    labels_set(labels, (struct label){tm_slice_of(name), value}, &reader->scratch);
    return reader_take(reader, &reader->scratch);
}
