/* The memory, labels and query text that a reader gives out. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/history/reader.h"

void *reader_alloc(struct reader *reader, size_t count, size_t size)
{
    void *memory = tm_arena_alloc(&reader->arena, TM_MAX(count, 1), size);
    if (!memory)
        reader_check(reader, TM_NO_MEMORY, NULL);
    return memory;
}

struct tm_slice reader_copy(struct reader *reader, struct tm_slice bytes)
{
    struct tm_slice copy = tm_arena_copy(&reader->arena, bytes);
    if (!copy.ptr)
        reader_check(reader, TM_NO_MEMORY, NULL);
    return copy.ptr ? copy : TM_SLICE("");
}

struct tm_slice reader_take(struct reader *reader, struct tm_buffer *buffer)
{
    if (buffer->failed)
        reader_check(reader, TM_NO_MEMORY, NULL);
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

/* A query travels as a C string, so a NUL must go as an escape, which selector_write_string sees to. */
void labels_write_selector(struct tm_slice labels, struct tm_buffer *out)
{
    struct matcher matchers[SELECTOR_MAX_MATCHERS];
    size_t count = 0;
    for (struct label label; count < TM_COUNT(matchers) && labels_next(&labels, &label);)
        matchers[count++] = (struct matcher){.name = label.name, .value = label.value, .op = MATCH_EQUAL};
    selector_write(out, (struct selector){matchers, count});
}

const char *reader_selector(struct reader *reader, struct tm_slice labels)
{
    labels_write_selector(labels, &reader->scratch);
    return reader_take(reader, &reader->scratch).ptr;
}

const char *reader_quote(struct reader *reader, struct tm_slice text)
{
    selector_write_string(&reader->scratch, text);
    return reader_take(reader, &reader->scratch).ptr;
}

const char *reader_any_of(struct reader *reader, const struct tm_slice *values, size_t count)
{
    static const char special[] = "\\.+*?()|[]{}^$";
    for (size_t i = 0; i < count; i++) {
        if (i)
            tm_buffer_add_char(&reader->scratch, '|');
        for (size_t k = 0; k < values[i].len; k++) {
            if (memchr(special, values[i].ptr[k], sizeof special - 1))
                tm_buffer_add_char(&reader->scratch, '\\');
            tm_buffer_add_char(&reader->scratch, values[i].ptr[k]);
        }
    }
    return reader_quote(reader, reader_take(reader, &reader->scratch));
}

const char *reader_duration(struct reader *reader, int64_t duration_ms)
{
    tm_buffer_printf(&reader->scratch, "%" PRId64 "ms", TM_MAX(duration_ms, 1));
    return reader_take(reader, &reader->scratch).ptr;
}
