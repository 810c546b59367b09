/* Numbers agree with the C library and survive a round trip; durations, sizes and times take any text. */
#include "common/text/number.h"
#include "common/text/units.h"

#include <math.h>
#include <stdlib.h>

static void check_number(struct tm_slice text, double value)
{
    char shortest[TM_NUMBER_SIZE], *copy = tm_slice_copy(text);
    tm_format_double(value, shortest);
    if ((copy && strtod(copy, NULL) != value) || strtod(shortest, NULL) != value)
        abort();
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice text = {(const char *)data, size};
    struct tm_error err;
    double value;
    int64_t ms;
    uint64_t bytes;
    if (tm_parse_double(text, &value) && !isnan(value))
        check_number(text, value);
    if (tm_parse_duration(text, &ms, &err) == TM_OK)
        (void)tm_human_duration(ms);
    if (tm_parse_time(text, &ms, &err) == TM_OK)
        (void)tm_format_time(ms);
    (void)tm_parse_size(text, &bytes, &err);
    return 0;
}
