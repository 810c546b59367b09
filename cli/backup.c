#include "collector/db/backup.h"
#include "cli/commands.h"
#include "cli/terminal.h"

#include <inttypes.h>

struct backup_config {
    bool salvage;
};

static const struct flag backup_flags[] = {
    {.name = "salvage",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct backup_config, salvage),
     .help = "Copy a damaged file row by row, and leave out what cannot be read. Exits 1 if anything was left out."},
    {0},
};

static int backup(const struct flags *flags)
{
    const struct backup_config *config = flags->config;
    int64_t skipped = 0;
    struct tm_error err;
    struct db *db = NULL;
    enum tm_status status = db_open(&(struct db_options){.path = flags->arguments[0], .read_only = true}, &db, &err);
    if (status == TM_OK)
        status = config->salvage ? db_salvage(db, flags->arguments[1], &skipped, &err)
                                 : db_backup(db, flags->arguments[1], &err);
    db_close(db);
    if (status == TM_OK)
        terminal_line(stdout, "Copied %s to %s.", flags->arguments[0], flags->arguments[1]);
    if (status != TM_OK || !skipped)
        return cli_finish(status, &err);
    terminal_line(stdout, "Damaged rows were left out in %" PRId64 " %s.", skipped, skipped == 1 ? "place" : "places");
    return CLI_FOUND;
}

const struct flag_command backup_command = {
    .name = "backup",
    .summary = "Copy a database, also while its collector runs",
    .description = "The copy holds every push that was acknowledged before the command began, and a collector can open "
                   "it as it is. FILE must not exist.",
    .flags = backup_flags,
    .config_size = sizeof(struct backup_config),
    .arguments = "DB FILE",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = backup,
};
