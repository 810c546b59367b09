/* Reads the file of --config. A line is empty, a comment, a [KIND NAME] heading, or a flag and its value.
 *
 * Sections are a list and not a dictionary: their order counts, and a name may come twice. */
#include "common/flags/flags_internal.h"

#include "common/base/arena.h"
#include "common/text/text_input.h"

#define FILE_LIMIT_BYTES ((size_t)4 << 20)

struct config_file {
    const struct flag_command *program;
    const bool *given;
    struct flags *parsed;
    const struct flag_section *section; /* NULL among the program's own flags */
    void *item;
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

static enum tm_status add_item(struct config_file *file, struct tm_slice name, struct tm_error *err)
{
    const struct flag_section *section = file->section;
    struct tm_arena *memory = &file->parsed->memory;
    struct flag_items *list = (struct flag_items *)((char *)file->parsed->config + section->offset);
    char *items = flag_array_grow(list->items, list->count, section->item_size, memory);
    const char *copy = tm_arena_copy(memory, name).ptr;
    if (!items || !copy)
        return tm_fail_memory(err);
    list->items = items;
    file->item = items + (list->count++ * section->item_size);
    *(const char **)file->item = copy;
    return flag_set_fallbacks(section->keys, file->item, memory, err);
}

/* A heading such as [collector] or [tidemark-collector] may stand over the program's own flags. */
static bool names_program(const struct flag_command *program, struct tm_slice heading)
{
    const char *dash = strchr(program->name, '-');
    return flag_name_is(heading, program->name) || (dash && flag_name_is(heading, dash + 1));
}

static enum tm_status open_section(struct config_file *file, struct tm_slice line, struct tm_error *err)
{
    struct tm_slice heading = bare_value(line);
    if (!tm_slice_ends_with(heading, "]"))
        return tm_fail(err, TM_INVALID, "a section's heading must end with ]");
    heading = tm_slice_trim((struct tm_slice){heading.ptr + 1, heading.len - 2});
    file->section = NULL;
    if (names_program(file->program, heading))
        return TM_OK;

    struct tm_slice name = heading;
    struct tm_slice kind = tm_slice_take_word(&name);
    name = bare_value(name);
    for (const struct flag_section *section = file->parsed->command->sections; section && section->kind; section++)
        if (flag_name_is(kind, section->kind))
            file->section = section;
    if (!file->section)
        return tm_fail(err, TM_INVALID, "unknown section [%.*s]", TM_SLICE_ARG(heading));
    if (!name.len)
        return tm_fail(err, TM_INVALID, "the section needs a name, as in [%s NAME]", file->section->kind);
    return add_item(file, name, err);
}

static enum tm_status set_key(struct config_file *file, struct tm_slice key, struct tm_slice value,
                              struct tm_error *err)
{
    const struct flag_section *section = file->section;
    const struct flag *table = section ? section->keys : file->parsed->command->flags;
    tm_slice_take_prefix(&key, "--");
    const struct flag *flag = flag_find(table, key);
    bool is_program_flag = flag_find_anywhere(file->program, key);
    if (!flag && section)
        return tm_fail(err, TM_INVALID, "a [%s] section has no key \"%.*s\"%s", section->kind, TM_SLICE_ARG(key),
                       is_program_flag ? "; flags go above the first section" : "");
    if (!flag && !is_program_flag)
        return tm_fail(err, TM_INVALID, "unknown flag \"%.*s\"", TM_SLICE_ARG(key));
    if (!flag || (!section && file->given[flag - table]))
        return TM_OK;
    void *config = section ? file->item : file->parsed->config;
    enum tm_status status = flag_set(flag, config, value, &file->parsed->memory, err);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", flag->name);
}

static enum tm_status read_line(struct config_file *file, struct tm_slice line, struct tm_error *err)
{
    if (line.len == 0 || line.ptr[0] == '#' || line.ptr[0] == ';')
        return TM_OK;
    if (line.ptr[0] == '[')
        return open_section(file, line, err);
    struct tm_slice key = tm_slice_take(&line, strcspn(line.ptr, "=:\n"));
    if (tm_slice_take(&line, 1).len == 0)
        return tm_fail(err, TM_INVALID, "expected \"name = value\" or a [section]");
    return set_key(file, tm_slice_trim(key), bare_value(line), err);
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
    struct config_file file = {.program = program, .given = given, .parsed = parsed};
    enum tm_status status = text_file_read(path, FILE_LIMIT_BYTES, &text, err);
    if (status != TM_OK) {
        tm_buffer_free(&text);
        return tm_wrap(err, status, "--config");
    }
    make_spaces_plain(&text);
    struct tm_slice rest = tm_slice_of(tm_buffer_text(&text)), line;
    size_t number = 0;
    for (; status == TM_OK && tm_slice_take_line(&rest, &line); number++)
        status = read_line(&file, tm_slice_trim(line), err);
    tm_buffer_free(&text);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s:%zu", path, number);
}
