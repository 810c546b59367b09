/* tidemark-collector: flags in, signals after. */
#include "collector/collector.h"

#include "common/base/log.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* Before any thread starts, so that all inherit the mask and only serve() sees these signals. */
static sigset_t take_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* A file size limit is then a full disk, which the store survives. */
    signal(SIGXFSZ, SIG_IGN);
    return signals;
}

/* glibc reserves 64 MiB of addresses for each thread's heap, which would soon use up a `ulimit -v`. */
static void fit_address_limit(void)
{
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

/* By default glibc gives a query's memory back at once, and the next query spends a tenth of its time faulting it in.
 */
static void keep_a_little_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

static void reload(struct collector *collector, int argc, char **argv)
{
    struct flags fresh;
    struct tm_error err = {""};
    bool parsed = flags_parse(&collector_program, argc, argv, environ, &fresh, &err) == TM_OK;
    if (!parsed)
        tm_log("keeping the old [detect] sections: %s", err.message);
    bool whole = collector_reload(collector, parsed ? fresh.config : NULL) && parsed;
    tm_log("reloaded%s", whole ? "" : " in part");
    flags_free(&fresh);
}

static void serve(struct collector *collector, const sigset_t *signals, int argc, char **argv)
{
    const struct timespec tick = {.tv_nsec = COLLECTOR_TICK_MS * 1000000L};
    tm_log("version %s, listening on %s/", TIDEMARK_VERSION, collector_url(collector));
    for (int number = 0; number != SIGTERM && number != SIGINT; number = sigtimedwait(signals, NULL, &tick)) {
        if (number == SIGHUP)
            reload(collector, argc, argv);
        collector_tick(collector);
    }
}

int main(int argc, char **argv)
{
    sigset_t signals = take_signals();
    fit_address_limit();
    keep_a_little_memory();
    struct tm_error err = {""};
    struct flags flags;
    struct collector *collector = NULL;
    int code = EXIT_SUCCESS;

    if (flags_parse(&collector_program, argc, argv, environ, &flags, &err) != TM_OK)
        code = EXIT_USAGE;
    else if (flags.answered)
        code = EXIT_SUCCESS;
    else if (collector_new(flags.config, &collector, &err) != TM_OK)
        code = EXIT_USAGE;
    else if (collector_start(collector, &err) != TM_OK)
        code = EXIT_FAILURE;
    else
        serve(collector, &signals, argc, argv);

    if (code != EXIT_SUCCESS)
        tm_log("%s", err.message);
    collector_free(collector);
    flags_free(&flags);
    return code;
}
