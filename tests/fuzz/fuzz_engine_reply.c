/* Reads an engine's answer, and tries each of its items in every shape. */
#include <stdlib.h>

#include "collector/history/reply.h"

static enum tm_status take(void *context, json_t *item, struct tm_error *err)
{
    int64_t time_ms = 0;
    double value = 0;
    if (reply_labels(json_object_get(item, "metric"), context, err) == TM_OK && !labels_valid(tm_buffer_slice(context)))
        abort();
    reply_point(json_object_get(item, "value"), &time_ms, &value, err);
    return TM_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_buffer labels = {0};
    struct tm_error err;
    struct reply_reader reader = {.take = take, .context = &labels};
    reply_read(200, (struct tm_slice){(const char *)data, size}, &reader, &err);
    reply_read(422, (struct tm_slice){(const char *)data, size}, &reader, &err);
    tm_buffer_free(&labels);
    return 0;
}
