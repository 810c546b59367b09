/* Reads the INI file of --config. A section opens with its first key. */
#include "common/flags/flags_internal.h"

#include "common/base/arena.h"
#include "common/text/text_input.h"

#include <ini.h>
#include <stdio.h>

enum { FILE_LIMIT_BYTES = 4 << 20, HEADING_MAX_BYTES = 48 /* inih cuts a longer one */ };

struct config_file {
    const struct flag_command *program;
    const bool *given;
    struct flags *parsed;
    const struct flag_section *section; /* NULL among the program's own flags */
    void *item;
    char heading[HEADING_MAX_BYTES + 1];
    uint64_t keys_set; /* in this section, a bit for each row of its table */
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

static enum tm_status open_section(struct config_file *file, struct tm_slice heading, struct tm_error *err)
{
    if (heading.len > HEADING_MAX_BYTES)
        return tm_fail(err, TM_LIMIT, "the heading above is over the limit of %d bytes", HEADING_MAX_BYTES);
    (void)snprintf(file->heading, sizeof file->heading, "%.*s", TM_SLICE_ARG(heading));
    file->keys_set = 0;
    heading = tm_slice_trim(heading);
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
    uint64_t bit = section && !flag->repeatable ? UINT64_C(1) << (flag - table) : 0;
    if (file->keys_set & bit)
        return tm_fail(err, TM_INVALID, "[%s] sets %s twice; two sections in a row need different headings",
                       file->heading, flag->name);
    file->keys_set |= bit;
    void *config = section ? file->item : file->parsed->config;
    enum tm_status status = flag_set(flag, config, value, &file->parsed->memory, err);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", flag->name);
}

static int take_setting(void *context, const char *heading, const char *name, const char *value)
{
    struct config_file *file = context;
    if (strcmp(heading, file->heading) != 0)
        file->status = open_section(file, tm_slice_of(heading), file->err);
    if (file->status == TM_OK)
        file->status = set_key(file, tm_slice_of(name), bare_value(tm_slice_of(value)), file->err);
    return file->status == TM_OK;
}

/* Returns the number of the first bad line, 0 if there is none, or less without memory. */
static int parse(const char *text, struct config_file *file)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false; /* they depend on a value's quotes */
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_allow_realloc = true;
    ini_max_line = 2 * FILE_LIMIT_BYTES;
    return ini_parse_string(text, take_setting, file);
}

enum tm_status flags_read_file(const struct flag_command *program, const char *path, const bool *given,
                               struct flags *parsed, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct config_file file = {.program = program, .given = given, .parsed = parsed, .err = err};
    enum tm_status status = text_file_read(path, FILE_LIMIT_BYTES, &text, err);
    if (status != TM_OK) {
        tm_buffer_free(&text);
        return tm_wrap(err, status, "--config");
    }
    text_make_plain(&text);
    int bad_line = parse(tm_buffer_text(&text), &file);
    tm_buffer_free(&text);
    if (bad_line <= 0)
        return bad_line ? tm_fail_memory(err) : TM_OK;
    if (file.status == TM_OK)
        file.status = tm_fail(err, TM_INVALID, "expected \"name = value\" or a [section]");
    return tm_wrap(err, file.status, "%s:%d", path, bad_line);
}
