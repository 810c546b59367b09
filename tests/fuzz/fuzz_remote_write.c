/* Any bytes are read as either version without a fault, and what is accepted survives being forwarded. */
#include "collector/ingest/remote_write.h"

#include <stdlib.h>

static void check_round_trip(struct tm_slice labels, struct tm_sample sample)
{
    struct tm_buffer body = {0};
    struct tm_buffer again = {0};
    remote_write_add_series(&body, labels, &sample, 1);

    struct remote_write_reader reader;
    struct remote_write_item item;
    struct tm_sample reread;
    if (!labels_valid(labels) || remote_write_open(&reader, tm_buffer_slice(&body), false, NULL) != TM_OK ||
        remote_write_next(&reader, &item, NULL) != TM_OK || remote_write_labels(item.spelling, &again, NULL) != TM_OK ||
        remote_write_next_sample(&item.samples, &reread, NULL) != TM_OK)
        abort();
    if (!tm_slice_equal(tm_buffer_slice(&again), labels) || reread.time_ms != sample.time_ms ||
        tm_bits_of(reread.value) != tm_bits_of(sample.value))
        abort();
    remote_write_close(&reader);
    tm_buffer_free(&body);
    tm_buffer_free(&again);
}

/* A guess whose spelling is a valid one must be what the long way reads. */
static void check_guess(struct tm_slice body)
{
    struct remote_write_reader reader = {.rest = body};
    struct remote_write_guess guesses[4];
    struct remote_write_item item;
    struct tm_sample sample;
    struct tm_buffer labels = {0};
    size_t count = remote_write_guess(&reader, guesses, TM_COUNT(guesses));
    for (size_t i = 0; i < count && remote_write_labels(guesses[i].spelling, &labels, NULL) == TM_OK; i++) {
        struct remote_write_reader skipping = {.rest = body};
        remote_write_skip_past(&skipping, &guesses[i]);
        if (remote_write_next(&reader, &item, NULL) != TM_OK || reader.rest.len != skipping.rest.len ||
            remote_write_next_sample(&item.samples, &sample, NULL) != TM_OK ||
            sample.time_ms != guesses[i].sample.time_ms ||
            tm_bits_of(sample.value) != tm_bits_of(guesses[i].sample.value))
            abort();
    }
    remote_write_close(&reader);
    tm_buffer_free(&labels);
}

static void read_request(struct tm_slice body, bool version_2)
{
    struct remote_write_reader reader;
    struct remote_write_item item;
    struct tm_buffer labels = {0};
    struct tm_error err;
    bool opened = remote_write_open(&reader, body, version_2, &err) == TM_OK;
    while (opened && remote_write_next(&reader, &item, &err) == TM_OK) {
        tm_buffer_clear(&labels);
        if (!item.has_series || remote_write_labels(item.spelling, &labels, &err) != TM_OK)
            continue;
        for (struct tm_sample sample; remote_write_next_sample(&item.samples, &sample, &err) == TM_OK;)
            check_round_trip(tm_buffer_slice(&labels), sample);
    }
    remote_write_close(&reader);
    tm_buffer_free(&labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_request((struct tm_slice){(const char *)data, size}, false);
    read_request((struct tm_slice){(const char *)data, size}, true);
    check_guess((struct tm_slice){(const char *)data, size});
    return 0;
}
