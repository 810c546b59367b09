#include "cli/commands.h"

#include "cli/terminal.h"

int cli_finish(enum tm_status status, const struct tm_error *err)
{
    if (status == TM_OK)
        return CLI_OK;
    terminal_line(stderr, "tidemark: %s", err->message);
    return CLI_ERROR;
}
