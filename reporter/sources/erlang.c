#include "reporter/sources/erlang.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/map.h"
#include "common/text/secret.h"
#include "model/labels.h"
#include "reporter/naming/name.h"
#include "reporter/probes/command.h"

/* Answering costs any process a reduction or two, and rex, which receives the call, about fifty. */
enum { PROBE_REDUCTIONS = 6, REX_PROBE_REDUCTIONS = 150 };

/* It copies no heap or mailbox, collects no garbage and makes no atom. erl_call prints large numbers and unusual atoms
 * badly, so the answer is one string of records, with names in hex:
 *
 *     node NAME OS_PID PROCESS_COUNT;memory KIND BYTES;...;process NAME BYTES REDUCTIONS MESSAGES;...
 *
 * A small process with no name is left out: each pid would be a new series. */
static const char expression[] =
    "process_flag(priority, low),"
    "Hex = fun(Text) -> [tl(integer_to_list(256 + B, 16)) || <<B>> <= unicode:characters_to_binary(Text)] end,"
    "Words = fun(Numbers) -> [[$\\s | integer_to_list(N)] || N <- Numbers] end,"
    "Sizes = [{-Bytes, P} || P <- processes(), P =/= self(), {memory, Bytes} <- [process_info(P, memory)]],"
    "Largest = [{Name, P, -Size, Reductions, Messages} || {Size, P} <- lists:sublist(lists:sort(Sizes), 20),"
    "  [{_, Name}, {_, Reductions}, {_, Messages}] <-"
    "    [process_info(P, [registered_name, reductions, message_queue_len])],"
    "  Name =/= [] orelse -Size >= 1048576],"
    "Kinds = try erlang:memory([total, processes, system, atom, binary, code, ets]) catch _:_ -> [] end,"
    "lists:flatten(["
    "  \"node \", Hex(atom_to_list(node())), $\\s, os:getpid(), Words([erlang:system_info(process_count)]),"
    "  [[\";memory \", atom_to_list(Kind), Words([Bytes])] || {Kind, Bytes} <- Kinds],"
    "  [[\";process \", Hex(case Name of [] -> pid_to_list(P); _ -> atom_to_list(Name) end), Words([B, R, M])]"
    "    || {Name, P, B, R, M} <- Largest]]).\n";

static struct name take_hex_name(struct tm_slice *record)
{
    char bytes[sizeof(struct name)];
    size_t len = 0;
    for (struct tm_slice hex = tm_slice_take_word(record); hex.len && len < sizeof bytes;) {
        struct tm_slice pair = tm_slice_take(&hex, 2);
        uint64_t byte = '?';
        tm_slice_take_hex(&pair, &byte);
        bytes[len++] = (char)byte;
    }
    return name_of((struct tm_slice){bytes, len});
}

static bool take_number(struct tm_slice *record, uint64_t *out)
{
    tm_slice_skip_blanks(record);
    return tm_slice_take_u64(record, out);
}

/* An idle process must look idle, so the work of answering is not shown until real work follows. */
static struct erlang_work follow_work(const struct erlang_history *history, const char *name, uint64_t reductions)
{
    struct erlang_work work = {tm_hash(tm_slice_of(name), 0), reductions, reductions};
    uint64_t our_share = strcmp(name, "rex") == 0 ? REX_PROBE_REDUCTIONS : PROBE_REDUCTIONS;
    for (size_t i = 0; i < history->count; i++) {
        const struct erlang_work *before = &history->processes[i];
        if (before->name_hash == work.name_hash && reductions >= before->seen && reductions - before->seen <= our_share)
            work.reported = before->reported;
    }
    return work;
}

static void add_process(struct tm_slice record, struct label node, const struct erlang_history *before,
                        struct erlang_history *after, struct samples *samples)
{
    struct name name = take_hex_name(&record);
    uint64_t bytes = 0;
    uint64_t reductions = 0;
    uint64_t messages = 0;
    if (!take_number(&record, &bytes) || !take_number(&record, &reductions) || !take_number(&record, &messages) ||
        after->count == ERLANG_LARGEST_PROCESSES)
        return;
    struct erlang_work work = after->processes[after->count++] = follow_work(before, name.text, reductions);
    SAMPLES_LABEL(samples, node, label_of(LABEL_PROCESS, tm_slice_of(name.text)));
    samples_add_known(samples, METRIC_ERLANG_PROCESS_MEMORY, bytes);
    samples_add_known(samples, METRIC_ERLANG_PROCESS_REDUCTIONS, work.reported);
    samples_add_known(samples, METRIC_ERLANG_PROCESS_MESSAGES, messages);
}

static void add_memory(struct tm_slice record, struct label node, struct samples *samples)
{
    struct name kind = name_of(tm_slice_take_word(&record));
    uint64_t bytes = 0;
    SAMPLES_LABEL(samples, node, label_of(LABEL_KIND, tm_slice_of(kind.text)));
    if (take_number(&record, &bytes))
        samples_add_known(samples, METRIC_ERLANG_MEMORY, bytes);
}

enum tm_status erlang_read_answer(struct tm_slice answer, struct erlang_history *history, struct samples *samples,
                                  struct tm_error *err)
{
    /* erl_call exits 0 also when the expression failed. */
    struct tm_slice rest = tm_slice_trim(answer);
    if (!tm_slice_ends_with(rest, "\"}") || !tm_slice_take_prefix(&rest, "{ok, \"node ")) {
        struct tm_slice line = tm_slice_take_until(&answer, '\n');
        return tm_fail(err, TM_INVALID, "the node answered: %s", name_of(line).text);
    }

    struct tm_slice record = tm_slice_take_until(&rest, ';');
    struct name node_name = take_hex_name(&record);
    struct name pid = name_of(tm_slice_take_word(&record));
    struct label node = label_of(LABEL_NODE, tm_slice_of(node_name.text));
    uint64_t count = 0;
    SAMPLES_LABEL(samples, node, label_of(LABEL_PID, tm_slice_of(pid.text)));
    samples_add(samples, METRIC_ERLANG_INFO, 1);
    SAMPLES_LABEL(samples, node);
    if (take_number(&record, &count))
        samples_add_known(samples, METRIC_ERLANG_PROCESSES, count);

    struct erlang_history now = {0};
    while (rest.len) {
        record = tm_slice_take_until(&rest, ';');
        if (tm_slice_take_prefix(&record, "memory "))
            add_memory(record, node, samples);
        else if (tm_slice_take_prefix(&record, "process "))
            add_process(record, node, history, &now, samples);
    }
    *history = now;
    return TM_OK;
}

enum tm_status erlang_check_target(const char *target, struct tm_error *err)
{
    size_t len = strlen(target);
    if (!len || strchr("-@:", target[0]) || strchr("@:", target[len - 1]) || strpbrk(target, " \t/"))
        return tm_fail(err, TM_INVALID, "\"%s\" is neither NAME@HOST nor HOST:PORT", target);
    return TM_OK;
}

static const char *option_for(const char *target)
{
    const char *host = strchr(target, '@');
    if (!host)
        return strchr(target, ':') ? "-address" : "-sname";
    return strchr(host, '.') ? "-name" : "-sname";
}

static enum tm_status call_node(const struct probe_run *run, const char *home, struct samples *samples,
                                struct tm_error *err)
{
    const struct command command = {
        /* With -R the node lends us a name, which it uses again: a random one would leak an atom each time. */
        .arguments = (const char *const[]){"erl_call", option_for(run->target), run->target, "-R", "-e", NULL},
        .home = home,
        .input = {expression, sizeof expression - 1},
        .timeout_ms = run->limits.timeout_ms,
        .max_output_bytes = run->limits.max_bytes,
        .cancel = run->cancel,
    };
    struct tm_buffer answer = {0};
    enum tm_status status = command_run(&command, &answer, err);
    if (status == TM_OK)
        status = erlang_read_answer(tm_buffer_slice(&answer), run->state, samples, err);
    else
        tm_error_prepend(err, "erl_call");
    tm_buffer_free(&answer);
    return status;
}

static enum tm_status copy_cookie(const char *from, const char *to, struct tm_error *err)
{
    char *cookie = NULL;
    TM_TRY(secret_read(from, &cookie, err));
    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    bool written = fd >= 0 && file_write_all(fd, tm_slice_of(cookie));
    enum tm_status status = written ? TM_OK : tm_fail(err, TM_IO, "cannot write %s: %s", to, strerror(errno));
    if (fd >= 0)
        close(fd);
    free(cookie);
    return status;
}

/* Anyone can read an argument list. erl_call's only other source is $HOME/.erlang.cookie, so it gets a home. */
static enum tm_status run_erlang(const struct probe_run *run, struct samples *samples, struct tm_error *err)
{
    if (!run->cookie_file)
        return call_node(run, NULL, samples, err);

    char home[PATH_MAX];
    char cookie_path[PATH_MAX + sizeof "/.erlang.cookie"];
    const char *folder = getenv("TMPDIR");
    snprintf(home, sizeof home, "%s/tidemark-XXXXXX", folder && *folder ? folder : "/tmp");
    if (!mkdtemp(home))
        return tm_fail(err, TM_IO, "cannot make %s for the cookie: %s", home, strerror(errno));
    snprintf(cookie_path, sizeof cookie_path, "%s/.erlang.cookie", home);

    enum tm_status status = copy_cookie(run->cookie_file, cookie_path, err);
    if (status == TM_OK)
        status = call_node(run, home, samples, err);
    unlink(cookie_path);
    rmdir(home);
    return status;
}

const struct probe_kind erlang_probe = {
    .name = "erlang",
    .advice = "It needs erl_call on PATH (erlang-base), a node of OTP 23 or later, and that node's cookie in "
              "--erlang-cookie-file.",
    .run = run_erlang,
    .state_size = sizeof(struct erlang_history),
    .burdens_target = true,
};
