#include "cli/job.h"

#include "common/base/clock.h"
#include "common/base/slice.h"

#include <errno.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

enum tm_status job_start(char **command, struct job *out, struct tm_error *err)
{
    static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t original;
    *out = (struct job){0};
    sigemptyset(&out->signals);
    for (size_t i = 0; i < TM_COUNT(awaited); i++)
        sigaddset(&out->signals, awaited[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&out->signals, SIGHUP); /* as under nohup: once blocked, it would arrive although it is ignored */
    signal(SIGCHLD, SIG_DFL);             /* if inherited as ignored, no exit status would be kept */
    sigprocmask(SIG_BLOCK, &out->signals, &original);
    if (!command[0])
        return TM_OK;
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans stay our descendants */

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&out->child, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);

    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    out->own_resident_kibibytes = own.ru_maxrss;
    if (!cause)
        return TM_OK;
    out->exit_status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return tm_fail(err, TM_IO, "cannot run %s: %s", command[0], strerror(cause));
}

/* What another thread of ours starts or traces is left to that thread. */
static void reap(struct job *job)
{
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WNOTHREAD, &usage)) > 0;) {
        if (usage.ru_maxrss > job->own_resident_kibibytes) /* a child starts with our mark, so a lower peak is unseen */
            job->largest_resident_bytes = TM_MAX(job->largest_resident_bytes, (double)usage.ru_maxrss * 1024);
        if (pid == job->child) {
            job->ended = true;
            job->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        }
    }
}

void job_wait(struct job *job, int64_t deadline_ms)
{
    do {
        siginfo_t info;
        int64_t left_ms = deadline_ms - tm_monotonic_ms(NULL);
        struct timespec left = {.tv_sec = TM_MAX(left_ms, 0) / 1000, .tv_nsec = TM_MAX(left_ms, 0) % 1000 * 1000000};
        int number = sigtimedwait(&job->signals, &info, &left);
        bool is_news = number > 0 && number != SIGCHLD;
        if (is_news && !job->child)
            job->ended = true;
        else if (is_news && info.si_code != SI_KERNEL) /* the terminal sends its own to the job as well */
            kill(job->child, number);
        reap(job);
    } while (!job->ended && tm_monotonic_ms(NULL) < deadline_ms);
}
