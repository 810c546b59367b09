/* Reads the command line and the environment, and orders them with the file. */
#include "common/flags/flags_internal.h"

#include <ctype.h>

const struct flag flag_builtin_rows[] = {
    [FLAG_ROW_CONFIG] = {.name = "config",
                         .type = FLAG_PATH,
                         .offset = offsetof(struct flag_builtins, config_path),
                         .help = "An INI file of flags, one `name = value` a line."},
    [FLAG_ROW_HELP] = {.name = "help",
                       .letter = 'h',
                       .type = FLAG_SWITCH,
                       .offset = offsetof(struct flag_builtins, help),
                       .help = "Print help and exit."},
    [FLAG_ROW_VERSION] = {.name = "version",
                          .type = FLAG_SWITCH,
                          .offset = offsetof(struct flag_builtins, version),
                          .help = "Print the version and exit."},
    [FLAG_ROW_DESCRIBE] = {.name = "describe",
                           .type = FLAG_CHOICE,
                           .choices = "markdown|man|bash",
                           .offset = offsetof(struct flag_builtins, describe),
                           .help = "Print the flag reference, the man page or the bash completion, and exit."},
    {0},
};

struct flag_parser {
    const struct flag_command *program;
    struct flags *parsed;
    struct flag_builtins builtins;
    bool *given; /* for each row of the command: a stronger source has set it */
    char **words;
    int word_count;
    int command_word; /* where the subcommand's name stands, or 0 */
};

/* A flag as written: --name, --name=value, -n or -n5. */
struct flag_spelling {
    struct tm_slice name;
    const char *value;
    bool is_letter;
};

/* "-" is standard input and "-5" a number. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static struct flag_spelling spell(const char *word)
{
    const char *name = word + (word[1] == '-' ? 2 : 1);
    if (word[1] != '-' && isdigit((unsigned char)word[2]))
        return (struct flag_spelling){{name, 1}, name + 1, true};
    size_t length = strcspn(name, "=");
    return (struct flag_spelling){
        {name, length}, name[length] ? name + length + 1 : NULL, word[1] != '-' && length == 1};
}

static const struct flag *find_spelling(const struct flag *table, struct flag_spelling spelling)
{
    if (!spelling.is_letter)
        return flag_find(table, spelling.name);
    for (const struct flag *flag = table; flag && flag->name; flag++)
        if (flag->letter == spelling.name.ptr[0])
            return flag;
    return NULL;
}

static bool takes_next_word(const struct flag_command *program, const char *word)
{
    struct flag_spelling spelling = spell(word);
    const struct flag *flag = find_spelling(flag_builtin_rows, spelling);
    for (size_t i = 0; !flag && program->commands[i]; i++)
        flag = find_spelling(program->commands[i]->flags, spelling);
    return flag && flag->type != FLAG_SWITCH && !spelling.value;
}

static enum tm_status choose_command(struct flag_parser *parser, struct tm_error *err)
{
    const struct flag_command *program = parser->program;
    parser->parsed->command = program;
    for (int i = 1; program->commands && i < parser->word_count; i++) {
        const char *word = parser->words[i];
        if (is_flag(word)) {
            i += takes_next_word(program, word);
            continue;
        }
        if (strcmp(word, "help") == 0) {
            parser->builtins.help = true;
            continue;
        }
        for (size_t n = 0; program->commands[n]; n++) {
            if (strcmp(word, program->commands[n]->name) == 0) {
                parser->parsed->command = program->commands[n];
                parser->command_word = i;
                return TM_OK;
            }
        }
        return tm_fail(err, TM_INVALID, "unknown command \"%s\"; %s --help lists them", word, program->name);
    }
    return TM_OK;
}

static enum tm_status fail_unknown(const struct flag_parser *parser, const char *word, struct tm_error *err)
{
    const struct flag_command *command = parser->parsed->command;
    bool is_sub = command != parser->program;
    return tm_fail(err, TM_INVALID, "unknown flag %.*s; %s%s%s --help lists them", (int)strcspn(word, "="), word,
                   parser->program->name, is_sub ? " " : "", is_sub ? command->name : "");
}

/* Advances *index past a value that stands in a word of its own. */
static enum tm_status read_flag(struct flag_parser *parser, int *index, struct tm_error *err)
{
    const char *word = parser->words[*index];
    struct flag_spelling spelling = spell(word);
    const struct flag *table = parser->parsed->command->flags;
    const struct flag *flag = find_spelling(table, spelling);
    void *config = parser->parsed->config;
    if (flag) {
        parser->given[flag - table] = parser->parsed->typed[flag - table] = true;
    } else {
        flag = find_spelling(flag_builtin_rows, spelling);
        config = &parser->builtins;
    }
    if (!flag)
        return fail_unknown(parser, word, err);

    const char *value = spelling.value;
    if (!value && flag->type == FLAG_SWITCH)
        value = "true";
    if (!value && *index + 1 < parser->word_count && strncmp(parser->words[*index + 1], "--", 2) != 0)
        value = parser->words[++*index];
    if (!value)
        return tm_fail(err, TM_INVALID, "--%s needs a value: %s", flag->name, flag_value_name(flag));
    enum tm_status status = flag_set(flag, config, tm_slice_of(value), &parser->parsed->memory, err);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "--%s", flag->name);
}

static enum tm_status read_words(struct flag_parser *parser, struct tm_error *err)
{
    struct flags *parsed = parser->parsed;
    bool flags_ended = false;
    for (int i = 1; i < parser->word_count; i++) {
        char *word = parser->words[i];
        if (i == parser->command_word)
            continue;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && is_flag(word)) {
            TM_TRY(read_flag(parser, &i, err));
        } else {
            parsed->arguments[parsed->argument_count++] = word;
            flags_ended |= parsed->command->runs_command;
        }
    }
    return TM_OK;
}

static enum tm_status check_arguments(const struct flag_parser *parser, struct tm_error *err)
{
    const struct flags *parsed = parser->parsed;
    const struct flag_command *command = parsed->command;
    if (command->commands)
        return tm_fail(err, TM_INVALID, "a command is needed; %s --help lists them", command->name);
    struct flag_usage usage = flags_usage(parser->program, command);
    if (parsed->argument_count < command->min_arguments)
        return tm_fail(err, TM_INVALID, "too few arguments; usage: %s", usage.text);
    if (parsed->argument_count > command->max_arguments)
        return tm_fail(err, TM_INVALID, "unexpected argument \"%s\"; usage: %s",
                       parsed->arguments[command->max_arguments], usage.text);
    return TM_OK;
}

static enum tm_status read_variable(struct flag_parser *parser, struct tm_slice name, struct tm_slice value,
                                    struct tm_error *err)
{
    struct flags *parsed = parser->parsed;
    if (flag_name_is(name, "config") && !parser->builtins.config_path)
        return flag_set(&flag_builtin_rows[FLAG_ROW_CONFIG], &parser->builtins, value, &parsed->memory, err);

    /* The other programs share the prefix, so an unknown name is no error. */
    const struct flag *flag = flag_find(parsed->command->flags, name);
    if (!flag || parser->given[flag - parsed->command->flags])
        return TM_OK;
    parser->given[flag - parsed->command->flags] = true;
    if (!flag->repeatable)
        return flag_set(flag, parsed->config, value, &parsed->memory, err);
    for (struct tm_slice line; tm_slice_take_line(&value, &line);)
        TM_TRY(flag_set(flag, parsed->config, line, &parsed->memory, err));
    return TM_OK;
}

static enum tm_status read_environment(struct flag_parser *parser, char **environment, struct tm_error *err)
{
    for (size_t i = 0; environment && environment[i]; i++) {
        struct tm_slice value = tm_slice_of(environment[i]);
        if (!tm_slice_take_prefix(&value, "TIDEMARK_"))
            continue;
        struct tm_slice name = tm_slice_take_until(&value, '=');
        enum tm_status status = value.len ? read_variable(parser, name, value, err) : TM_OK;
        if (status != TM_OK)
            return tm_wrap(err, status, "TIDEMARK_%.*s", TM_SLICE_ARG(name));
    }
    return TM_OK;
}

static bool answer(const struct flag_parser *parser)
{
    static void (*const describers[])(const struct flag_command *, FILE *) = {flags_write_markdown, flags_write_man,
                                                                              flags_write_bash};
    if (parser->builtins.help)
        flags_write_help(parser->program, parser->parsed->command, stdout);
    else if (parser->builtins.version)
        printf("%s %s\n", parser->program->name, TIDEMARK_VERSION);
    else if (parser->builtins.describe >= 0)
        describers[parser->builtins.describe](parser->program, stdout);
    else
        return false;
    return true;
}

static enum tm_status allocate(struct flag_parser *parser, struct tm_error *err)
{
    struct flags *parsed = parser->parsed;
    size_t row_count = 0;
    for (const struct flag *flag = parsed->command->flags; flag && flag->name; flag++)
        row_count++;
    parser->given = tm_arena_alloc(&parsed->memory, row_count + 1, sizeof(bool));
    parsed->typed = tm_arena_alloc(&parsed->memory, row_count + 1, sizeof(bool));
    parsed->config = tm_arena_alloc(&parsed->memory, 1, parsed->command->config_size + 1);
    parsed->arguments = tm_arena_alloc(&parsed->memory, (size_t)parser->word_count + 1, sizeof(char *));
    return parser->given && parsed->typed && parsed->config && parsed->arguments ? TM_OK : tm_fail_memory(err);
}

static enum tm_status parse(struct flag_parser *parser, char **environment, struct tm_error *err)
{
    struct flags *parsed = parser->parsed;
    TM_TRY(choose_command(parser, err));
    TM_TRY(allocate(parser, err));
    TM_TRY(flag_set_fallbacks(parsed->command->flags, parsed->config, &parsed->memory, err));
    TM_TRY(read_words(parser, err));
    parsed->answered = answer(parser);
    if (parsed->answered)
        return TM_OK;
    TM_TRY(check_arguments(parser, err));
    TM_TRY(read_environment(parser, environment, err));
    const char *path = parser->builtins.config_path;
    return path ? flags_read_file(parser->program, path, parser->given, parsed, err) : TM_OK;
}

enum tm_status flags_parse(const struct flag_command *program, int argc, char **argv, char **environment,
                           struct flags *out, struct tm_error *err)
{
    *out = (struct flags){0};
    struct flag_parser parser = {
        .program = program, .parsed = out, .builtins.describe = -1, .words = argv, .word_count = argc};
    return parse(&parser, environment, err);
}

bool flags_was_typed(const struct flags *flags, const char *name)
{
    const struct flag *flag = flag_find(flags->command->flags, tm_slice_of(name));
    return flag && flags->typed[flag - flags->command->flags];
}

void flags_free(struct flags *flags)
{
    tm_arena_free(&flags->memory);
    *flags = (struct flags){0};
}
