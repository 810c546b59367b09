/* A program's flags as Markdown, for docs/flags.md, and as a man page. */
#include "common/flags/flags_internal.h"

static void write_markdown_text(const char *text, bool is_code, bool in_table, FILE *out)
{
    for (; *text; text++) {
        is_code ^= *text == '`';
        if ((*text == '|' && in_table) || (!is_code && strchr("<*", *text)))
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void write_markdown_paragraphs(const char *text, FILE *out)
{
    struct tm_slice rest = tm_slice_of(text);
    bool in_code = false;
    for (struct tm_slice line; tm_slice_take_line(&rest, &line);) {
        bool is_code = line.len && line.ptr[0] == ' ';
        fprintf(out, "%s%.*s\n", is_code != in_code ? "```\n" : "", TM_SLICE_ARG(line));
        in_code = is_code;
    }
    fputs(in_code ? "```\n\n" : "\n", out);
}

static void write_markdown_table(const struct flag *table, bool are_keys, FILE *out)
{
    if (!table || !table->name)
        return;
    fprintf(out, "| %s | default | meaning |\n|---|---|---|\n", are_keys ? "key" : "flag");
    for (const struct flag *flag = table; flag->name; flag++) {
        const char *value = are_keys && flag->type == FLAG_SWITCH ? "true|false" : flag_value_name(flag);
        fputs("| `", out);
        if (flag->letter)
            fprintf(out, "-%c`, `", flag->letter);
        fprintf(out, "%s%s%s%s", are_keys ? "" : "--", flag->name, are_keys && *value ? " =" : "", *value ? " " : "");
        write_markdown_text(value, true, true, out);
        if (flag->fallback)
            fprintf(out, "` | `%s` | ", flag->fallback);
        else
            fputs("` | | ", out);
        write_markdown_text(flag->help, false, true, out);
        fputs(flag->repeatable ? " Repeatable. |\n" : " |\n", out);
    }
    fputc('\n', out);
}

static void write_markdown_command(const struct flag_command *program, const struct flag_command *command, FILE *out)
{
    fprintf(out, "    %s\n\n", flags_usage(program, command).text);
    write_markdown_text(command->summary, false, false, out);
    fputs(".\n\n", out);
    if (command->description)
        write_markdown_paragraphs(command->description, out);
    write_markdown_table(command->flags, false, out);
    for (const struct flag_section *section = command->sections; section && section->kind; section++) {
        fprintf(out, "### `[%s NAME]` sections\n\n", section->kind);
        write_markdown_paragraphs(section->help, out);
        write_markdown_table(section->keys, true, out);
    }
}

void flags_write_markdown(const struct flag_command *program, FILE *out)
{
    fprintf(out, "## %s\n\n", program->name);
    write_markdown_command(program, program, out);
    for (size_t i = 0; program->commands && program->commands[i]; i++) {
        fprintf(out, "### %s %s\n\n", program->name, program->commands[i]->name);
        write_markdown_command(program, program->commands[i], out);
    }
}

/* Text in backquotes becomes bold. */
static void write_roff(struct tm_slice text, FILE *out)
{
    bool is_bold = false;
    if (text.len && strchr(".'", text.ptr[0]))
        fputs("\\&", out);
    for (size_t i = 0; i < text.len; i++) {
        char letter = text.ptr[i];
        is_bold ^= letter == '`';
        if (letter == '`')
            fputs(is_bold ? "\\fB" : "\\fR", out);
        else if (letter == '-')
            fputs("\\-", out);
        else if (letter == '\\')
            fputs("\\e", out);
        else if (letter == '\'')
            fputs("\\(aq", out);
        else
            fputc(letter, out);
    }
}

static void write_roff_between(const char *before, const char *text, const char *after, FILE *out)
{
    fputs(before, out);
    write_roff(tm_slice_of(text), out);
    fputs(after, out);
}

static void write_roff_paragraphs(const char *text, FILE *out)
{
    struct tm_slice rest = tm_slice_of(text);
    for (struct tm_slice line; tm_slice_take_line(&rest, &line);) {
        write_roff(line, out);
        fputs(line.len ? "\n" : ".PP\n", out);
    }
}

static void write_roff_rows(const struct flag *table, bool are_keys, FILE *out)
{
    for (const struct flag *flag = table; flag && flag->name; flag++) {
        fputs(".TP\n", out);
        if (flag->letter)
            fprintf(out, "\\fB\\-%c\\fR, ", flag->letter);
        write_roff_between(are_keys ? "\\fB" : "\\fB\\-\\-", flag->name, "\\fR", out);
        if (flag->type != FLAG_SWITCH)
            write_roff_between(are_keys ? " = \\fI" : " \\fI", flag_value_name(flag), "\\fR", out);
        else if (are_keys)
            fputs(" = true|false", out);
        write_roff_between("\n", flag->help, flag->repeatable ? "\nRepeatable.\n" : "\n", out);
        if (flag->fallback)
            write_roff_between("Default: ", flag->fallback, ".\n", out);
    }
}

static void write_roff_description(const struct flag_command *command, FILE *out)
{
    write_roff_between("", command->summary, command->description ? ".\n.PP\n" : ".\n", out);
    write_roff_paragraphs(command->description, out);
}

void flags_write_man(const struct flag_command *program, FILE *out)
{
    write_roff_between(".TH ", program->name, " 1 \"\" \"Tidemark " TIDEMARK_VERSION "\"\n.nh\n.ad l\n", out);
    write_roff_between(".SH NAME\n", program->name, " \\- ", out);
    write_roff_between("", program->summary, "\n", out);
    write_roff_between(".SH SYNOPSIS\n", flags_usage(program, program).text, "\n.SH DESCRIPTION\n", out);
    write_roff_description(program, out);
    fputs(".SH OPTIONS\n", out);
    write_roff_rows(program->flags, false, out);
    write_roff_rows(flag_builtin_rows, false, out);
    if (program->commands)
        fputs(".SH COMMANDS\n", out);
    for (size_t i = 0; program->commands && program->commands[i]; i++) {
        write_roff_between(".SS \"", flags_usage(program, program->commands[i]).text, "\"\n", out);
        write_roff_description(program->commands[i], out);
        write_roff_rows(program->commands[i]->flags, false, out);
    }
    fputs(".SH CONFIGURATION\n"
          "Every flag can also be set as \\fBTIDEMARK_\\fR\\fIFLAG\\fR in the environment, or as\n"
          "\\fIflag\\fR = \\fIvalue\\fR in the file of \\fB\\-\\-config\\fR.\n"
          "The command line wins, then the environment.\n"
          "Durations read 250ms, 10s or 30d, and sizes 64MiB.\n"
          "A wrong flag or value exits with status 2.\n",
          out);
    for (const struct flag_section *section = program->sections; section && section->kind; section++) {
        fprintf(out, ".SS \"[%s NAME]\"\n", section->kind);
        write_roff_paragraphs(section->help, out);
        write_roff_rows(section->keys, true, out);
    }
}
