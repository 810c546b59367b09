#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct flag_command *const commands[] = {
    &hosts_command,  &top_command,   &findings_command, &backtest_command,
    &query_command,  &mute_command,  &mark_command,     &analyze_command,
    &run_command,    &why_command,   &compare_command,  &import_command,
    &backup_command, &check_command, &sql_command,      NULL,
};

static const struct flag_command program = {
    .name = "tidemark",
    .summary = "Ask a Tidemark collector, and find leaks in files and jobs",
    .commands = commands,
};

int main(int argc, char **argv)
{
    struct tm_error err;
    struct flags flags;
    int exit_status = cli_finish(flags_parse(&program, argc, argv, environ, &flags, &err), &err);
    if (exit_status == CLI_OK && !flags.answered)
        exit_status = flags.command->run(&flags);
    flags_free(&flags);

    /* A reader that has seen enough, such as head, is no error. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return cli_finish(tm_fail(&err, TM_IO, "cannot write the output: %s", strerror(errno)), &err);
    return exit_status;
}
