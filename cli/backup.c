#include "collector/db/backup.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/store/repair/check.h"
#include "collector/store/repair/salvage.h"

struct backup_config {
    bool salvage;
};

static const struct flag backup_flags[] = {
    {.name = "salvage",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct backup_config, salvage),
     .help = "Make a sound copy of a damaged file, without what cannot be read. Exits 1 if anything was left out."},
    {0},
};

static void print_line(void *has_printed, const char *line)
{
    *(bool *)has_printed = true;
    terminal_line(stdout, "%s", line);
}

static enum tm_status copy_pages(const char *path, const char *copy_path, struct tm_error *err)
{
    struct db *db = NULL;
    TM_TRY(db_open(&(struct db_options){.path = path, .read_only = true}, &db, err));
    enum tm_status status = db_backup(db, copy_path, err);
    db_close(db);
    return status;
}

/* Pages are copied as they are, damaged or not. */
static enum tm_status check_copy(const char *copy_path, bool *is_damaged, struct tm_error *err)
{
    struct db *copy = NULL;
    struct check_totals totals = {0};
    TM_TRY(db_open(&(struct db_options){.path = copy_path, .read_only = true}, &copy, err));
    enum tm_status status = store_check(copy, print_line, &(bool){0}, &totals, err);
    db_close(copy);
    *is_damaged = totals.faults > 0;
    return status;
}

static int backup(const struct flags *flags)
{
    const struct backup_config *config = flags->config;
    const char *path = flags->arguments[0];
    const char *copy_path = flags->arguments[1];
    bool is_incomplete = false;
    struct tm_error err;
    enum tm_status status = config->salvage ? store_salvage(path, copy_path, print_line, &is_incomplete, &err)
                                            : copy_pages(path, copy_path, &err);
    if (status == TM_OK && !config->salvage)
        status = check_copy(copy_path, &is_incomplete, &err);
    if (status != TM_OK)
        return cli_finish(status, &err);
    terminal_line(stdout, "Copied %s to %s%s.", path, copy_path,
                  is_incomplete && !config->salvage ? ", with its damage: keep your older backups, and see --salvage"
                                                    : "");
    return is_incomplete ? CLI_FOUND : CLI_OK;
}

const struct flag_command backup_command = {
    .name = "backup",
    .summary = "Copy a database, also while its collector runs",
    .description =
        "The copy holds every push that was acknowledged before the command began, and a collector can open "
        "it as it is. FILE must not exist. The copy is then checked, and the command exits 1 if it is damaged.",
    .flags = backup_flags,
    .config_size = sizeof(struct backup_config),
    .arguments = "DB FILE",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = backup,
};
