/* commands.h: the subcommands of `tidemark`.
 *
 * To add one: write cli/NAME.c with a config struct, a table of flags and a `const struct flag_command NAME_command`
 * whose `run` returns the exit status; declare it here; list it in main.c. */
#pragma once

#include "common/flags/flags.h"

enum {
    CLI_OK = 0,
    CLI_FOUND = 1, /* the command worked, and found what it looks for: a leak, damage */
    CLI_ERROR = 2,
};

extern const struct flag_command hosts_command, top_command, findings_command, backtest_command, query_command,
    mute_command, mark_command;
extern const struct flag_command analyze_command, run_command, compare_command, import_command;
extern const struct flag_command why_command;
extern const struct flag_command backup_command, check_command, sql_command;

/* CLI_OK for TM_OK. Otherwise prints the message as one line on standard error, and returns CLI_ERROR. */
int cli_finish(enum tm_status status, const struct tm_error *err);
