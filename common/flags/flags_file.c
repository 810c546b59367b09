/* Reads the INI file of --config.
 *
 * inih tells comments, headings and settings apart. It also cuts a line at 200 bytes and a heading at 49 without
 * saying so, and joins an indented line to the one before. So it is fed trimmed lines, and headings and values are
 * taken from the whole line. */
#include "common/flags/flags_internal.h"

#include "common/base/arena.h"
#include "common/text/text_file.h"

#include <ini.h>

#define FILE_LIMIT_BYTES ((size_t)4 << 20)

struct reader {
    const struct flag_command *program;
    const bool *given;
    struct flags *parsed;
    struct tm_slice rest;
    struct tm_slice line;
    int line_number;
    const struct flag_section *section; /* NULL among the program's own flags */
    void *item;
    enum tm_status status;
    struct tm_error *err;
};

/* A comment begins with a blank and ';' or '#', outside quotes. Quotes around the whole value are dropped. */
static struct tm_slice bare_value(struct tm_slice value)
{
    size_t first_close = 0;
    for (size_t i = 0; i < value.len; i++) {
        char letter = value.ptr[i];
        const char *close =
            letter == '"' || letter == '\'' ? memchr(value.ptr + i + 1, letter, value.len - i - 1) : NULL;
        if (close) {
            i = (size_t)(close - value.ptr);
            first_close = first_close ? first_close : i;
        } else if ((letter == ';' || letter == '#') && i > 0 && strchr(" \t", value.ptr[i - 1])) {
            value.len = i;
        }
    }
    const char *closing = value.ptr + first_close;
    value = tm_slice_trim(value);
    if (value.len >= 2 && first_close && closing == value.ptr + value.len - 1 && value.ptr[0] == *closing)
        return (struct tm_slice){value.ptr + 1, value.len - 2};
    return value;
}

static enum tm_status add_item(struct reader *reader, struct tm_slice name, struct tm_error *err)
{
    const struct flag_section *section = reader->section;
    struct tm_arena *memory = &reader->parsed->memory;
    struct flag_items *list = (struct flag_items *)((char *)reader->parsed->config + section->offset);
    char *items = flag_array_grow(list->items, list->count, section->item_size, memory);
    const char *copy = tm_arena_copy(memory, name).ptr;
    if (!items || !copy)
        return tm_fail_memory(err);
    list->items = items;
    reader->item = items + (list->count++ * section->item_size);
    *(const char **)reader->item = copy;
    return flag_set_fallbacks(section->keys, reader->item, memory, err);
}

/* A heading such as [collector] or [tidemark-collector] may stand over the program's own flags. */
static bool names_program(const struct flag_command *program, struct tm_slice heading)
{
    const char *dash = strchr(program->name, '-');
    return flag_name_is(heading, program->name) || (dash && flag_name_is(heading, dash + 1));
}

static enum tm_status open_section(struct reader *reader, struct tm_error *err)
{
    struct tm_slice heading = bare_value(reader->line);
    if (!tm_slice_ends_with(heading, "]"))
        return tm_fail(err, TM_INVALID, "a section's heading must end with ]");
    heading = tm_slice_trim((struct tm_slice){heading.ptr + 1, heading.len - 2});
    reader->section = NULL;
    if (names_program(reader->program, heading))
        return TM_OK;

    struct tm_slice name = heading;
    struct tm_slice kind = tm_slice_take_word(&name);
    name = bare_value(name);
    for (const struct flag_section *section = reader->parsed->command->sections; section && section->kind; section++)
        if (flag_name_is(kind, section->kind))
            reader->section = section;
    if (!reader->section)
        return tm_fail(err, TM_INVALID, "unknown section [%.*s]", TM_SLICE_ARG(heading));
    if (!name.len)
        return tm_fail(err, TM_INVALID, "the section needs a name, as in [%s NAME]", reader->section->kind);
    return add_item(reader, name, err);
}

static enum tm_status set_key(struct reader *reader, struct tm_slice key, struct tm_slice value, struct tm_error *err)
{
    const struct flag_section *section = reader->section;
    const struct flag *table = section ? section->keys : reader->parsed->command->flags;
    tm_slice_take_prefix(&key, "--");
    const struct flag *flag = flag_find(table, key);
    bool is_program_flag = flag_find_anywhere(reader->program, key);
    if (!flag && section)
        return tm_fail(err, TM_INVALID, "a [%s] section has no key \"%.*s\"%s", section->kind, TM_SLICE_ARG(key),
                       is_program_flag ? "; flags go above the first section" : "");
    if (!flag && !is_program_flag)
        return tm_fail(err, TM_INVALID, "unknown flag \"%.*s\"", TM_SLICE_ARG(key));
    if (!flag || (!section && reader->given[flag - table]))
        return TM_OK;
    void *config = section ? reader->item : reader->parsed->config;
    enum tm_status status = flag_set(flag, config, value, &reader->parsed->memory, err);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", flag->name);
}

static int take_setting(void *context, const char *section, const char *name, const char *cut_value)
{
    struct reader *reader = context;
    (void)section;
    (void)cut_value;
    struct tm_slice value = reader->line;
    tm_slice_take(&value, strlen(name));
    tm_slice_skip_blanks(&value);
    tm_slice_take(&value, 1); /* '=' or ':' */
    reader->status = set_key(reader, tm_slice_of(name), bare_value(value), reader->err);
    return 1;
}

static char *give_line(char *out, int size, void *context)
{
    struct reader *reader = context;
    if (reader->status != TM_OK || !tm_slice_take_line(&reader->rest, &reader->line))
        return NULL;
    reader->line_number++;
    reader->line = tm_slice_trim(reader->line);
    struct tm_slice given = {reader->line.ptr, TM_MIN(reader->line.len, (size_t)size - 3)};
    if (tm_slice_starts_with(reader->line, "[")) {
        reader->status = open_section(reader, reader->err);
        given.len = 0;
    }
    snprintf(out, (size_t)size, "%.*s\n", TM_SLICE_ARG(given));
    return out;
}

/* Text that was copied from a web page has no-break spaces, which nobody can see. */
static void make_spaces_plain(struct tm_buffer *text)
{
    struct tm_slice rest = tm_buffer_slice(text);
    for (text->len = 0; rest.len; text->len++)
        text->data[text->len] = tm_slice_take_prefix(&rest, "\xc2\xa0") ? ' ' : *tm_slice_take(&rest, 1).ptr;
}

enum tm_status flags_read_file(const struct flag_command *program, const char *path, const bool *given,
                               struct flags *parsed, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct reader reader = {.program = program, .given = given, .parsed = parsed, .err = err};
    reader.status = text_file_read(path, FILE_LIMIT_BYTES, &text, err);
    if (reader.status != TM_OK) {
        tm_buffer_free(&text);
        return tm_wrap(err, reader.status, "--config");
    }
    make_spaces_plain(&text);
    reader.rest = tm_buffer_slice(&text);
    int bad_line = ini_parse_stream(give_line, &reader, take_setting, &reader);
    tm_buffer_free(&text);
    if (bad_line)
        return tm_fail(err, TM_INVALID, "%s:%d: expected \"name = value\" or a [section]", path, bad_line);
    return reader.status == TM_OK ? TM_OK : tm_wrap(err, reader.status, "%s:%d", path, reader.line_number);
}
