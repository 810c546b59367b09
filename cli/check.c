#include "collector/store/repair/check.h"
#include "cli/commands.h"
#include "cli/terminal.h"

#include <inttypes.h>

static void print_fault(void *context, const char *fault)
{
    (void)context;
    terminal_line(stdout, "%s", fault);
}

static int check(const struct flags *flags)
{
    const char *path = flags->arguments[0];
    struct tm_error err;
    struct db *db = NULL;
    struct check_totals totals = {0};
    enum tm_status status = db_open(&(struct db_options){.path = path, .read_only = true}, &db, &err);
    if (status == TM_OK)
        status = store_check(db, print_fault, NULL, &totals, &err);
    db_close(db);
    if (status == TM_CORRUPT) {
        print_fault(NULL, err.message);
        return CLI_FOUND;
    }
    if (status != TM_OK)
        return cli_finish(status, &err);
    terminal_line(
        stdout,
        "%s: %s (readable samples: %" PRId64 ", blocks: %" PRId64 ", segments: %" PRId64 ", journal rows: %" PRId64 ")",
        path, totals.faults ? "damaged" : "ok", totals.samples, totals.blocks, totals.segments, totals.journal_rows);
    return totals.faults ? CLI_FOUND : CLI_OK;
}

const struct flag_command check_command = {
    .name = "check",
    .summary = "Verify a database, also while its collector runs",
    .description = "Runs SQLite's integrity check, verifies every checksum and decodes every sample. Changes nothing. "
                   "Exits 0 when all is well, 1 when it lists damage, and 2 when it cannot read the file.",
    .flags = (const struct flag[]){{0}},
    .arguments = "DB",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = check,
};
