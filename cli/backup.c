#include "collector/db/backup.h"
#include "cli/commands.h"
#include "cli/terminal.h"

static int backup(const struct flags *flags)
{
    struct tm_error err;
    struct db *db = NULL;
    enum tm_status status = db_open(&(struct db_options){.path = flags->arguments[0], .read_only = true}, &db, &err);
    if (status == TM_OK)
        status = db_backup(db, flags->arguments[1], &err);
    db_close(db);
    if (status == TM_OK)
        terminal_line(stdout, "Copied %s to %s.", flags->arguments[0], flags->arguments[1]);
    return cli_finish(status, &err);
}

const struct flag_command backup_command = {
    .name = "backup",
    .summary = "Copy a database, also while its collector runs",
    .description = "The copy holds every push that was acknowledged before the command began, and a collector can open "
                   "it as it is. FILE must not exist.",
    .flags = (const struct flag[]){{0}},
    .arguments = "DB FILE",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = backup,
};
