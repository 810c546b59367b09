#include "reporter/probes/command.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/text/units.h"

enum { POLL_MS = 50, READ_BYTES = 16384, NOT_STARTED_STATUS = 127 };

struct child {
    pid_t pid;
    int pipes[3][2]; /* for its standard input, output and error; -1 once closed */
    char complaint[160];
    size_t complaint_len;
};

/* Without no_new_privs, exec would hand root all capabilities back. */
static bool drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/* Between fork and exec in a threaded program: no allocation, and no locks. */
_Noreturn static void become(const struct command *command, const struct child *child, char **environment)
{
    sigset_t no_signals;
    sigemptyset(&no_signals);
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
    signal(SIGPIPE, SIG_DFL);

    if (setpgid(0, 0) == 0 && dup2(child->pipes[0][0], STDIN_FILENO) >= 0 &&
        dup2(child->pipes[1][1], STDOUT_FILENO) >= 0 && dup2(child->pipes[2][1], STDERR_FILENO) >= 0 &&
        (command->keeps_privileges || drop_privileges()) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
        close_range(STDERR_FILENO + 1, ~0U, 0); /* libcurl's sockets would stay open */
        execvpe(command->arguments[0], (char *const *)command->arguments, environment);
    }
    file_write_all(STDERR_FILENO, errno == ENOENT ? TM_SLICE("not found on PATH") : TM_SLICE("cannot be started"));
    _exit(NOT_STARTED_STATUS);
}

/* Ours without Tidemark's settings, which can hold a password. One allocation; NULL without memory. */
static char **make_environment(const char *home)
{
    size_t count = 0;
    while (environ[count])
        count++;
    size_t table_size = (count + 2) * sizeof(char *);
    char **environment = calloc(1, table_size + sizeof "HOME=" + tm_slice_of(home).len);
    if (!environment)
        return NULL;

    char **next = environment;
    if (home) {
        *next = (char *)environment + table_size;
        stpcpy(stpcpy(*next++, "HOME="), home);
    }
    for (size_t i = 0; i < count; i++) {
        struct tm_slice entry = tm_slice_of(environ[i]);
        if (!tm_slice_starts_with(entry, "TIDEMARK_") && !(home && tm_slice_starts_with(entry, "HOME=")))
            *next++ = environ[i];
    }
    return environment;
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static enum tm_status start(const struct command *command, struct child *child, struct tm_error *err)
{
    for (size_t i = 0; i < TM_COUNT(child->pipes); i++) {
        if (pipe2(child->pipes[i], O_CLOEXEC) != 0)
            return tm_fail(err, TM_IO, "cannot make a pipe: %s", strerror(errno));
    }
    if (!file_write_all(child->pipes[0][1], command->input))
        return tm_fail(err, TM_IO, "cannot write its input: %s", strerror(errno));
    close_end(&child->pipes[0][1]);

    char **environment = make_environment(command->home);
    if (!environment)
        return tm_fail_memory(err);
    child->pid = fork();
    if (child->pid == 0)
        become(command, child, environment);
    int cause = errno;
    free(environment);
    if (child->pid < 0)
        return tm_fail(err, TM_IO, "cannot fork: %s", strerror(cause));

    setpgid(child->pid, child->pid); /* the child does it too, but we may come to kill it first */
    close_end(&child->pipes[1][1]);
    close_end(&child->pipes[2][1]);
    return TM_OK;
}

/* Waits a moment for either pipe. Whether standard output had anything. */
static bool read_some(struct child *child, int wait_ms, struct tm_buffer *output)
{
    struct pollfd waits[] = {{child->pipes[1][0], POLLIN, 0}, {child->pipes[2][0], POLLIN, 0}};
    if (poll(waits, TM_COUNT(waits), wait_ms) <= 0)
        return false;

    char bytes[READ_BYTES];
    ssize_t got = 0;
    if (waits[1].revents && (got = read(waits[1].fd, bytes, sizeof bytes)) <= 0)
        close_end(&child->pipes[2][0]);
    size_t kept = TM_MIN((size_t)TM_MAX(got, 0), sizeof child->complaint - child->complaint_len);
    memcpy(child->complaint + child->complaint_len, bytes, kept);
    child->complaint_len += kept;

    got = 0;
    if (waits[0].revents && (got = read(waits[0].fd, bytes, sizeof bytes)) <= 0)
        close_end(&child->pipes[1][0]);
    tm_buffer_add(output, bytes, (size_t)TM_MAX(got, 0));
    return got > 0;
}

/* Leaves it unreaped, so that its pid cannot name another process group when we kill that. */
static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid;
}

static enum tm_status collect(const struct command *command, struct child *child, struct tm_buffer *output,
                              struct tm_error *err)
{
    int64_t deadline_ms = tm_monotonic_ms(NULL) + command->timeout_ms;
    size_t start_len = output->len;
    for (;;) {
        /* Its exit ends the wait, not the pipe's end: something it left running may hold that open. */
        bool exited = has_exited(child->pid);
        bool more = read_some(child, exited ? 0 : child->pipes[1][0] < 0 ? 2 : POLL_MS, output);
        if (output->failed)
            return tm_fail_memory(err);
        if (output->len - start_len > command->max_output_bytes)
            return tm_fail(err, TM_LIMIT, "it printed more than the limit of %s",
                           tm_human_bytes((double)command->max_output_bytes).text);
        if (exited && !more)
            return TM_OK;
        if (command->cancel && atomic_load(command->cancel))
            return tm_fail(err, TM_CANCELLED, "cancelled");
        if (tm_monotonic_ms(NULL) >= deadline_ms)
            return tm_fail(err, TM_TIMEOUT, "it did not end within %s", tm_human_duration(command->timeout_ms).text);
    }
}

static enum tm_status judge(const struct command *command, const struct child *child, int wait_status,
                            struct tm_error *err)
{
    if (WIFSIGNALED(wait_status))
        return tm_fail(err, TM_IO, "it was ended by signal %d", WTERMSIG(wait_status));
    if (WEXITSTATUS(wait_status) <= command->highest_success)
        return TM_OK;
    struct tm_slice complaint = tm_slice_trim((struct tm_slice){child->complaint, child->complaint_len});
    struct tm_slice line = tm_slice_trim(tm_slice_take_until(&complaint, '\n'));
    return tm_fail(err, TM_IO, "exit status %d%s%.*s", WEXITSTATUS(wait_status), line.len ? ": " : "",
                   TM_SLICE_ARG(line));
}

enum tm_status command_run(const struct command *command, struct tm_buffer *output, struct tm_error *err)
{
    struct child child = {.pipes = {{-1, -1}, {-1, -1}, {-1, -1}}};
    enum tm_status status = start(command, &child, err);
    if (status == TM_OK) {
        status = collect(command, &child, output, err);
        int wait_status = 0;
        kill(-child.pid, SIGKILL);
        kill(child.pid, SIGKILL); /* in case it left its group */
        waitpid(child.pid, &wait_status, 0);
        if (status == TM_OK)
            status = judge(command, &child, wait_status, err);
    }
    for (size_t i = 0; i < TM_COUNT(child.pipes); i++) {
        close_end(&child.pipes[i][0]);
        close_end(&child.pipes[i][1]);
    }
    return status;
}
