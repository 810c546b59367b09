#include "collector/db/backup.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/store/repair/check.h"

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

static void print_loss(void *has_losses, const char *table, int64_t places)
{
    *(bool *)has_losses = true;
    bool is_segments = strcmp(table, "segment") == 0;
    terminal_line(stdout, "Left out damaged rows of the table %s, in %" PRId64 " %s.%s", table, places,
                  places == 1 ? "place" : "places",
                  is_segments ? " Each of them costs a whole segment of history." : "");
}

static int backup(const struct flags *flags)
{
    const struct backup_config *config = flags->config;
    bool has_losses = false;
    struct salvage_options salvage = {store_row_is_usable, print_loss, &has_losses};
    struct tm_error err;
    struct db *db = NULL;
    enum tm_status status = db_open(&(struct db_options){.path = flags->arguments[0], .read_only = true}, &db, &err);
    if (status == TM_OK)
        status = db_backup(db, flags->arguments[1], config->salvage ? &salvage : NULL, &err);
    db_close(db);
    if (status == TM_OK)
        terminal_line(stdout, "Copied %s to %s.", flags->arguments[0], flags->arguments[1]);
    return status == TM_OK && has_losses ? CLI_FOUND : cli_finish(status, &err);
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
