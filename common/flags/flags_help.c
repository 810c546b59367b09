/* --help, and the bash completion. */
#include "common/flags/flags_internal.h"

enum { PAGE_WIDTH = 100, HELP_COLUMN = 32, COMMAND_COLUMN = 14 };

const char *flag_value_name(const struct flag *flag)
{
    static const char *const names[] = {
        [FLAG_SWITCH] = "", [FLAG_TEXT] = "TEXT",     [FLAG_PATH] = "FILE",         [FLAG_URL] = "URL",
        [FLAG_COUNT] = "N", [FLAG_NUMBER] = "NUMBER", [FLAG_DURATION] = "DURATION", [FLAG_SIZE] = "SIZE",
    };
    if (flag->value_name)
        return flag->value_name;
    return flag->type == FLAG_CHOICE ? flag->choices : names[flag->type];
}

struct flag_usage flags_usage(const struct flag_command *program, const struct flag_command *command)
{
    struct flag_usage usage;
    const char *subcommand = command->commands ? "COMMAND" : command->name;
    if (!program->commands)
        subcommand = "";
    snprintf(usage.text, sizeof usage.text, "%s%s%s [FLAGS]%s%s", program->name, *subcommand ? " " : "", subcommand,
             command->arguments ? " " : "", command->arguments ? command->arguments : "");
    return usage;
}

/* Continues a line that has reached `column`, wrapping to `indent`. Returns the column that it reaches. */
static int write_words(struct tm_slice text, int column, int indent, FILE *out)
{
    for (struct tm_slice word; (word = tm_slice_take_word(&text)).len;) {
        if (column > indent && column + 1 + (int)word.len > PAGE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column <= indent ? indent - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", TM_SLICE_ARG(word));
    }
    return column;
}

static void write_paragraphs(const char *text, FILE *out)
{
    struct tm_slice rest = tm_slice_of(text);
    int column = 0;
    for (struct tm_slice line; tm_slice_take_line(&rest, &line);) {
        if (line.len && line.ptr[0] != ' ') {
            column = write_words(line, column, 0, out);
            continue;
        }
        fprintf(out, "%s%.*s\n", column ? "\n" : "", TM_SLICE_ARG(line));
        column = 0;
    }
    if (column)
        fputc('\n', out);
}

static void write_rows(const struct flag *table, bool are_keys, FILE *out)
{
    for (const struct flag *flag = table; flag && flag->name; flag++) {
        const char *value = flag_value_name(flag);
        int column = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "  ");
        if (are_keys)
            column += fprintf(out, "%s = %s", flag->name, *value ? value : "true|false");
        else
            column += fprintf(out, "--%s%s%s", flag->name, *value ? " " : "", value);
        if (column > HELP_COLUMN - 2) {
            fputc('\n', out);
            column = 0;
        }
        column = write_words(tm_slice_of(flag->help), column, HELP_COLUMN, out);
        char note[120];
        snprintf(note, sizeof note, "Default: %s.", flag->fallback ? flag->fallback : "");
        if (flag->fallback || flag->repeatable)
            write_words(tm_slice_of(flag->repeatable ? "Repeatable." : note), column, HELP_COLUMN, out);
        fputc('\n', out);
    }
}

void flags_write_help(const struct flag_command *program, const struct flag_command *command, FILE *out)
{
    fprintf(out, "Usage: %s\n\n%s.\n", flags_usage(program, command).text, command->summary);
    if (command->description) {
        fputc('\n', out);
        write_paragraphs(command->description, out);
    }
    if (command->commands)
        fputs("\nCommands:\n", out);
    for (size_t i = 0; command->commands && command->commands[i]; i++) {
        int column = fprintf(out, "  %s", command->commands[i]->name);
        write_words(tm_slice_of(command->commands[i]->summary), column, COMMAND_COLUMN, out);
        fputc('\n', out);
    }
    fputs("\nFlags:\n", out);
    write_rows(command->flags, false, out);
    write_rows(flag_builtin_rows, false, out);
    for (const struct flag_section *section = command->sections; section && section->kind; section++) {
        fprintf(out, "\n[%s NAME] in the config file:\n", section->kind);
        write_words(tm_slice_of(section->help), 0, 2, out);
        fputc('\n', out);
        write_rows(section->keys, true, out);
    }
    if (command->commands)
        fprintf(out, "\n%s COMMAND --help describes a command.\n", program->name);
    else
        fputs("\nA flag wins over TIDEMARK_<FLAG> in the environment, which wins over the config file.\n", out);
}

static void write_value_cases(const struct flag *table, FILE *out)
{
    for (const struct flag *flag = table; flag && flag->name; flag++) {
        if (flag->type == FLAG_SWITCH)
            continue;
        fprintf(out, "        --%s) ", flag->name);
        if (flag->type == FLAG_PATH)
            fputs("compopt -o default; ", out);
        if (flag->type == FLAG_CHOICE) {
            fputs("words='", out);
            for (const char *letter = flag->choices; *letter; letter++)
                fputc(*letter == '|' ? ' ' : *letter, out);
            fputs("'; ", out);
        }
        fputs(";;\n", out);
    }
}

static void write_flag_words(const struct flag *table, FILE *out)
{
    for (const struct flag *flag = table; flag && flag->name; flag++)
        fprintf(out, " --%s", flag->name);
}

static void write_command_case(const struct flag_command *command, const char *pattern, FILE *out)
{
    fprintf(out, "    %s)\n        case $previous in\n", pattern);
    write_value_cases(command->flags, out);
    write_value_cases(flag_builtin_rows, out);
    fputs("        *)\n            words='", out);
    for (size_t i = 0; command->commands && command->commands[i]; i++)
        fprintf(out, " %s", command->commands[i]->name);
    write_flag_words(command->flags, out);
    write_flag_words(flag_builtin_rows, out);
    fputs("'\n", out);
    if (command->max_arguments)
        fputs("            [[ $current == -* ]] || { words=''; compopt -o default; }\n", out);
    fputs("            ;;\n        esac\n        ;;\n", out);
}

void flags_write_bash(const struct flag_command *program, FILE *out)
{
    fprintf(out,
            "# shellcheck shell=bash\n"
            "# Made by `%s --describe=bash`.\n"
            "_complete_%s() {\n"
            "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=''\n"
            "    case \" ${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n",
            program->name, program->name);
    for (size_t i = 0; program->commands && program->commands[i]; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "*' %s '*", program->commands[i]->name);
        write_command_case(program->commands[i], pattern, out);
    }
    write_command_case(program, "*", out);
    fprintf(out,
            "    esac\n"
            "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
            "}\n"
            "complete -F _complete_%s %s\n",
            program->name, program->name);
}
