#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "model/series.h"
#include "reporter/modes.h"

enum { EXIT_USAGE = 2 };

/* libcurl loads GnuTLS for protocols that the reporter never speaks, and GnuTLS builds its tables as it is loaded,
 * unless the program defines this: it is gnutls.h's GNUTLS_SKIP_GLOBAL_INIT. Code that does use GnuTLS starts it. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void)
{
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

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
