/* The standard output of a shell command. */
#include "reporter/sources/relays.h"

#include "common/proc/smaps.h"
#include "reporter/probes/command.h"
#include "reporter/probes/relay.h"

static enum tm_status run_exec(const struct probe_run *run, struct samples *samples, struct tm_error *err)
{
    const struct command command = {
        .arguments = (const char *const[]){"/bin/sh", "-c", run->target, NULL},
        .timeout_ms = run->limits.timeout_ms,
        .max_output_bytes = run->limits.max_bytes,
        .cancel = run->cancel,
    };
    struct tm_buffer output = {0};
    enum tm_status status = command_run(&command, &output, err);
    if (status == TM_OK)
        status = relay_text(tm_buffer_slice(&output), TM_SLICE(""), samples, err);
    tm_buffer_free(&output);
    return status;
}

/* Arguments can hold secrets, and so can a command that begins by setting a variable. */
static char *program_of(const char *command)
{
    struct tm_slice rest = tm_slice_of(command);
    struct tm_slice word = tm_slice_take_word(&rest);
    struct tm_slice program = proc_path_basename(word);
    return tm_slice_copy(program.len && !tm_slice_contains(word, "=") ? program : TM_SLICE("sh"));
}

const struct probe_kind exec_probe = {
    .name = "exec",
    .advice = "It runs through /bin/sh as this user, with no capabilities, and must print Prometheus text and exit 0.",
    .run = run_exec,
    .public_target = program_of,
};
