#include "why/runtime/jvm_attach.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/pid.h"
#include "why/runtime/hotspot.h"

enum { LISTENER_POLLS = 200, POLL_NS = 50 * 1000 * 1000, REPLY_SECONDS = 120, MOST_REPLY_BYTES = 32 << 20 };

/* The protocol's version, the command and three arguments, each ended by a NUL. */
#define HISTOGRAM_REQUEST TM_SLICE("1\0inspectheap\0-live\0\0\0")
#define COLLECTION_REQUEST TM_SLICE("1\0jcmd\0GC.run\0\0\0")

/* The number by which the process knows itself. */
static int32_t own_pid(struct live_process *process)
{
    file_read_small(process->main_directory, "status", &process->scratch);
    return proc_parse_own_pid(tm_buffer_slice(&process->scratch), process->pid);
}

static bool is_socket(int folder, const char *name)
{
    struct stat facts;
    return fstatat(folder, name, &facts, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(facts.st_mode);
}

/* A JVM that gets SIGQUIT starts its listener if it finds a certain file, and prints its threads otherwise. */
static enum tm_status start_listener(struct live_process *process, int folder, const char *socket_name,
                                     struct tm_error *err)
{
    uint64_t caught = 0;
    struct tm_slice mask = live_status_field(process, "SigCgt");
    if (!tm_slice_take_hex(&mask, &caught) || !(caught >> (SIGQUIT - 1) & 1))
        return tm_fail(err, TM_UNSUPPORTED, "the JVM does not handle SIGQUIT, which would end it");

    char trigger[48];
    snprintf(trigger, sizeof trigger, ".attach_pid%" PRId32, own_pid(process));
    int file = openat(folder, trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno != EEXIST)
        return tm_fail(err, TM_IO, "cannot write in the JVM's /tmp: %s", strerror(errno));
    if (file >= 0)
        close(file);

    bool signalled = kill(process->pid, SIGQUIT) == 0;
    for (int poll = 0; signalled && poll < LISTENER_POLLS && !is_socket(folder, socket_name); poll++)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    unlinkat(folder, trigger, 0);
    return is_socket(folder, socket_name) ? TM_OK : tm_fail(err, TM_TIMEOUT, "the JVM does not take requests");
}

static enum tm_status exchange(int32_t pid, int connection, const struct sockaddr_un *address, struct tm_slice request,
                               struct tm_buffer *reply, struct tm_error *err)
{
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = REPLY_SECONDS}, sizeof(struct timeval));
    if (connect(connection, (const struct sockaddr *)address, sizeof *address) != 0)
        return tm_fail(err, TM_IO, "cannot connect to the JVM: %s", strerror(errno));
    /* Anyone may make a socket of that name. */
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 || peer.pid != pid)
        return tm_fail(err, TM_DENIED, "another process holds the JVM's socket");
    if (send(connection, request.ptr, request.len, MSG_NOSIGNAL) < 0)
        return tm_fail(err, TM_IO, "cannot ask the JVM: %s", strerror(errno));

    char piece[4096];
    ssize_t got = 0;
    while (reply->len < MOST_REPLY_BYTES && (got = read(connection, piece, sizeof piece)) > 0)
        tm_buffer_add(reply, piece, (size_t)got);
    return got == 0 && !reply->failed ? TM_OK : tm_fail(err, TM_IO, "the JVM's answer did not come whole");
}

static enum tm_status ask_in(struct live_process *process, int folder, struct tm_slice request, struct tm_buffer *reply,
                             struct tm_error *err)
{
    char name[48];
    snprintf(name, sizeof name, ".java_pid%" PRId32, own_pid(process));
    if (!is_socket(folder, name))
        TM_TRY(start_listener(process, folder, name, err));

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return tm_fail(err, TM_IO, "cannot make a socket: %s", strerror(errno));
    enum tm_status status = exchange(process->pid, connection, &address, request, reply, err);
    close(connection);
    return status;
}

static enum tm_status ask(struct live_process *process, struct tm_slice request, struct tm_buffer *reply,
                          struct tm_error *err)
{
    /* A link there would be followed from our root, not from the container's. */
    int folder = openat(process->directory, "root/tmp", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return tm_fail(err, TM_IO, "cannot open the JVM's /tmp: %s", strerror(errno));
    enum tm_status status = ask_in(process, folder, request, reply, err);
    close(folder);
    return status;
}

static bool describe_class(void *context, struct tally_kind *kind)
{
    return hotspot_name_class(*(const struct tm_slice *)context, kind);
}

enum tm_status jvm_attach_read_histogram(struct tm_slice reply, struct tally *tally, struct tm_error *err)
{
    struct tm_slice line;
    if (!tm_slice_take_line(&reply, &line) || !tm_slice_is(line, "0"))
        return tm_fail(err, TM_DENIED, "the JVM refused to count its objects");
    while (tm_slice_take_line(&reply, &line)) {
        struct tm_slice rank = tm_slice_take_word(&line), count_text = tm_slice_take_word(&line);
        struct tm_slice bytes_text = tm_slice_take_word(&line), name = tm_slice_take_word(&line);
        uint64_t count = 0, bytes = 0;
        if (!tm_slice_ends_with(rank, ":") || !tm_slice_take_u64(&count_text, &count) ||
            !tm_slice_take_u64(&bytes_text, &bytes) || !name.len)
            continue;
        struct tally_kind *kind = tally_kind_of(tally, tm_hash(name, 0) | 1, describe_class, &name);
        if (kind)
            tally_add(tally, kind, (double)count, (double)bytes);
    }
    return TM_OK;
}

enum tm_status jvm_attach_histogram(struct live_process *process, struct tally *tally, struct tm_error *err)
{
    struct tm_buffer reply = {0};
    enum tm_status status = ask(process, HISTOGRAM_REQUEST, &reply, err);
    if (status == TM_OK)
        status = jvm_attach_read_histogram(tm_buffer_slice(&reply), tally, err);
    tm_buffer_free(&reply);
    return status;
}

enum tm_status jvm_attach_collect(int32_t pid, struct tm_error *err)
{
    struct live_process process;
    struct tm_buffer reply = {0};
    enum tm_status status = live_open(pid, &process, err);
    if (status == TM_OK)
        status = ask(&process, COLLECTION_REQUEST, &reply, err);
    if (status == TM_OK && !tm_slice_starts_with(tm_buffer_slice(&reply), "0\n"))
        status = tm_fail(err, TM_DENIED, "the JVM refused to collect");
    tm_buffer_free(&reply);
    live_close(&process);
    return status;
}
