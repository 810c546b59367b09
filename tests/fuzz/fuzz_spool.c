/* Any bytes are safe as a file of the spool, any body comes back from its record, and no changed record is taken. */
#include <stdlib.h>

#include "common/base/gzip.h"
#include "reporter/delivery/record.h"
#include "reporter/delivery/restamp.h"

static void check_record_of(struct tm_slice body)
{
    struct record_clock clock = {-1, body.len};
    struct record_header header = record_header_for(clock, body);
    struct tm_buffer file = {0};
    struct tm_slice found;
    tm_buffer_add(&file, header.bytes, sizeof header);
    tm_buffer_add_slice(&file, body);
    if (record_open(tm_buffer_slice(&file), &clock, &found, NULL) != TM_OK || !tm_slice_equal(found, body) ||
        clock.unchecked_base_ms != -1 || clock.boot != body.len)
        abort();
    file.data[(body.len ? (unsigned char)body.ptr[0] : 0) % file.len] ^= 1;
    if (record_open(tm_buffer_slice(&file), &clock, &found, NULL) == TM_OK)
        abort();
    tm_buffer_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice input = {(const char *)data, size};
    check_record_of(input);

    struct tm_buffer batch = {0};
    struct tm_slice body;
    if (record_open(input, &(struct record_clock){0}, &body, NULL) == TM_OK)
        tm_buffer_add_slice(&batch, body);
    else
        tm_gzip(input, &batch, NULL);
    struct tm_buffer moved = {0};
    restamp_batch(tm_buffer_slice(&batch), 3600000, &moved, NULL);
    restamp_time_of(tm_buffer_slice(&batch), &(int64_t){0}, NULL);
    tm_buffer_free(&moved);
    tm_buffer_free(&batch);
    return 0;
}
