#include "reporter/handover.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/map.h"

enum { MAX_FILE_BYTES = 64 << 20 };

struct handover_path {
    char text[PATH_MAX];
};

static struct handover_path path_in(const char *dir)
{
    struct handover_path path;
    snprintf(path.text, sizeof path.text, "%s/last-series.prom", dir);
    return path;
}

void handover_save(const char *dir, const struct samples *last)
{
    struct tm_buffer text = {0};
    samples_write(last, PROMTEXT_NO_TIME, &text);
    int fd = text.failed ? -1 : open(path_in(dir).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0) {
        file_write_all(fd, tm_buffer_slice(&text));
        close(fd);
    }
    tm_buffer_free(&text);
}

/* Up to the first line that is not well formed, as in a torn file. Whether it came to the end. */
static bool add_series(struct tm_slice text, struct tm_map *series)
{
    struct promtext_reader reader = promtext_reader_of(text, PROMTEXT_CLASSIC);
    struct tm_buffer labels = {0};
    struct tm_error err;
    enum tm_status status;
    for (struct promtext_line line; (status = promtext_next(&reader, &line, &err)) == TM_OK;) {
        tm_buffer_clear(&labels);
        if (line.kind == PROMTEXT_SAMPLE && (promtext_labels(line.series, &labels, &err) != TM_OK || labels.failed ||
                                             tm_map_add(series, tm_buffer_slice(&labels)) == TM_MAP_NONE))
            break;
    }
    tm_buffer_free(&labels);
    return status == TM_NOT_FOUND;
}

void handover_apply(const char *dir, const struct samples *first, int64_t time_ms, struct tm_buffer *out)
{
    struct handover_path path = path_in(dir);
    struct tm_buffer saved = {0};
    struct tm_map series = {0};
    struct tm_buffer text = {0};
    if (file_read(AT_FDCWD, path.text, MAX_FILE_BYTES, &saved))
        samples_write(first, PROMTEXT_NO_TIME, &text);
    if (text.len && !text.failed && add_series(tm_buffer_slice(&text), &series)) {
        size_t live = series.count;
        add_series(tm_buffer_slice(&saved), &series);
        for (size_t i = live; i < series.count; i++)
            promtext_write_stale(out, series.keys[i], time_ms);
    }
    unlink(path.text);
    tm_map_free(&series);
    tm_buffer_free(&text);
    tm_buffer_free(&saved);
}
