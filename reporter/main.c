#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "model/series.h"
#include "reporter/modes.h"

enum { EXIT_USAGE = 2 };

static enum tm_status dispatch(const struct reporter_config *config, struct tm_error *err)
{
    if (config->list_series) {
        metric_print_reference(stdout);
        return TM_OK;
    }
    if (config->check)
        return reporter_check(config, err);
    return config->once ? reporter_print_once(config, err) : reporter_run(config, NULL, err);
}

int main(int argc, char **argv)
{
    /* The threads seldom allocate at once, and each further arena costs private pages. */
    mallopt(M_ARENA_MAX, 1);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* were it ignored by our parent, a command's exit status would be lost */

    struct flags flags;
    struct tm_error err;
    enum tm_status status = flags_parse(&reporter_command, argc, argv, environ, &flags, &err);
    if (status == TM_OK && !flags.answered)
        status = config_complete(&flags, &err);
    if (status != TM_OK)
        status = TM_INVALID;
    else if (!flags.answered)
        status = dispatch(flags.config, &err);

    if (status != TM_OK)
        tm_log("%s", err.message);
    flags_free(&flags);
    return status == TM_OK ? EXIT_SUCCESS : status == TM_INVALID ? EXIT_USAGE : EXIT_FAILURE;
}
