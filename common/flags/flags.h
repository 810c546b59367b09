/* flags.h: one table behind a program's command line, environment, INI file, --help, manual and completion.
 *
 * A row fills one field of the program's config struct. A flag on the command line wins, then TIDEMARK_<FLAG> in
 * the environment, then the file of --config, then the row's fallback. Every program also takes --config, --help,
 * --version and --describe=markdown|man|bash, none of which need a row. Tables end with a zeroed row. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flag_type {                /* the field is a */
                 FLAG_SWITCH,   /* bool */
                 FLAG_TEXT,     /* const char *, NULL when unset */
                 FLAG_PATH,     /* the same, and completed as a file name */
                 FLAG_URL,      /* the same, and checked to be http or https */
                 FLAG_COUNT,    /* uint64_t */
                 FLAG_NUMBER,   /* double */
                 FLAG_DURATION, /* int64_t, in milliseconds */
                 FLAG_SIZE,     /* uint64_t, in bytes */
                 FLAG_CHOICE,   /* int or enum: an index into the row's choices */
};

/* The field of a repeatable text, path or URL. In the environment, newlines separate the values. */
struct flag_list {
    const char **items;
    size_t count;
};

struct flag {
    const char *name; /* without dashes; in a file, '_' and '-' are the same and letter case does not matter */
    enum flag_type type;
    size_t offset;
    const char *fallback; /* as a user would write it; NULL leaves the field zero */
    const char *help;     /* whole sentences */

    const char *value_name; /* for help, such as "HOST:PORT"; NULL takes the type's */
    const char *choices;    /* "size|growth|name" */
    const char *minimum;    /* of a count, number, duration or size, as a user would write it */
    const char *maximum;    /* likewise */
    char letter;            /* a short form, such as -o */
    bool repeatable;        /* the field is a struct flag_list */
    size_t given_offset;    /* of a bool that tells a value that was given from the fallback; 0 for none */
    /* Judges one value as written. The message is put after the flag's name, or its file and line. */
    enum tm_status (*check)(const char *value, struct tm_error *err);
};

/* The field that receives every [KIND NAME] section of one kind, in file order. */
struct flag_items {
    void *items; /* an array of the section's struct */
    size_t count;
};

/* A kind of named section. Its struct must begin with `const char *name`. */
struct flag_section {
    const char *kind;
    const char *help;
    const struct flag *keys;
    size_t item_size;
    size_t offset; /* of a struct flag_items in the config */
};

struct flags;

/* A program, or one of its subcommands. */
struct flag_command {
    const char *name;
    const char *summary;     /* one line, without a full stop */
    const char *description; /* optional; a blank line parts paragraphs, and lines that begin with a space are code */
    const struct flag *flags;
    size_t config_size;
    const struct flag_section *sections;

    const char *arguments; /* for help, such as "PROGRAM A B" */
    size_t min_arguments;
    size_t max_arguments; /* SIZE_MAX for any number */
    bool runs_command;    /* flags end at the first argument, as well as at "--" */

    /* A program with subcommands (NULL ends the list) has no flags of its own. Flags may come before the
     * subcommand's name, and one config file may hold the flags of them all. */
    const struct flag_command *const *commands;
    int (*run)(const struct flags *parsed); /* for the caller's dispatch; never called here */
};

struct flags {
    const struct flag_command *command; /* the program, or the chosen subcommand */
    void *config;                       /* its struct */
    char **arguments;                   /* followed by NULL */
    size_t argument_count;
    bool *typed;            /* for each row of the command: see flags_was_typed() */
    bool answered;          /* help, the version or a description went to standard output: exit 0 */
    struct tm_arena memory; /* holds all of the above */
};

/* environment is an array like environ, or NULL. On failure the message is one line that names the flag or value;
 * print it and exit 2. Either way, release *out with flags_free(). To reread the file, parse again. */
enum tm_status flags_parse(const struct flag_command *program, int argc, char **argv, char **environment,
                           struct flags *out, struct tm_error *err);
/* Whether the command line itself has this flag. The environment and the file serve many commands, so what they set
 * must not decide that a command creates or deletes something. */
bool flags_was_typed(const struct flags *flags, const char *name);
void flags_free(struct flags *flags);
