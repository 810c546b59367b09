/* Every *.prom file of a folder. A bad file fails the probe, and costs only its own samples. */
#include "reporter/sources/relays.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "common/base/files.h"
#include "common/text/units.h"
#include "reporter/probes/relay.h"

static int is_metrics_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcasecmp(suffix, ".prom") == 0;
}

/* *allowance is what is left of the folder's size limit. */
static enum tm_status relay_file(const struct probe_run *run, const char *name, size_t *allowance,
                                 struct samples *samples, struct tm_error *err)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s", run->target, name) < 0)
        return tm_fail_memory(err);

    enum tm_status status = TM_OK;
    struct tm_buffer text = {0};
    if (!file_read(AT_FDCWD, path, *allowance + 1, &text)) {
        if (errno != ENOENT) /* else it was removed since the listing */
            status = tm_fail(err, TM_IO, "%s", strerror(errno));
    } else if (text.len > *allowance) {
        status = tm_fail(err, TM_LIMIT, "the folder's files hold more than the limit of %s",
                         tm_human_bytes((double)run->limits.max_bytes).text);
    } else {
        *allowance -= text.len;
        status = relay_text(tm_buffer_slice(&text), TM_SLICE(""), samples, err);
    }
    tm_buffer_free(&text);
    free(path);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "%s", name);
}

static enum tm_status run_textfile(const struct probe_run *run, struct samples *samples, struct tm_error *err)
{
    struct dirent **files = NULL;
    int count = scandir(run->target, &files, is_metrics_file, alphasort);
    if (count < 0)
        return tm_fail(err, TM_IO, "cannot list the folder: %s", strerror(errno));

    enum tm_status first_failure = TM_OK;
    size_t allowance = run->limits.max_bytes;
    for (int i = 0; i < count; i++) {
        enum tm_status status = relay_file(run, files[i]->d_name, &allowance, samples, first_failure ? NULL : err);
        if (first_failure == TM_OK)
            first_failure = status;
        free(files[i]);
    }
    free(files);
    return first_failure;
}

const struct probe_kind textfile_probe = {
    .name = "textfile",
    .advice = "Give a folder of *.prom files that this user can read. Write each under another name, then rename it.",
    .run = run_textfile,
};
