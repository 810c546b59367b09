/* Any bytes are read as a journal row without a fault; its pushes encode again to the same, and a head takes them. */
#include <stdlib.h>

#include "collector/store/head/head.h"
#include "collector/store/head/push_order.h"

enum { SERIES = 8 };

static void check_round_trip(const struct row_reader *given, const struct bases *bases)
{
    struct tm_buffer bytes = {0};
    struct row_reader again = {0};
    row_put_header((struct row_header){0}, NULL, bases, NULL, &bytes);
    row_put_push(given->samples, given->sample_count, bases, &bytes);
    if (row_open(&again, tm_buffer_slice(&bytes)) != TM_OK || row_next_push(&again, bases) != TM_OK ||
        again.sample_count != given->sample_count ||
        (again.sample_count && memcmp(again.samples, given->samples, again.sample_count * sizeof *again.samples) != 0))
        abort();
    row_reader_free(&again);
    tm_buffer_free(&bytes);
}

static void add_to_head(struct head *head, struct row_reader *reader)
{
    for (size_t i = 0; i < reader->sample_count; i++)
        reader->samples[i].series %= SERIES;
    struct store_outcome outcome = {0};
    size_t count = push_put_in_order(reader->samples, reader->sample_count, reader->header.interval_ms, &outcome);
    if (head_reserve(head, SERIES, count))
        head_add(head, reader->samples, count, reader->header.interval_ms, 0, &outcome);
    if (outcome.stored + outcome.coalesced + outcome.duplicate != reader->sample_count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct row_reader reader = {0};
    struct bases bases = {0};
    if (row_open(&reader, (struct tm_slice){(const char *)data, size}) == TM_OK) {
        double base;
        for (size_t i = 0; i < reader.header.new_series; i++)
            if (row_next_series(&reader, &(struct tm_slice){0}, &base) == TM_OK)
                bases_set(&bases, reader.header.first_new_series + i, base);
        struct head *head = head_new(1);
        while (row_next_push(&reader, &bases) == TM_OK) {
            check_round_trip(&reader, &bases);
            add_to_head(head, &reader);
        }
        head_release(head);
    }
    row_reader_free(&reader);
    bases_free(&bases);
    return 0;
}
