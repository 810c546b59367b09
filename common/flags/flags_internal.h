/* flags_internal.h: what the parts of the flag parser share. */
#pragma once

#include "common/base/slice.h"
#include "common/flags/flags.h"

#include <stdio.h>

/* Whether a name as a user wrote it, in any case and with '_' for '-', is this one. */
bool flag_name_is(struct tm_slice written, const char *name);
/* NULL when absent. Accepts a NULL table. */
const struct flag *flag_find(const struct flag *table, struct tm_slice name);
/* Searches the program's table and those of its subcommands. */
const struct flag *flag_find_anywhere(const struct flag_command *program, struct tm_slice name);

/* Checks a value, and sets the row's field of config or adds to its list. The message does not name the flag. */
enum tm_status flag_set(const struct flag *flag, void *config, struct tm_slice value, struct tm_arena *memory,
                        struct tm_error *err);
/* Gives a zeroed struct its table's fallbacks. Lists have none. */
enum tm_status flag_set_fallbacks(const struct flag *table, void *config, struct tm_arena *memory,
                                  struct tm_error *err);
/* The array with room for one more zeroed item after its count, or NULL without memory. */
void *flag_array_grow(void *items, size_t count, size_t item_size, struct tm_arena *memory);

/* Sets the flags that are not yet `given`, which has an entry for each row, and fills the sections. */
enum tm_status flags_read_file(const struct flag_command *program, const char *path, const bool *given,
                               struct flags *parsed, struct tm_error *err);

/* The rows that every command has. */
enum { FLAG_ROW_CONFIG, FLAG_ROW_HELP, FLAG_ROW_VERSION, FLAG_ROW_DESCRIBE };
struct flag_builtins {
    const char *config_path;
    bool help;
    bool version;
    int describe; /* an index into the row's choices */
};
extern const struct flag flag_builtin_rows[];

/* "SIZE", "size|growth", or "" for a switch. */
const char *flag_value_name(const struct flag *flag);
/* "tidemark compare [FLAGS] PROGRAM A B", unescaped. */
struct flag_usage {
    char text[200];
};
struct flag_usage flags_usage(const struct flag_command *program, const struct flag_command *command);

void flags_write_help(const struct flag_command *program, const struct flag_command *command, FILE *out);
void flags_write_markdown(const struct flag_command *program, FILE *out);
void flags_write_man(const struct flag_command *program, FILE *out);
void flags_write_bash(const struct flag_command *program, FILE *out);
