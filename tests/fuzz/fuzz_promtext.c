/* Any text is read without a fault, and a series that is accepted reads back the same once it is written. */
#include "common/prom/promtext.h"

#include <stdlib.h>

static void check_round_trip(const struct promtext_line *line, struct tm_slice labels)
{
    struct tm_buffer text = {0};
    struct tm_buffer again = {0};
    promtext_write_sample(&text, labels, line->kind == PROMTEXT_SAMPLE ? line->value : 0, PROMTEXT_NO_TIME);

    struct promtext_reader reader = promtext_reader_of(tm_buffer_slice(&text), PROMTEXT_CLASSIC);
    struct promtext_line reread;
    if (!labels_valid(labels) || promtext_next(&reader, &reread, NULL) != TM_OK ||
        promtext_labels(reread.series, &again, NULL) != TM_OK || !tm_slice_equal(tm_buffer_slice(&again), labels))
        abort();
    tm_buffer_free(&text);
    tm_buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice body = {(const char *)data, size};
    struct promtext_reader reader = promtext_reader_of(body, promtext_format_of(TM_SLICE(""), body));
    struct promtext_line line;
    struct tm_buffer scratch = {0};
    struct tm_error err;
    for (enum tm_status status; (status = promtext_next(&reader, &line, &err)) != TM_NOT_FOUND;) {
        tm_buffer_clear(&scratch);
        if (status != TM_OK)
            continue;
        if (line.kind != PROMTEXT_SAMPLE && line.kind != PROMTEXT_STALE)
            promtext_unescape(line.text, &scratch);
        else if (promtext_labels(line.series, &scratch, &err) == TM_OK)
            check_round_trip(&line, tm_buffer_slice(&scratch));
    }
    tm_buffer_free(&scratch);
    return 0;
}
